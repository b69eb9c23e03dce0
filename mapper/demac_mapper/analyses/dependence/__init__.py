"""Polyhedral dependence analysis, and the sections that a region touches."""
