"""Back ends: how generated C becomes an image for each architecture."""
