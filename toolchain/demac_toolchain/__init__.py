"""Finding, installing and running outside tools, and the cache of what they build."""
