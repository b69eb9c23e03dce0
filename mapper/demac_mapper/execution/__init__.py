"""Dynamic execution graphs, after PGL: tracing a run, and measuring, partitioning and placing its graph."""
