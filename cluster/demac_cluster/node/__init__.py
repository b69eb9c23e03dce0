"""A node: what carries out its managers' instructions, on its machines and its communicator."""
