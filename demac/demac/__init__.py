"""demac."""
