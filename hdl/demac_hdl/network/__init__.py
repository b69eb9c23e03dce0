"""The on-chip network: one tree for requests and one for replies."""
