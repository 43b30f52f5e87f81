package policy

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// effects lists the commands that reach beyond the workspace. A line is a
// program and its subcommands: "|" parts alternatives, "*" is any word, a "*" at
// the end of a word is any ending, and a flag may stand anywhere.
var effects = []struct{ reason, commands string }{
	{"publishes a package or an image", `
		npm|pnpm|yarn|bun publish|unpublish|deprecate
		yarn npm publish
		npm dist-tag|owner|access add|rm|set
		cargo publish|yank
		uv|poetry|pdm|hatch|flit|deno|jsr|lerna|changeset|vsce|ovsx|maturin|dart|flutter publish
		dart|flutter pub publish
		twine upload
		gem push|yank
		dotnet nuget push
		nuget|helm|oras|crane|hg push
		pod trunk push
		mix hex.publish
		goreleaser release
		semantic-release|release-it|gh-pages
		docker|podman push
		docker|podman image|compose|manifest push
		docker build|buildx --push
		hf|huggingface-cli upload`},
	{"changes something on the forge", `
		gh|glab pr|mr|issue create|merge|close|reopen|comment|edit|review|ready|delete|transfer
		gh|glab release|repo|gist|label create|delete|edit|upload|rename|archive|fork|sync
		gh secret|variable set|delete
		gh workflow run|enable|disable
		gh run rerun|cancel|delete`},
	{"deploys, or changes live systems", `
		fly|flyctl|netlify|firebase|wrangler|serverless|sls|cdk|sam|sst|kamal|eb|vercel deploy|destroy|publish|remove|delete|rollback|promote
		wrangler pages|versions deploy
		vercel --prod
		railway up
		cap * deploy
		mkdocs gh-deploy
		terraform|tofu|terragrunt apply|destroy|import|taint
		terraform|tofu state rm|mv|push
		pulumi up|destroy
		kubectl|oc apply|create|delete|replace|patch|scale|drain|edit|set
		kubectl|oc rollout restart|undo
		helm install|upgrade|uninstall|delete|rollback
		ansible-playbook
		heroku apps:destroy|pg:reset|config:set|container:push|container:release
		aws s3 rm|rb|mv
		aws * delete*|terminate*|create*|update*|put*|deploy|run-instances|stop*
		gcloud|az * deploy|delete|create|update
		gcloud|az * * deploy|delete|create|update
		gcloud|az * * * deploy|delete|create|update
		gsutil rm|rb
		rclone sync|delete|purge`},
	{"changes a database", `
		prisma db push|execute|seed
		prisma migrate deploy|dev|reset
		drizzle-kit push*|migrate|drop
		supabase db push|reset
		manage.py|django-admin migrate|flush
		artisan migrate|migrate:fresh|migrate:refresh|migrate:reset|migrate:rollback|db:wipe
		alembic upgrade|downgrade
		flask db upgrade|downgrade
		knex migrate:latest|migrate:up|migrate:down|migrate:rollback
		sequelize|sequelize-cli db:migrate|db:migrate:undo*|db:drop
		typeorm migration:run|migration:revert|schema:drop|schema:sync
		flyway|liquibase migrate|clean|update|dropAll
		diesel|sqlx migration|migrate|database run|revert|redo|reset|drop
		goose|dbmate|migrate up|down|drop|reset
		goose * * up|down|reset
		atlas schema|migrate apply
		dotnet ef database update|drop
		mix ecto.migrate|ecto.drop|ecto.reset|ecto.rollback
		dropdb|pg_restore
		mysqladmin drop
		redis-cli flushall|flushdb`},
	{"deletes the data of containers", `
		docker|podman volume rm|prune
		docker|podman system prune
		docker|podman compose down -v|--volumes
		docker-compose down -v|--volumes`},
	{"changes the machine", `
		shutdown|reboot|halt|poweroff|mkfs*|wipefs
		crontab -r`},
	{"changes the control files of git or tutti", `
		pre-commit|lefthook install
		husky
		tutti trust`},
	{installing, `
		npm|pnpm|yarn|bun install|i|ci|add|update|upgrade
		pip*|uv|poetry|pdm|pipenv|conda|mamba|micromamba install|add|sync|update
		uv pip|tool install|sync
		go get|install
		cargo add|install
		gem|bundle|composer|brew|apt|apt-get|dnf|yum|apk|zypper|choco|winget|deno|cabal|opam|luarocks install|add|require|update|upgrade
		pacman -S
		dotnet add|restore
		mix deps.get
		dart|flutter pub add|get`},
}

const installing = "installs packages, and policy.installs is ask"

type pattern struct {
	reason       string
	words, flags []string
}

var patterns = sync.OnceValue(func() (all []pattern) {
	for _, effect := range effects {
		for line := range strings.Lines(strings.TrimSpace(effect.commands)) {
			p := pattern{reason: effect.reason}
			for word := range strings.FieldsSeq(line) {
				if isFlag(word) {
					p.flags = strings.Split(word, "|")
				} else {
					p.words = append(p.words, word)
				}
			}
			all = append(all, p)
		}
	}
	return all
})

func fitsAny(alternatives, word string) bool {
	for each := range strings.SplitSeq(alternatives, "|") {
		if start, open := strings.CutSuffix(each, "*"); strings.EqualFold(each, word) || open && strings.HasPrefix(word, start) {
			return true
		}
	}
	return false
}

func (p pattern) matches(name string, args []string) bool {
	return fitsAny(p.words[0], name) &&
		Leads(args, len(p.words)-1, func(i int, word string) bool { return fitsAny(p.words[i+1], word) }) &&
		(p.flags == nil || slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(p.flags, arg) }))
}

// reachOut judges what a program does beyond the workspace.
func (c *call) reachOut() {
	if slices.ContainsFunc(c.args, func(arg string) bool {
		return among(arg, "--help --version --dry-run --dryrun --dry-run=client --dry-run=server") ||
			among(arg, "--plan --check --pretend --sql --snapshot --syntax-check --create-only")
	}) {
		return
	}
	o := parseOptions(c.args, "")
	for _, p := range patterns() {
		if (p.reason != installing || c.config.AskInstalls) && p.matches(c.name, c.args) {
			c.harm("%s %s", c.part, p.reason)
		}
	}
	switch c.name {
	case "yarn", "npm", "pnpm", "bun", "turbo", "deno":
		if c.name == "yarn" && len(o.operands) == 0 && c.config.AskInstalls {
			c.harm("yarn " + installing)
		}
		c.runScript()
	case "make", "gmake", "just", "task", "rake", "rails", "mvn", "mvnw", "gradle", "gradlew", "sbt":
		o = parseOptions(c.args, "-C -f -x --directory --file")
		if among(c.name, "make gmake rake") && o.has("-n") || c.name == "rails" && among(o.operand(0), "g generate new") {
			return
		}
		for _, target := range o.operands {
			c.task(target)
		}
	case "vercel":
		if len(o.operands) == 0 {
			c.harm("vercel deploys")
		}
	case "gh":
		o = parseOptions(c.args, "-X --method -f -F --field --raw-field --input -H -q --jq")
		method, fields := o.values("-X --method"), o.values("-f -F --field --raw-field --input")
		queries := o.operand(1) == "graphql" && !strings.Contains(strings.Join(fields, " "), "mutation")
		if o.operand(0) == "api" && !queries && len(method)+len(fields) > 0 && !slices.Contains(method, "GET") {
			c.harm("gh api changes something on the forge")
		}
	case "scp", "rsync", "aws", "gsutil":
		copies := among(c.name, "scp rsync") && !o.has("-n") || slices.Contains(c.args, "cp") || slices.Contains(c.args, "sync")
		o = parseOptions(c.args, "-e --exclude --include --acl --profile --region")
		if host, _, ok := strings.Cut(o.operand(len(o.operands)-1), ":"); copies && ok && len(host) > 1 && !strings.Contains(host, "/") || copies && host == unknown {
			c.harm("%s copies files to another machine", c.name)
		}
	case "docker", "podman", "docker-compose", "kubectl":
		c.inContainer()
	case "sqlite3", "duckdb":
		if files, known := c.paths(o.operand(0), c.dir); known && (len(files) == 0 || c.loss(files[0].Real, false) == "") {
			return
		}
		fallthrough
	case "psql", "mysql", "mariadb", "mongosh", "mongo":
		if statement := destructiveSQL().FindString(strings.Join(c.args, " ") + " " + c.stdin); statement != "" {
			c.harm("%s destroys data with %s", c.name, statement)
		}
	}
}

var destructiveSQL = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(drop\s+(table|database|schema|column)|truncate\s+\w+|delete\s+from|dropDatabase|deleteMany)\b`)
})

// runScript judges a script of package.json.
func (c *call) runScript() {
	o := parseOptions(c.args, "--prefix -C --dir --cwd --filter -F -w --workspace")
	name := o.operand(0)
	switch {
	case among(name, "run run-script task"):
		name = o.operand(1)
	case name == "workspace":
		name = o.operand(2)
	}
	if name == "release" {
		c.harm("%s publishes, going by its name", c.part)
	}
	c.task(name)
}

var wordsOfName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Z]*[a-z]+|[A-Z]+`) })

// task judges a script or a build target by its name.
func (c *call) task(name string) {
	words := strings.Fields(strings.ToLower(strings.Join(wordsOfName().FindAllString(name, 16), " ")))
	has := func(list string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return among(word, list) })
	}
	switch {
	case strings.ContainsAny(name, "=/"), has("test tests check lint status build dry create generate make new local plan validate preview help list"):
	case has("deploy publish"):
		c.harm("%s deploys or publishes, going by its name", c.part)
	case has("migrate") || has("db database prisma") && has("push reset drop rollback wipe load"):
		c.harm("%s changes a database, going by its name", c.part)
	}
}
