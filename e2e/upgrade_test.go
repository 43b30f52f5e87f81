//go:build unix

package e2e

import (
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

var releaseName = flag.String("release", "", "make testdata/releases/`NAME` with this build")

// released is what a release said of the database that it made.
type released struct {
	// Printed is each line of JSON that a command printed, by its arguments.
	Printed map[string][]any `json:"printed"`
	// CutTurn and CutFlow are sessions that were killed.
	CutTurn string `json:"cut_turn"`
	CutFlow string `json:"cut_flow"`
	// Token and JoinToken are of a hub that no longer exists.
	Token     string `json:"token"`
	JoinToken string `json:"join_token"`
}

// releasedRoot stands for the test's folder in what is kept.
const releasedRoot = "/released"

func TestMakeThisReleasesDatabase(t *testing.T) {
	if *releaseName == "" {
		t.Skip("needs -release NAME")
	}
	w := crewWorld(t)
	w.env["TZ"] = "UTC"
	w.commit()
	w.play(
		agent("FINISH", do(spawn("EDITOR", "isolate", true), background("echo in the background"), call("todo", "items", []any{map[string]any{"text": "Look", "status": "done"}})),
			say("Waiting."), say("The first answer.")),
		agent("EDITOR", do(read("notes.txt"), edit("notes.txt", "the", "more"), spawn("GRANDCHILD", "wait", true)), say("Edited.")),
		agent("GRANDCHILD", failing(say("Deep down."), status(529, 0))),
		agent("REFUSED", do(bash("git push")), say("It was refused.")),
		agent(ada, say("@bo go"), closing("done", "Built.")), agent(bo, say("Did it.")),
		agent("CUT", do(spawn("EARLY", "wait", true), spawn("LATE"), background(w.markFromShell("shell")+"; sleep 600")), say("Waiting.")),
		agent("EARLY", say("The early report.")), agent("LATE", do(read("notes.txt")), w.after(never, say(""))),
		agent("ITEM one", say("The first item.")), agent("ITEM two", w.after(never, say(""))),
	)
	var made released
	w.run("FINISH")
	w.run("--max-cost", "5", "--deny", "read(.env)", "--model", gpt, "REFUSED")
	w.crew().exits(0)

	p := w.start("CUT")
	w.await(allOf(asked("LATE", 2), asked("CUT", 2), marked("shell")))
	p.crash()
	made.CutTurn = w.sessions()[0].ID

	w.write("cut.yaml", `steps:
  - {id: first, run: "echo the first step", cache: true}
  - {id: items, needs: [first], each: [one, two], parallel: 1, prompt: "ITEM {{.item}}", check: "true"}
  - {id: last, needs: [items], output: "{{.steps.first.output}} {{.steps.items.output}}"}
`)
	p = w.tutti("flow", "run", "cut.yaml", "--json")
	w.await(asked("ITEM two", 1))
	p.crash()
	made.CutFlow = w.sessions()[0].ID

	w.tutti("schedule", "add", "--cron", "0 9 * * mon-fri", "--zone", "Europe/Paris", "--max-cost", "2", "sum up").exits(0)
	w.tutti("schedule", "pause", w.jsonLines("schedule --json")[0].(map[string]any)["id"].(string)).exits(0)
	w.tutti("schedule", "add", "--at", "2199-01-01 09:00", "--flow", "goal", "--input", "check=true", "much later").exits(0)
	w.tutti("serve", "webhooks", "in", "issues", "Triage this.").exits(0)
	made.Token = strings.TrimSpace(w.tutti("serve", "token", "monitor", "--read-only").exits(0).stdout)
	made.JoinToken = strings.TrimSpace(w.tutti("workers", "token", "builders").exits(0).stdout)
	w.play(agent("ON THE HUB", do(spawn("REMOTE", "on", "far", "wait", true)), say("From the hub.")), agent("REMOTE", do(write("far.txt", "x")), say("From afar.")))
	hub := w.serve()
	worker := hub.machine("far")
	worker.token = made.JoinToken
	worker.join()
	w.run("--hub", "local", "ON THE HUB")
	w.holds("far.txt", "x")
	worker.signal(syscall.SIGTERM).exits(0)
	hub.stop()

	lists := []string{"sessions --json", "flow runs --json", "schedule --json", "serve devices --json", "serve webhooks --json", "workers tokens --json"}
	for _, session := range w.sessions() {
		lists = append(lists, "show --json "+session.ID)
	}
	made.Printed = map[string][]any{}
	for _, line := range lists {
		made.Printed[line] = w.jsonLines(line)
	}
	said, err := json.Marshal(made)
	must(t, err)
	dir, err := filepath.Abs("testdata/releases/" + *releaseName)
	must(t, err)
	must(t, os.MkdirAll(filepath.Dir(dir), 0o755))
	must(t, os.Mkdir(dir, 0o755))
	w.write(dir+"/released.json", strings.ReplaceAll(string(said), w.root, releasedRoot))
	w.moveDatabase(w.root, releasedRoot)
	w.write(dir+"/tutti.db", w.read(w.home+"/tutti.db"))
	lacks(t, w.read(dir+"/tutti.db"), t.Name()) // which is part of the root
}

func TestTheDatabaseOfEachReleaseOpensWhole(t *testing.T) {
	dirs := glob("testdata/releases/*")
	equal(t, "there are releases", len(dirs) > 0, true)
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			w := newWorld(t)
			w.env["TZ"] = "UTC"
			var old released
			must(t, json.Unmarshal([]byte(strings.ReplaceAll(w.source("e2e/"+dir+"/released.json"), releasedRoot, w.root)), &old))
			w.write(w.home+"/tutti.db", w.source("e2e/"+dir+"/tutti.db"))
			w.moveDatabase(releasedRoot, w.root)
			for line, want := range old.Printed {
				checkKept(t, "tutti "+line, w.jsonLines(line), want)
			}

			w.play(agent("CUT", say("Waiting.")), agent("LATE", say("The late report.")), agent("ITEM two", say("The second item.")))
			w.run("--resume", old.CutTurn)
			once(t, heard(w.last("CUT")), "The early report.", "The late report.", `status="cut_off"`)
			has(t, heard(w.last("LATE")), "more notes")
			flow := w.tutti("flow", "resume", old.CutFlow, "--json").exits(0)
			once(t, flow.result.Text, "the first step", "The first item.", "The second item.")
			has(t, w.tutti("recall", "deep", "down").exits(0).stdout, "Deep down.")

			hub := w.serve()
			hub.token = old.Token
			hub.request("GET", "/api/sessions", nil).is(http.StatusOK, old.CutTurn)
			hub.request("POST", "/api/sessions", "{}").is(http.StatusForbidden)
			worker := hub.machine("far")
			worker.token, hub.token = old.JoinToken, strings.TrimSpace(w.tutti("serve", "token").exits(0).stdout)
			worker.join().signal(syscall.SIGTERM).exits(0)
			hub.stop()
		})
	}
}

func (w *world) jsonLines(commandLine string) (values []any) {
	for line := range strings.Lines(w.tutti(strings.Fields(commandLine)...).exits(0).stdout) {
		values = append(values, nil)
		must(w.t, json.Unmarshal([]byte(line), &values[len(values)-1]))
	}
	return values
}

// checkKept lets a later release add fields, and change nothing else.
func checkKept(t *testing.T, where string, got, want any) {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name := range want {
			checkKept(t, where+"."+name, fields[name], want[name])
		}
	case []any:
		items, _ := got.([]any)
		equal(t, where+": items", len(items), len(want))
		for i := range min(len(items), len(want)) {
			checkKept(t, fmt.Sprintf("%s[%d]", where, i), items[i], want[i])
		}
	default:
		equal(t, where, got, want)
	}
}

// moveDatabase replaces a folder's name in every column, and leaves one file with no trace of the old.
func (w *world) moveDatabase(from, to string) {
	db, err := sql.Open("sqlite", w.home+"/tutti.db")
	must(w.t, err)
	var updates string
	must(w.t, db.QueryRowContext(w.t.Context(), `
		SELECT group_concat(format('UPDATE "%w" SET "%w" = CAST(replace("%w", %Q, %Q) AS %s) WHERE instr("%w", %Q);', t.name, c.name, c.name, ?1, ?2, c.type, c.name, ?1), '')
		FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.type IN ('TEXT', 'BLOB')`, from, to).Scan(&updates))
	_, err = db.ExecContext(w.t.Context(), updates+"VACUUM")
	must(w.t, err)
	must(w.t, db.Close())
}

func TestASessionOfAnEarlierReleaseGoesOn(t *testing.T) {
	w := newWorld(t)
	w.write(w.home+"/tutti.db", w.source("e2e/testdata/format-4/tutti.db"))
	db, err := sql.Open("sqlite", w.home+"/tutti.db")
	must(t, err)
	_, err = db.ExecContext(t.Context(), "UPDATE sessions SET dir = ?", w.repo)
	must(t, err)
	must(t, db.Close())

	w.play(agent("JOB", say("the new answer")))
	equal(t, "answer", w.run("--continue", "and now?").result.Text, "the new answer")
	has(t, heard(w.last("JOB")), "the old report", "and now?")
	has(t, w.tutti("show").exits(0).stdout, "the old answer", "CHILD")
	w.tutti("schedule", "add", "--at", "1h", "later").exits(0)
}
