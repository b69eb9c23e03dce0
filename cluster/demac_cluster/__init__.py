"""Many machines as one: nodes, what passes between them, and the head node that users talk to."""
