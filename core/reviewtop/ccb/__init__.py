"""Review chains: one CCB coder and its assigned reviewer, hop by hop."""
