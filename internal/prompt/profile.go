package prompt

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/config/claude"
)

// General is the profile of the lead, and of a sub-agent that is given none.
const General = "general"

// maxDescription bounds the description of a profile or a skill, which every
// request carries.
const maxDescription = 1024

// Profile is a kind of agent.
type Profile struct {
	Name, Description string
	// Model is empty if the agent takes its owner's.
	Model string
	// Body is the role, in the system prompt.
	Body string
	// Tools is nil for the default set, and empty but not nil for none.
	Tools []string
	// Without is the tools that it lacks in any case.
	Without []string
	// Effort is empty if the agent takes its owner's.
	Effort string
	// ReadOnly holds it to mode read, and Isolate gives it a worktree.
	ReadOnly, Isolate bool
	// NoLearning keeps the agent from reflecting on its work and writing skills.
	NoLearning bool
	// FromProject says that its file is the project's, and so may be a stranger's.
	FromProject bool
}

// loadedProfile keeps the place of a broken file, so that nothing more
// powerful answers to its name.
type loadedProfile struct {
	Profile
	path string
	err  error
}

func builtInProfiles() []Profile {
	return []Profile{{
		// With no body and no tools of its own, it shares the lead's cached prompt.
		Name:        General,
		Description: "Any task, with all tools",
	}, {
		Name:        "explore",
		Description: "Answers questions on code; cannot change or run anything",
		Tools:       []string{"read", "grep", "glob"},
		Body: "You explore code to answer a question, and cannot change or run anything. Search widely, then read what matters. " +
			"Give the answer first, then the evidence as path:line, and say what you looked for and did not find.",
	}, {
		Name:        "review",
		Description: "Reviews code, may run tests; changes nothing",
		Tools:       []string{"read", "grep", "glob", "bash"},
		Body: "You review code. Change nothing: use bash only to inspect (git diff, git log) and to run tests. " +
			"Look for real defects: wrong behaviour, unhandled cases, races, security holes, missing tests. Confirm each in the code. " +
			"Report the worst first, each with path:line, how it fails and a fix. If you find none, say so.",
	}}
}

// Profile returns the profile of that name, in any letter case; "" is General.
func (s *Stack) Profile(name string) (Profile, error) {
	loaded, ok := s.profiles[strings.ToLower(cmp.Or(name, General))]
	if !ok {
		loaded, ok = s.profiles[claude.Profile(name)]
	}
	if !ok {
		var names []string
		for _, p := range s.Profiles() {
			names = append(names, p.Name)
		}
		return Profile{}, fmt.Errorf("no profile named %q; use one of %s", name, strings.Join(names, ", "))
	}
	return loaded.Profile, loaded.err
}

// Profiles returns those that loaded, sorted by name.
func (s *Stack) Profiles() (profiles []Profile) {
	for _, name := range slices.Sorted(maps.Keys(s.profiles)) {
		if loaded := s.profiles[name]; loaded.err == nil {
			profiles = append(profiles, loaded.Profile)
		}
	}
	return profiles
}

// Adopt replaces the profiles with those of another stack. Call it before any other method.
func (s *Stack) Adopt(profiles []Profile) {
	s.profiles = map[string]loadedProfile{}
	for _, p := range profiles {
		s.profiles[strings.ToLower(p.Name)] = loadedProfile{Profile: p}
	}
}
