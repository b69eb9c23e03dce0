"""Source code as Python objects: a `Project` of `Node`s, which can be queried and instrumented."""
