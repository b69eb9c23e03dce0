"""CODIR, the intermediate representation: its operations, its rules, its text and its graph."""
