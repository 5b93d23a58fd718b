"""`reviewtop --serve`: what runs on a host, for a reviewtop elsewhere."""
