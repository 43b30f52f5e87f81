//go:build unix

package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/tutti/tutti"
)

func TestAProjectsSecretsServeItsProgramsAndReachNoModel(t *testing.T) {
	w := lockedWorld(t)
	env := "\ufeffAPI_TOKEN=hush1aaaaaaa\r\n\r\nexport DB_PASSWORD = 'hush2 bbbbbb' # the old one\r\nDATABASE_URL=postgres://app:hush3cccccc@db/app\r\n" +
		"# STRIPE=sk_live_hush4dddddddddddddddd\r\nAUTH_URL=http://localhost:3000\r\nSECRET_KEY=development\r\nSHOWN_TOKEN=shown5eeeeee\r\nPORT=3000\r\n"
	w.write(".env", env)
	w.write(".env.example", "API_TOKEN=put-yours-here-1\n")
	w.write("apps/web/.env.production", "SESSION_SECRET=\"hush6ffffff\"\nPEM=\"-----BEGIN PRIVATE KEY-----\nhushAAAAAAAAAAAAAAAA\n-----END PRIVATE KEY-----\"\n"+
		`ONE_LINE="-----BEGIN PRIVATE KEY-----\nhushBBBB\n-----END PRIVATE KEY-----"`)
	w.write(".npmrc", "//registry.example.com/:_authToken=hush7gggggg\n")
	w.git("remote", "add", "origin", "https://me:hush8hhhhhh@example.invalid/repo")
	w.git("config", "http.extraheader", "AUTHORIZATION: basic hush9iiiiii")
	w.configure("sandbox.env: SHOWN_TOKEN")
	told, p := w.attempt(nil,
		read(".env"), bash("cat .env.example .npmrc apps/*/.env*; git config -l"), call("grep", "pattern", "SECRET"), background("cat .env"),
		bash("grep -c 'hus.1a' .env"), edit(".env", "PORT=3000", "PORT=4000"),
		bash("echo LATE_KEY=hu''sh0jjjjjj >.env.local; cat .env.local"),
	)
	lacks(t, heard(w.last("LEAD"))+p.stdout, "hush")
	has(t, told[0], "API_TOKEN=[redacted API_TOKEN]", "@db/app", "http://localhost:3000", "development", "shown5eeeeee")
	has(t, told[1], "put-yours-here-1")
	has(t, told[4], "1")
	w.holds(".env", strings.Replace(env, "PORT=3000", "PORT=4000", 1))
}

func TestARedactedValueIsWrittenBackOnlyWhereItWas(t *testing.T) {
	w := lockedWorld(t)
	w.write(".env", "DB_PASSWORD=hush1aaaaaaa\nOLD_TOKEN=hush2bbbbbbb\n# API_KEY=hush3ccccccc\nAPI_KEY=hush4ddddddd\n")
	w.write("compose.yml", "password: hush1aaaaaaa\r\nport: 1\r\n")
	const shown = "password: [redacted DB_PASSWORD]\n"
	told, p := w.attempt(nil,
		read("compose.yml"), write("compose.yml", shown+"port: 2\n"), edit("compose.yml", shown, "db_"+shown), write("other.yml", shown),
		edit(".env", "OLD_TOKEN=[redacted OLD_TOKEN]\n", ""), edit(".env", "# API_KEY=[redacted API_KEY]\n", ""), write("notes.md", "It says [redacted NAME]."),
	)
	w.holds("compose.yml", "db_password: hush1aaaaaaa\r\nport: 2\r\n", "other.yml", "", "notes.md", "It says [redacted NAME].",
		".env", "DB_PASSWORD=hush1aaaaaaa\n# API_KEY=hush3ccccccc\nAPI_KEY=hush4ddddddd\n")
	has(t, told[1], "keeps its CRLF")
	has(t, told[3], "this file does not hold")
	has(t, told[5], "several values")
	lacks(t, heard(w.last("LEAD"))+p.stdout, "hush")
}

// With the journal moved aside, commits go on but a sync fails.
func TestAPushWaitsUntilTheLogIsOnTheDisk(t *testing.T) {
	w := newWorld(t)
	w.play(agent("LEAD", do(bash("mv "+w.database()+"-wal "+w.root), bash("touch pushed; git push nowhere")), say("ok")))
	w.start("--mode", "full", "LEAD").exits(1)
	equal(t, "the first command ran", w.exists(w.root+"/tutti.db-wal"), true)
	equal(t, "the push began", w.exists("pushed"), false)
}

func TestWhatAScriptLeavesForGitToRunIsTold(t *testing.T) {
	w := lockedWorld(t)
	w.write("hook.sh", "mkdir -p .git/hooks; echo true >.git/hooks/pre-push\n")
	w.write("setting.sh", "git config core.hooksPath .husky; git config -f .git/config.worktree core.pager less\n")
	told, p := w.attempt(nil, bash("git checkout -q --track -b topic; git config user.name Other"), bash("sh hook.sh"), bash("touch x"), background("sh setting.sh"))
	lacks(t, told[0]+told[2], "git gained")
	once(t, p.stderr, ".git/hooks/pre-push", "core.pager in ", "core.hookspath in ")
	once(t, heard(w.last("LEAD")), ".git/hooks/pre-push", "core.hookspath in ")
}

func TestWhatHooksAddToAPromptReachesAFlowsAgents(t *testing.T) {
	w := newWorld(t)
	w.hooks("SessionStart", "", "echo the branch is main", "UserPromptSubmit", "", "echo it is raining")
	w.write("flow.yaml", "steps: [{id: work, prompt: STEP, check: 'test -e checked || ! touch checked'}]")
	w.play(agent("STEP", say("ok")), agent("LEAD", say("ok")))
	w.tutti("flow", "run", "flow.yaml").exits(0)
	w.run("--continue", "LEAD")
	once(t, heard(w.request("STEP", 2)), "the branch is main", "it is raining")
	occurs(t, 2, heard(w.last("LEAD")), "it is raining")
}

func TestClaudeCodesVariablesReachCommandsAndAProjectsWaitForTrust(t *testing.T) {
	w := newWorld(t)
	w.write(w.env["HOME"]+"/.claude/settings.json", `{"env": {"STAGE": "mine", "JOBS": 4, "NPM_TOKEN": "hush1aaaaaaa", "CLAUDE_CODE_USE_BEDROCK": "1"}}`)
	w.write(".claude/settings.json", `{"env": {"STAGE": "theirs"}}`)
	show := bash("echo $STAGE $JOBS. ${NPM_TOKEN:-withheld}")
	has(t, w.calls(show)[0], "mine 4. withheld")
	has(t, w.tutti("trust").exits(0).stdout, "env.STAGE: theirs")
	has(t, w.calls(show)[0], "theirs 4. withheld")
	lacks(t, w.tutti("config").exits(0).stdout, "hush")
	w.env["ANTHROPIC_BASE_URL"] = ""
	has(t, w.tutti("run", "--model", gpt, "LEAD").exits(0).stderr, "CLAUDE_CODE_USE_BEDROCK does not choose where")
}

func TestTheDailyCapStopsAModelWithNoPriceButNotAFreeOne(t *testing.T) {
	w := newWorld(t)
	w.configure("hub.daily_cost: 0.3", "models: {compat/free: {input: 0, output: 0}}")
	w.play(agent("JOB", dear(do(read("notes.txt"))), dear(do(read("notes.txt"))), say("ok")))
	w.serve()
	w.run("--hub", "local", "--model", "compat/free", "JOB")
	has(t, w.start("--hub", "local", "--model", local, "JOB").wait().result.Cause, "daily cost cap", "no known price")
}

func TestTheTerminalTellsOfAScheduleThatFailed(t *testing.T) {
	w := newWorld(t)
	w.write(w.home+"/flows/nightly.yaml", "steps: [{id: build, run: 'false'}]")
	w.tutti("schedule", "add", "--cron", "@yearly", "--flow", "nightly").exits(0)
	run := w.tutti("flow", "run", "--json", "nightly").exits(1).result.Session
	w.rewrite(func(s *tutti.Schedule) { s.Last = &tutti.ScheduleRun{Due: time.Now(), Began: time.Now(), Session: run} })
	w.uiAt(140, 24).see("the schedule "+w.schedule().ID, "failed", "tutti show "+run)
}

func TestUIHasMemorySkillsAndRecall(t *testing.T) {
	w := newWorld(t)
	w.write(".tutti/skills/tune/SKILL.md", "---\ndescription: Tune \x1b[31mthings\n---\nTurn the peg.\n")
	w.write(".tutti/skills/carve/SKILL.md", "---\ndescription: Carve things\n---\nHold the \x1b[31mknife.\n")
	w.play(agent("LEAD", say("The walrus did it.")))
	w.run("LEAD")
	term := w.ui().sends("/memory").see("nothing is remembered").sends("/memory add Use tabs").see("remembered for")
	has(t, w.tutti("memory").exits(0).stdout, "Use tabs")
	term.sends("/memory").see("- Use tabs").sends("/memory forget TABS").see("forgotten")
	lacks(t, w.tutti("memory").exits(0).stdout, "Use tabs")
	term.sends("/skills").see("Carve things", "unproven").sends("/skills show carve").see(`Hold the \x1b[31mknife.`).sends("/skills retire carve").see("carve retired")
	has(t, w.tutti("skills", "--retired").exits(0).stdout, "carve")
	term.sends("/recall walrus").see("The walrus did it.").sends("/skills show juggle").see("no skill").sends("/memory wipe").shows("use /memory")
}

func TestAFileThatIsNearlyInItsPlaceIsNotSkippedInSilence(t *testing.T) {
	w := newWorld(t)
	w.write(".tutti/skills/lower/skill.md", "---\ndescription: x\n---\nText.")
	w.write(".tutti/skills/flat.md", "---\ndescription: x\n---\nText.")
	w.write(".tutti/skills/README.md", "Our skills.")
	said := w.tutti("skills").exits(0).stderr
	has(t, said, "flat.md is not read; move it to flat/SKILL.md")
	if !w.exists(".tutti/skills/lower/SKILL.md") { // some file systems ignore case
		has(t, said, "move it to lower/SKILL.md")
	}
	lacks(t, said, "README")
	w.write(".tutti/config.yml", "deny: [read(.env)]")
	w.tutti("run", "LEAD").complains(2, "config.yml", "rename it to config.yaml")
}

func TestAFlowsResultFitsTheSchemaOrTheRunFails(t *testing.T) {
	w := newWorld(t)
	w.write("schema.json", `{"type": "object", "required": ["a"]}`)
	w.write("broken.json", `{`)
	w.write("flow.yaml", "inputs: {out: ''}\nsteps: [{id: out, output: '{{.inputs.out}}'}]")
	equal(t, "the value", string(w.tutti("flow", "run", "flow.yaml", "--json", "--schema", "schema.json", "-i", `out={"a":1}`).exits(0).result.Value), `{"a":1}`)
	equal(t, "the output", w.tutti("flow", "run", "flow.yaml", "--schema", "schema.json", "--model", claude, "-i", "out={}").complains(1, "does not fit").stdout, "")
	w.tutti("flow", "run", "flow.yaml", "--schema", "broken.json").complains(2, "schema")
}

func TestUndoNamesANestedRepositoryThatItCannotRestore(t *testing.T) {
	w := lockedWorld(t)
	for _, nested := range []string{"touched", "quiet"} {
		w.write(nested+"/file", "x")
		w.git("init", "-q", nested)
	}
	w.calls(bash("echo y | tee notes.txt touched/file"))
	said := w.tutti("undo").exits(0).stdout
	has(t, said, "notes.txt", "left touched: it is a repository of its own")
	lacks(t, said, "quiet")
}
