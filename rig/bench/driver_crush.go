//go:build linux

package bench

import "github.com/tutti/tutti/rig/standin"

// crush approves everything in "run", and has no setting that caps sub-agents.
var crush = driver{
	name: "crush", program: "crush",
	launch: func(j job) launch {
		choice := object{"provider": "rig", "model": model}
		return launch{
			args: []string{"run", "--quiet", j.prompt},
			env:  []string{"CRUSH_DISABLE_METRICS=1", "CRUSH_DISABLE_PROVIDER_AUTO_UPDATE=1", "DO_NOT_TRACK=1"},
			files: map[string]string{".config/crush/crush.json": toJSON(object{
				"models": object{"large": choice, "small": choice},
				"providers": object{"rig": object{
					"type": "anthropic", "base_url": j.url, "api_key": dummyKey,
					"models": []object{{"id": model, "name": model, "context_window": 200000, "default_max_tokens": 16000}},
				}},
			})},
		}
	},
	read: func(path string) standin.Call { return call("view", object{"file_path": path}) },
	shell: func(command string) standin.Call {
		return call("bash", object{"command": command, "description": "echo"})
	},
	spawn: func(_, task string) standin.Call { return call("agent", object{"prompt": task}) },
}
