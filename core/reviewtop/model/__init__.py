"""The values and words that every other layer shares. Nothing here reads or writes."""
