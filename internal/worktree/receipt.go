package worktree

// Receipt is what became of a worktree's work. It outlasts a crash and the
// worktree, until Prepare makes another in its place.
type Receipt struct {
	// Merged are the files of the latest merge that wrote any.
	Merged []string
	// Branches hold the agent's commits. They are set once the worktree is removed.
	Branches []string
}

// storedReceipt loads as a Receipt too. An older one names no Worktree.
type storedReceipt struct {
	Merged, Branches []string
	Worktree         string
}

func (r *Repository) receiptPath(dir string) string { return r.path("receipts", key(dir)) }

// Receipt is empty for a worktree that has come to nothing so far.
func (r *Repository) Receipt(spec Spec) (receipt Receipt, err error) {
	if found, err := load(r.receiptPath(spec.Path), &receipt); found || err != nil {
		return receipt, err
	}
	var base picture
	_, err = load(r.childPath(spec.Path, "baseline"), &base)
	return Receipt{Merged: base.Merged}, err
}

// leaveReceipt comes before anything of a worktree is deleted.
func (r *Repository) leaveReceipt(dir string, branches []string) error {
	receipt, _ := r.Receipt(Spec{Path: dir}) // a damaged baseline must not keep a lost worktree from being made again
	if receipt.Branches = branches; len(receipt.Merged)+len(branches) == 0 {
		return nil
	}
	return save(r.receiptPath(dir), storedReceipt{receipt.Merged, receipt.Branches, dir})
}
