package spec

import (
	"strings"

	"github.com/tutti/tutti/internal/config/userfile"
)

const (
	defaultTurns = 12
	maxMembers   = 100
)

// Team is a team file.
type Team struct {
	Name, Description, Path, Source string
	Lead, Channel                   string
	Members                         []Member
	MaxTurns                        int
}

// Member is one of a team.
type Member struct {
	// Name is in lower case, and Duty is the file's role.
	Name, Duty string
	Role
}

// ParseTeam reads a team file. Its error joins the faults found, each with path and line.
func ParseTeam(name, path, source string) (*Team, error) {
	file, err := document(path, source)
	if err != nil {
		return nil, err
	}
	var r reader
	t := &Team{Name: name, Path: path, Source: source, MaxTurns: defaultTurns}
	fields := r.keyed(file, "description", "lead", "members", "max_turns", "channel")
	switch f, ok := find(fields, "members"); {
	case !ok:
		r.fault(file, "no members; name them under 'members:'")
	case len(f.Fields)+len(f.Items) == 0:
		r.fault(f, "members must name one or more; write {NAME: PROFILE} or [PROFILE, PROFILE]")
	case len(f.Fields)+len(f.Items) > maxMembers:
		r.fault(f, "more than %d members; split the team", maxMembers)
	default:
		r.readMembers(t, f)
		t.Lead = t.Members[0].Name
	}
	for _, f := range fields {
		switch f.Key {
		case "description":
			t.Description = r.text(f)
		case "channel":
			t.Channel = r.text(f)
		case "max_turns":
			t.MaxTurns, err = toCount(f, r.text(f), 1)
			r.add(err)
		case "lead":
			var ok bool
			if t.Lead, ok = spelling(strings.TrimPrefix(r.text(f), "@"), t.names()); !ok && t.Members != nil {
				r.unknown(f, "member", f.Text, t.names())
			}
		}
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	return t, nil
}

func (r *reader) readMembers(t *Team, members userfile.Field) {
	entries := members.Fields
	for _, item := range members.EachItem() {
		if item.Key = item.Text; item.Kind != userfile.Scalar {
			r.fault(item, "a list of members holds only profiles; to say more, write 'NAME: {…}' with no dash before it")
			t.Members = append(t.Members, Member{})
			continue
		}
		entries = append(entries, item)
	}
	for _, entry := range entries {
		m := r.member(entry)
		if _, taken := spelling(m.Name, t.names()); r.name(entry, "a member", m.Name) && taken {
			r.fault(entry, "two members are named %s; write each as 'NAME: PROFILE', with a name of its own", m.Name)
		}
		t.Members = append(t.Members, m)
	}
}

func (r *reader) member(entry userfile.Field) Member {
	m := Member{Name: strings.ToLower(entry.Key)}
	if entry.Kind != userfile.Mapping {
		m.Profile = r.text(entry)
		return m
	}
	for _, f := range r.keyed(entry, "profile", "model", "effort", "role") {
		switch text := r.text(f); f.Key {
		case "profile":
			m.Profile = text
		case "model":
			m.Model = text
		case "effort":
			m.Effort = strings.ToLower(text)
		case "role":
			m.Duty = text
		}
	}
	return m
}

func (t *Team) names() (names []string) {
	for _, m := range t.Members {
		names = append(names, m.Name)
	}
	return names
}
