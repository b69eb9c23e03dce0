"""What clang can tell about a CODIR program on one architecture: types, constants and effects."""
