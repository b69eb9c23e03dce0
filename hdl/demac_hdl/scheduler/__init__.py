"""One core's slice of the scheduling unit, and the matchmaker that joins the slices."""
