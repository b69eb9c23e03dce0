"""From a design to Amaranth."""
