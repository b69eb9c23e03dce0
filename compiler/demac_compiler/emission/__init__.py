"""From CODIR to the C that every machine compiles."""
