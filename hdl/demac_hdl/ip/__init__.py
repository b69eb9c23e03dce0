"""The machine as IP for other designs, with descriptions that derive from the register map."""
