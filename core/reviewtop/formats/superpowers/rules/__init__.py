"""What its ledger and its agents make of a run."""
