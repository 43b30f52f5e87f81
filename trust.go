package tutti

import (
	"fmt"
	"slices"

	"github.com/tutti/tutti/internal/config"
)

// NeedsTrust lists the repository's settings that would run, redirect or loosen
// something, and says whether they are trusted as they now stand.
func (r *Runtime) NeedsTrust() (settings []string, trusted bool, err error) {
	settings, trusted, err = config.Untrusted(r.places, checkRule)
	return settings, trusted, usage(err)
}

// Trust lets those settings take effect until they change, and returns them.
func (r *Runtime) Trust() ([]string, error) {
	settings, err := config.Trust(r.places, checkRule)
	return settings, usage(err)
}

// Distrust takes Trust back.
func (r *Runtime) Distrust() error { return config.Distrust(r.places) }

// Approvals lists the rules that were answered with AllowAlways in this repository.
func (r *Runtime) Approvals() ([]string, error) { return r.store.Grants(r.places.Root) }

// Forget takes back one of the Approvals, or with "all" every one.
func (r *Runtime) Forget(rule string) error {
	rules, err := r.Approvals()
	if err != nil {
		return err
	}
	if rule != "all" && !slices.Contains(rules, rule) {
		return UsageError{fmt.Errorf("%q is not approved here; 'tutti approvals' lists what is", rule)}
	}
	for _, stored := range rules {
		if rule == "all" || rule == stored {
			if err := r.store.Revoke(r.places.Root, stored); err != nil {
				return err
			}
		}
	}
	return nil
}
