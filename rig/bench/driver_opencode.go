//go:build linux

package bench

import "github.com/tutti/tutti/rig/standin"

// opencode has no setting that caps sub-agents.
var opencode = driver{
	name: "opencode", program: "opencode",
	launch: func(j job) launch {
		return launch{
			args: []string{"run", "--model", "anthropic/" + model, j.prompt},
			env: []string{
				"ANTHROPIC_API_KEY=" + dummyKey, "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1",
				"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
				"npm_config_offline=true", // it installs its plugin library at start
			},
			files: map[string]string{".config/opencode/opencode.json": toJSON(object{
				"permission": "allow", "share": "disabled", "autoupdate": false,
				"provider": object{"anthropic": object{"options": object{"baseURL": j.url + "/v1"}}},
			})},
		}
	},
	read: func(path string) standin.Call { return call("read", object{"filePath": path}) },
	shell: func(command string) standin.Call {
		return call("bash", object{"command": command, "description": "echo"})
	},
	spawn: func(name, task string) standin.Call {
		return call("task", object{"description": name, "prompt": task, "subagent_type": "general"})
	},
}
