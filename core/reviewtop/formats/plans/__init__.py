"""Plain plans: lists of boxes that an agent works down, with no loop to keep it going."""
