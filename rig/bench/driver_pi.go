//go:build linux

package bench

import "github.com/tutti/tutti/rig/standin"

// piModel differs from the other drivers' model, which pi's catalogue lacks.
const piModel = "claude-opus-4-5"

// pi has no sub-agents of its own.
var pi = driver{
	name: "pi", program: "pi",
	launch: func(j job) launch {
		return launch{
			args: []string{"-p", "--provider", "anthropic", "--model", piModel, j.prompt},
			env:  []string{"ANTHROPIC_API_KEY=" + dummyKey, "PI_OFFLINE=1", "PI_TELEMETRY=0"},
			files: map[string]string{
				".pi/agent/models.json": toJSON(object{"providers": object{"anthropic": object{"baseUrl": j.url}}}),
			},
		}
	},
	read:  func(path string) standin.Call { return call("read", object{"path": path}) },
	shell: func(command string) standin.Call { return call("bash", object{"command": command}) },
}

// piSubagents is pi with the pi-subagents extension, whose package directory
// must be linked beside the pi program as "pi-subagents".
var piSubagents = driver{
	name: "pi-subagents", program: pi.program, read: pi.read, shell: pi.shell,
	launch: func(j job) launch {
		l := pi.launch(j)
		l.args = append([]string{"-e", j.bin + "/pi-subagents/bundle/index.js"}, l.args...)
		l.files[".pi/agent/extensions/subagent/config.json"] = toJSON(object{"toolActivation": "eager"})
		return l
	},
	spawn: func(_, task string) standin.Call { return call("subagent", object{"agent": "delegate", "task": task}) },
}
