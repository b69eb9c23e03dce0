"""The fixed parts of accelerators: their memories, and their place in the machine."""
