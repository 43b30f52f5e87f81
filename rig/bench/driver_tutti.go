//go:build linux

package bench

import (
	"strconv"

	"github.com/tutti/tutti/rig/standin"
)

var tutti = driver{
	name: "tutti", program: "tutti",
	launch: func(j job) launch {
		args := []string{"run", "--model", "anthropic/" + model, "--mode", "auto"}
		if j.agents > 0 {
			args = append(args, "--max-agents", strconv.Itoa(j.agents))
		}
		return launch{
			args: append(args, j.prompt),
			env:  []string{"TUTTI_HOME=" + j.home + "/.tutti", "ANTHROPIC_BASE_URL=" + j.url, "ANTHROPIC_API_KEY=" + dummyKey},
		}
	},
	read:  func(path string) standin.Call { return call("read", object{"path": path}) },
	shell: func(command string) standin.Call { return call("bash", object{"command": command}) },
	spawn: func(_, task string) standin.Call { return call("agent", object{"task": task}) },
}
