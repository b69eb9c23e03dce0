"""Random codelet programs that have no race, and their answers, worked out without demac.

Every procedure has the same parameters, so any can invoke any other:

- `x`, a number that all its values come from;
- `fuel`, which it shares out among its callees, so that recursion ends;
- `span`, bytes that are its alone until it is done. It lends callees parts that meet anywhere in a word;
- `tally`, atomic words that it shares, and changes only in ways that commute;
- `out`, for its result.

So invokes can be evaluated one after another, as plain calls, whatever order a machine runs them in.
"""
