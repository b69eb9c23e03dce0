"""Plain C: a small tree to which the user's C or C++ is lowered, so that it can be analysed and moved.

`lower(statement)` gives a `Region`, or raises `Unsupported` with the construct that is in the way.
"""
