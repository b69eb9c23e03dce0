"""An array of linked boards as one machine. The host reaches them all through board 0."""
