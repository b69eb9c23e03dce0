"""Experiments: programs swept over arguments and targets, with a CSV that resumes, and speed-up plots."""
