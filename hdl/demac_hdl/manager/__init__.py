"""The node manager: what a board does for the other boards of an array, and asks of them."""
