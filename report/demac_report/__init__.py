"""Traces and reports: what a run did, for people and for other tools."""
