"""Meta-programs that learn about a program, and change nothing."""
