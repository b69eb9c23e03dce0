"""A run of statements as tasks: its loops and calls, and which of them provably need not wait for which."""
