//go:build linux

package bench

import (
	"time"

	"github.com/tutti/tutti/rig/standin"
)

var zut = driver{
	name: "zut", program: "zut",
	launch: func(j job) launch {
		args := []string{"-p", "--provider", "anthropic", "--model", model, "--base-url", j.url}
		if j.agents > 0 {
			args = append(args, "--orchestrate") // headless runs cannot delegate without it
		}
		return launch{
			args: append(args, j.prompt),
			env:  []string{"ZUT_HOME=" + j.home + "/.zut", "ANTHROPIC_API_KEY=" + dummyKey},
			files: map[string]string{
				".zut/config.json": toJSON(object{"subagents": object{"max_concurrent": j.agents}}),
				// Only a fresh cache stops it from fetching provider model lists.
				".zut/models-cache.json": toJSON(object{"fetched_at": time.Now()}),
			},
		}
	},
	read:  func(path string) standin.Call { return call("read", object{"path": path}) },
	shell: func(command string) standin.Call { return call("bash", object{"command": command, "timeout": 30}) },
	spawn: func(_, task string) standin.Call { return call("subagent_spawn", object{"task": task}) },
}
