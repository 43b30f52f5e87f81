//go:build linux

package bench

// figure names a metric of a scenario. A metric that ends in a colon stands for
// all that begin so, and the one that compares worst is shown.
type figure struct{ scenario, metric string }

// race is a goal beside the peers.
type race struct {
	work string
	figure
	// zut's figure is at least overZut times tutti's. Without zut, tutti's is at most ofFloor times floor's.
	overZut, ofFloor float64
	// bounded says that the goal is instead a figure of at most limit.
	bounded bool
	limit   float64
}

var races = []race{
	{work: "start to first request, ms", figure: figure{"start", "first request ms"}, overZut: 2, ofFloor: 4},
	{work: "the same over TLS, ms", figure: figure{"start-tls", "first request ms"}},
	{work: "200 reads: reply to next request, ms", figure: figure{"loop", "gap ms, all"}, overZut: 3, ofFloor: 3.5},
	{work: "the same for the last 20, ms", figure: figure{"loop", "gap ms, last 20"}, overZut: 4, ofFloor: 3.5},
	{work: "200 reads: CPU, ms", figure: figure{"loop", "CPU ms"}, overZut: 3, ofFloor: 4.5},
	{work: "`echo`: reply to next request, ms", figure: figure{"shell", "gap ms"}, overZut: 1, ofFloor: 1.3},
	{work: "8 sub-agents: overhead, ms", figure: figure{"fanout-8", overhead}, overZut: 2, ofFloor: 3},
	{work: "64 sub-agents: overhead, ms", figure: figure{"fanout-64", overhead}, overZut: 3, ofFloor: 4},
	{work: "512 sub-agents: overhead, ms", figure: figure{"fanout-512", overhead}, overZut: 5, ofFloor: 5},
	{work: "512 sub-agents: CPU, ms", figure: figure{"fanout-512", "CPU ms"}, overZut: 5, ofFloor: 5},
	{work: "512 sub-agents: last answer to parent, ms", figure: figure{"fanout-512", "last answer to parent ms"}, overZut: 2, ofFloor: 2.5},
	{work: "512 sub-agents: memory, MB", figure: figure{"fanout-512", memory}, overZut: 1.2, ofFloor: 1.8},
	{work: "the same, less the pages of the program's file, MB", figure: figure{"fanout-512", "private MB"}},
	{work: "system prompt and tools, bytes", figure: figure{"prompt", "system+tools bytes"}, bounded: true, limit: 8192},
	{work: "requests that do not extend the one before", figure: figure{"prompt", "changed prefixes"}, bounded: true},
	{work: "requests beyond the run's own steps", figure: figure{"prompt", "other requests"}, bounded: true},
	{work: "terminal: first frame, ms", figure: figure{"first-frame", "first frame ms"}, overZut: 2},
	{work: "terminal: start to first key shown, ms", figure: figure{"first-frame", "first key shown ms"}},
	{work: "terminal: key to screen when idle, ms", figure: figure{"keys-idle", "key to screen ms"}},
	{work: "terminal: CPU when idle, ms a second", figure: figure{"idle", "CPU ms a second"}, bounded: true, limit: 0.1},
}

// growth is a goal for tutti's figure under more work, against its figure, or another's, under less.
type growth struct {
	work        string
	base, large figure
	// large is at most times the base, or else at most plus more. With neither there is no goal.
	times, plus float64
}

func grows(work, base, large, metric string, times float64) growth {
	return growth{work: work, base: figure{base, metric}, large: figure{large, metric}, times: times}
}

var growths = []growth{
	grows("512 and 4,096 sub-agents: overhead, ms", "fanout-512", "fanout-4096", overhead, 10),
	grows("the same: CPU, ms", "fanout-512", "fanout-4096", "CPU ms", 10),
	grows("the same: memory, MB", "fanout-512", "fanout-4096", memory, 10),
	{work: "ripgrep and `grep` over Go's source, ms", base: figure{"search", "ripgrep for grep ms:"}, large: figure{"search", "grep ms:"}, times: 1.5},
	{work: "ripgrep and `glob` over Go's source, ms", base: figure{"search", "ripgrep for glob ms:"}, large: figure{"search", "glob ms:"}, times: 1.5},
	// The goal is no later at all. A tenth is what the median of so short a time varies by.
	grows("0 and 50,000 files: first request, ms", "repository-0", "repository-50000", "first request ms", 1.1),
	grows("the same: a command that writes at once, with its undo snapshot, ms", "repository-0", "repository-50000", "gap ms", 0),
	grows("1,000 and 100,000 events: resume in the terminal, first key shown, ms", "resume-1000", "resume-100000", "first key shown ms", 3),
	grows("the same: Enter to answer, ms", "resume-1000", "resume-100000", "Enter to answer ms", 3),
	grows("the same: `run --continue`, first request, ms", "commands-1000", "commands-100000", "run --continue, first request ms", 3),
	grows("the same: `show`, first line, ms", "commands-1000", "commands-100000", "show, first line ms", 3),
	grows("the same: `show`, all of it, ms", "commands-1000", "commands-100000", "show, all of it ms", 0),
	grows("the same: `diff`, ms", "commands-1000", "commands-100000", "diff ms", 3),
	grows("the same: a web page in Chromium, ms", "web-1000", "web-100000", "shown ms:", 3),
	grows("the same: the hub's share of that, ms", "web-1000", "web-100000", "served ms:", 0),
	grows("0 and 10,000 stored sessions: first request, ms", "sessions-0", "sessions-10000", "first request ms", 1.5),
	grows("the same: `tutti sessions`, ms", "sessions-0", "sessions-10000", "tutti sessions ms", 1.5),
	grows("key to screen: idle, and with 200 agents streaming, ms", "keys-idle", "keys-200", "key to screen ms", 2),
	grows("`recall` over 10,000 and 1,000,000 messages, ms", "recall-10000", "recall-1000000", "query ms:", 5),
	grows("1,000 sub-agents, and a flow of 1,000 steps: overhead, ms", "fanout-1000", "flow-1000", overhead, 1.5),
	grows("the same: CPU, ms", "fanout-1000", "flow-1000", "CPU ms", 1.5),
	grows("the same: memory, MB", "fanout-1000", "flow-1000", memory, 1.5),
	{work: "a hub with 1 and 200 sessions, each with a viewer: reply to next request, ms", base: figure{"hub-200", "gap ms, alone"}, large: figure{"hub-200", "gap ms, together"}, times: 3},
	// 90% of linear is 1/0.9 of the time.
	grows("1 and 2 workers, with 2 remote agents each: wall, ms", "workers-1", "workers-2", "wall ms", 1.11),
	grows("1 and 4 workers, likewise", "workers-1", "workers-4", "wall ms", 1.11),
	{work: "no command, and one that prints 1 GB: memory, MB", base: figure{"start", memory}, large: figure{"gigabyte", memory}, plus: 20},
}
