"""The scratchpads and the way to global memory."""
