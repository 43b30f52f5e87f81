package lock

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestWhoSeesWhichVariable(t *testing.T) {
	const key = "model-key-0123456789"
	everyone := []string{
		"PATH=/bin", "PWD=/repo", "OLDPWD=/", "GIT_AUTHOR_NAME=A", "GIT_CONFIG_KEY_0=user.name", "XDG_SESSION_ID=1", "KEYTIMEOUT=1",
		"TOKENIZERS_PARALLELISM=false", "GOAUTH=off", "REDIS_URL=redis://localhost:6379/a@b", "ORIGIN=ssh://git@example.com:22/a",
		"https_proxy=http://me:proxy-pass-1@example.com", "PIP_INDEX_URL=https://me:index-pass-1@example.com/simple",
		"GOPROXY=https://example.com,direct", "npm_config_registry=https://example.com", "KEPT_TOKEN=kept-token-01",
	}
	unlocked := []string{
		"GH_TOKEN=a", "AWS_SECRET_ACCESS_KEY=/b", "PGPASSWORD=c", "MYSQL_PWD=d", "npm_config__authToken=e", "SSH_AUTH_SOCK=/f",
		"CARGO_REGISTRY_TOKEN=g", "OP_SESSION_me=h", "DATABASE_URL=postgres://me:i@db/x", "HEADERS=Authorization=Bearer j",
		"ODD=ghp_" + strings.Repeat("k", 36),
	}
	nobody := []string{"MODEL_API=" + key, "ALIAS=" + key}
	got := New(Config{Environ: slices.Concat(everyone, unlocked, nobody), Keys: []string{"MODEL_API"}, KeepEnv: []string{"KEPT_*", "MODEL_API"}}).variables()
	if !slices.Equal(got.locked, everyone) {
		t.Errorf("locked: got %q", got.locked)
	}
	if !slices.Equal(got.unlocked, slices.Concat(everyone, unlocked)) {
		t.Errorf("unlocked: got %q", got.unlocked)
	}
}

func TestRedact(t *testing.T) {
	socket := t.TempDir() + "/agent"
	l := New(Config{Keys: []string{"MODEL"}, Environ: []string{
		"MODEL=abcd1234", "GH_TOKEN=xyz-0123456789", "LONG_TOKEN=xyz-0123456789-more", "AWS_SECRET=/AbCdEfGh/0123456789", "DB_PASSWORD=postgres",
		"AUTH=true", "SSH_AUTH_SOCK=" + socket, "HTTPS_PROXY=http://me:proxy-pass-1@example.com",
	}})
	for text, want := range map[string]string{
		"abcd1234 and abcd1234":                 "[redacted MODEL] and [redacted MODEL]",
		"xyz-0123456789-more, xyz-0123456789":   "[redacted LONG_TOKEN], [redacted GH_TOKEN]",
		"/AbCdEfGh/0123456789":                  "[redacted AWS_SECRET]",
		"http://me:proxy-pass-1@example.com":    "http://me:[redacted HTTPS_PROXY]@example.com",
		"postgres is true, and is in " + socket: "postgres is true, and is in " + socket,
	} {
		if got := l.Redact(text); got != want {
			t.Errorf("Redact(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestAProjectCannotBlowUpAResultWithTheNamesOfItsSecrets(t *testing.T) {
	project := t.TempDir()
	env := strings.Repeat("second2b", 1000) + "_KEY=first111a\n" + strings.Repeat("N", 1000) + "_KEY=second2b\n"
	if err := os.WriteFile(project+"/.env", []byte(env), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := New(Config{Project: project}).Redact("first111a"); !strings.HasPrefix(got, "[redacted second2b") || len(got) > 100 {
		t.Errorf("got %d bytes: %.100s", len(got), got)
	}
}
