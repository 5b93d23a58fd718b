"""Everything that fills the evidence, now or as of a past moment."""
