//go:build unix

package e2e

import (
	"strings"
	"testing"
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
		bash("grep -c 'hus.1a' .env"), write(".env", "API_TOKEN=[redacted API_TOKEN]\n"), edit(".env", "PORT=3000", "PORT=4000"),
		bash("echo LATE_KEY=hu''sh0jjjjjj >.env.local; cat .env.local"),
	)
	lacks(t, heard(w.last("LEAD"))+p.stdout, "hush")
	has(t, told[0], "API_TOKEN=[redacted API_TOKEN]", "@db/app", "http://localhost:3000", "development", "shown5eeeeee")
	has(t, told[1], "put-yours-here-1")
	has(t, told[4], "1")
	has(t, told[5], "use edit")
	w.holds(".env", strings.Replace(env, "PORT=3000", "PORT=4000", 1))
}

func TestWhatAScriptLeavesForGitToRunIsTold(t *testing.T) {
	w := lockedWorld(t)
	w.write("hook.sh", "mkdir -p .git/hooks; echo true >.git/hooks/pre-push\n")
	w.write("setting.sh", "git config core.hooksPath .husky\n")
	told, p := w.attempt(nil, bash("git checkout -q --track -b topic; git config user.name Other"), bash("sh hook.sh"), bash("touch x"), background("sh setting.sh"))
	lacks(t, told[0]+told[2], "git gained")
	once(t, p.stderr, ".git/hooks/pre-push", "core.hookspath in ")
	once(t, heard(w.last("LEAD")), ".git/hooks/pre-push", "core.hookspath in ")
}

func TestAnAskRuleHoldsInModeFull(t *testing.T) {
	w := lockedWorld(t)
	w.configure("ask: [bash(touch release), edit(gen/**)]")
	told, _ := w.attempt([]string{"--mode", "full"}, bash("true && env touch release"), write("gen/a", "x"), bash("touch other"), bash("git reset --hard"))
	equal(t, "verdicts", verdicts(told), "--++")
	has(t, told[0], "bash(touch release) asks first")
	w.holds("release", "", "gen/a", "")
}
