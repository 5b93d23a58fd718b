"""Which changes a person should hear of, and how they are told."""
