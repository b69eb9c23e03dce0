"""The control meta-program behind `demac map`, and what a strategy of the user's is given."""
