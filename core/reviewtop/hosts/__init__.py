"""Other machines and containers: reviewtop run there, and spoken to over its standard input and output.

Nothing imports this package until a path names a host."""
