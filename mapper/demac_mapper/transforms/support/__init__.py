"""What the transforms share: reading loop headers and effects from nodes, and writing new text."""
