"""`python -m demac`."""

from .cli import main

main()
