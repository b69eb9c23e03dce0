"""Flashing, opening and diagnosing each kind of board."""
