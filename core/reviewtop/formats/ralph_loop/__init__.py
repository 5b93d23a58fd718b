"""ralph-loop: one prompt, which a stop hook feeds back to one session until a promise or a limit ends it."""
