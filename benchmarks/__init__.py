"""Benchmarks. They hold the performance targets, which tests never do."""
