"""The parts of a section buffer."""
