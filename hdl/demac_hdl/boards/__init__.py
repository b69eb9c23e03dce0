"""Boards: their descriptions, and the flows that build a bitstream for each."""
