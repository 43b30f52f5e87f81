//go:build linux

package bench

import (
	"fmt"

	"github.com/tutti/tutti/rig/standin"
)

var claude = driver{
	name: "claude-code", program: "claude",
	launch: func(j job) launch {
		env := []string{
			"ANTHROPIC_BASE_URL=" + j.url, "ANTHROPIC_API_KEY=" + dummyKey,
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1",
		}
		if j.agents > 0 {
			env = append(env, fmt.Sprint("CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS=", j.agents),
				fmt.Sprint("CLAUDE_CODE_MAX_TOOL_USE_CONCURRENCY=", j.agents))
		}
		return launch{args: []string{"-p", "--model", model, "--dangerously-skip-permissions", j.prompt}, env: env}
	},
	read:  func(path string) standin.Call { return call("Read", object{"file_path": path}) },
	shell: func(command string) standin.Call { return call("Bash", object{"command": command}) },
	spawn: func(name, task string) standin.Call {
		return call("Agent", object{"description": name, "prompt": task, "subagent_type": "general-purpose"})
	},
}
