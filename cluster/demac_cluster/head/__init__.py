"""The head node, which users talk to."""
