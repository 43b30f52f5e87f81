package object

import (
	"fmt"
	"slices"
	"strings"
)

// Leaf is a file in a tree. Mode is git's, such as 100644.
type Leaf struct {
	Path, Mode string
	ID         ID
}

// Tree stores the tree that holds these files, and its subtrees.
func (s *Store) Tree(leaves []Leaf) (ID, error) {
	// Whole paths sort as git sorts a tree: a folder's name ends with a slash.
	return s.subtree(slices.SortedFunc(slices.Values(leaves), func(a, b Leaf) int { return strings.Compare(a.Path, b.Path) }), "")
}

func (s *Store) subtree(leaves []Leaf, prefix string) (id ID, err error) {
	var data []byte
	for len(leaves) > 0 {
		item, taken := leaves[0], 1
		name, _, isFolder := strings.Cut(item.Path[len(prefix):], "/")
		if isFolder {
			folder := prefix + name + "/"
			for taken < len(leaves) && strings.HasPrefix(leaves[taken].Path, folder) {
				taken++
			}
			item.Mode = "40000"
			if item.ID, err = s.subtree(leaves[:taken], folder); err != nil {
				return "", err
			}
		}
		data = fmt.Appendf(data, "%s %s\x00%s", item.Mode, name, item.ID.raw())
		leaves = leaves[taken:]
	}
	return s.put("tree", data)
}
