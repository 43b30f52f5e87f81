package api

import (
	"slices"
	"strings"
)

// WorkerPath is where a hub passes requests on to a worker.
func WorkerPath(worker string) string { return "/on/" + worker }

// onWorker reports whether a worker serves the operation. It serves what a session needs, and nothing else of its home.
func (o *operation) onWorker() bool {
	return strings.HasPrefix(o.name, "session.") || slices.Contains([]string{
		"sessions.start", "sessions.list", "sessions.search", "sessions.latest", "sessions.open", "project.locate", "project.files",
		"flows.list", "flows.get", "flows.check", "flows.expand", "flows.runs", "teams.list", "commands.list", "commands.expand", "models.list",
	}, o.name)
}
