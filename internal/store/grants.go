package store

import "context"

// Grant stores a rule that a person approved for every session in a repository.
func (s *Store) Grant(root, rule string) error {
	_, err := s.db.ExecContext(context.Background(), "INSERT OR IGNORE INTO grants (root, rule) VALUES (?, ?)", root, rule)
	return s.explain("write to", err)
}

// Revoke takes a Grant back.
func (s *Store) Revoke(root, rule string) error {
	_, err := s.db.ExecContext(context.Background(), "DELETE FROM grants WHERE root = ? AND rule = ?", root, rule)
	return s.explain("write to", err)
}

// Grants returns a repository's rules, sorted.
func (s *Store) Grants(root string) (rules []string, err error) {
	rows, err := s.db.QueryContext(context.Background(), "SELECT rule FROM grants WHERE root = ? ORDER BY rule", root)
	if err != nil {
		return nil, s.explain("read", err)
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var rule string
		if err := rows.Scan(&rule); err != nil {
			return nil, s.explain("read", err)
		}
		rules = append(rules, rule)
	}
	return rules, s.explain("read", rows.Err())
}
