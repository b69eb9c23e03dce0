"""The front end for codelet C: from preprocessed text to CODIR."""
