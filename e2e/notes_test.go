//go:build unix

package e2e

import (
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/memory"
	"github.com/tutti/tutti/rig/standin"
)

func remember(text string, args ...any) standin.Call {
	return call("remember", append(args, "text", text)...)
}

func recall(query string, args ...any) standin.Call {
	return call("recall", append(args, "query", query)...)
}

func TestWhatIsRememberedReachesTheNextSessionAndOutlastsUndo(t *testing.T) {
	w := newWorld(t)
	w.profile("scribe", "")
	w.play(
		agent("LEAD", do(remember("Tests need Docker"), write("made.txt", "x"), remember("---"), remember(strings.Repeat("long ", 200)), remember("x", "scope", "world")),
			do(spawn("KID", "profile", "scribe")), say("ok")),
		agent("KID", do(remember("Write briefly", "scope", "agent")), say("ok")),
		agent("NEXT", do(spawn("AGAIN", "profile", "scribe")), say("ok")), agent("AGAIN", say("ok")),
	)
	w.run("LEAD")
	w.checkExtends("LEAD")
	inOrder(t, heard(w.last("LEAD")), "Noted.", "blank", "split it", "world")
	w.prints("undo")
	equal(t, "the file", w.read("made.txt"), "")
	w.run("NEXT")
	has(t, system(w.last("NEXT")), "Tests need Docker")
	lacks(t, system(w.last("NEXT")), "Write briefly", "long long")
	has(t, system(w.last("AGAIN")), "Tests need Docker", "Write briefly")
}

func TestRememberPassesTheGate(t *testing.T) {
	for mode, want := range map[string][2]int{"read": {0, 0}, "ask": {0, 0}, "auto": {1, 0}, "full": {1, 1}} {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t)
			w.play(agent("LEAD", do(remember("For here"), remember("For everywhere", "scope", "user"), remember("In capitals", "Scope", "user")), say("ok")))
			w.start("--mode", mode, "LEAD").wait().only("turn_ended")
			notes := w.prints("memory")
			occurs(t, want[0], notes, "For here")
			occurs(t, want[1], notes, "For everywhere")
			lacks(t, w.read(w.home+"/memory/user.md"), "In capitals")
		})
	}
}

func TestANewNoteIsRestatedAfterCompaction(t *testing.T) {
	w := newWorld(t)
	w.withSmallWindow()
	w.play(
		compacted("LEAD", []standin.Step{do(remember("Tests need Docker")), filling(do(read("notes.txt")))}, say("ok")),
		side(summary, say("the summary")),
	)
	w.run("LEAD").only("compacting")
	once(t, heard(w.last("LEAD")), "Tests need Docker")
}

func TestWhatIsKeptFromTheModelIsNeitherLoadedNorRecalled(t *testing.T) {
	w := newWorld(t)
	w.write(".tutti/skills/deploy/SKILL.md", skillFile("Ships the walrus"))
	w.write(".tutti/skills/manual/SKILL.md", "---\ndescription: Feeds the walrus\ndisable-model-invocation: true\n---\nThe walrus eats by hand.\n")
	w.play(agent("LEAD", do(call("skill", "name", "manual"), call("skill", "name", "deplyo"), recall("walrus")), say("ok")))
	w.run("LEAD")
	has(t, results(w.last("LEAD"))[1], "deploy")
	has(t, results(w.last("LEAD"))[2], "Ships the")
	lacks(t, heard(w.last("LEAD")), "by hand", "Feeds")
}

func TestRecallKeepsToTheProjectAndPutsTheProvenFirst(t *testing.T) {
	w := newWorld(t)
	w.play(agent("EARLIER", say("The walrus is ours")), agent("FOREIGN", say("The walrus is theirs")))
	w.run("EARLIER")
	w.write(w.root+"/other/file", "")
	elsewhere := w.command(binaryPath, "run", "--json", "FOREIGN")
	elsewhere.Dir = w.root + "/other"
	foreign := w.launch(elsewhere).exits(0).result.Session
	has(t, w.prints("recall", "--all", "walrus"), "theirs")
	home := memory.Open(config.Places{Home: w.home, Root: w.repo}, nil)
	for model, draft := range map[string]memory.Draft{
		gpt:    {Name: "best-match", Description: "Walrus walrus", Body: "Walrus."},
		claude: {Name: "proven-here", Description: "Of many animals in the sea", Body: "Seals, whales, otters and one walrus."},
	} {
		_, err := home.Learn(draft, memory.Origin{ID: model, Model: model, Checked: true}, nil)
		must(t, err)
	}
	w.play(agent("LEAD", do(
		recall("walrus", "limit", 1000), recall("walrus", "filter", "kind:skill"), recall("walrus", "filter", "session:"+foreign), recall("walrus", "filter", "colour:red"),
	), say("ok")))
	w.run("LEAD")
	found := results(w.last("LEAD"))
	has(t, found[0], "ours")
	lacks(t, heard(w.last("LEAD")), "theirs")
	lacks(t, found[1], "ours")
	if proven := strings.Index(found[1], "proven-here"); proven < 0 || proven > strings.Index(found[1], "best-match") {
		t.Errorf("the proven skill is not first:\n%s", found[1])
	}
	has(t, found[3], "colour")
}

func TestRecallFindsASkillByTheModelThatWroteIt(t *testing.T) {
	w := newWorld(t)
	home := memory.Open(config.Places{Home: w.home, Root: w.repo}, nil)
	for trainer, draft := range map[string]memory.Draft{
		gpt:    {Name: "feeding", Description: "Walrus food", Body: "Clams by the bucket."},
		claude: {Name: "washing", Description: "Walrus baths", Body: "A hose and a long brush."},
	} {
		_, err := home.Learn(draft, memory.Origin{ID: trainer, Agent: "keeper", Model: claude, TrainerModel: trainer}, nil)
		must(t, err)
	}
	found := w.prints("recall", "walrus", "--trainer", gpt, "--agent", "keeper")
	has(t, found, "feeding")
	lacks(t, found, "washing")
}

func TestASummaryOfRecallComesFromTheTrainerAndIsPaidFor(t *testing.T) {
	const summing = "Sum up recall"
	w := newWorld(t)
	w.prints("memory", "add", "The walrus sleeps at noon")
	w.play(agent("LEAD", do(recall("when it sleeps", "summary", true)), say("ok")), side(summing, dear(say("It naps."))))
	p := w.run("LEAD")
	once(t, heard(w.last("LEAD")), "It naps.")
	equal(t, "the model and its tools", w.last(summing).Model+tools(w.last(summing)), "claude-haiku-5-5")
	has(t, heard(w.last(summing)), "sleeps at noon")
	if p.result.Usage.Output < 9800 {
		t.Errorf("the summary is not in the usage: %+v", p.result.Usage)
	}
	p = w.tutti("recall", "--summary", "walrus").exits(0)
	has(t, p.stdout, "sleeps at noon", "It naps.")
	has(t, p.stderr, "the summary cost $")
	equal(t, "the command's model", w.request(summing, 2).Model, "claude-haiku-5-5")
}
