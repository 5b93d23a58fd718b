"""What is there, and when to look again."""
