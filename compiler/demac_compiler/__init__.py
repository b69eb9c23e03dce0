"""The compiler: front ends, the CODIR dialect, and C for each machine."""
