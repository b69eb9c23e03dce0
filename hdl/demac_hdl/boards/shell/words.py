"""The port through which the shell's parts read and write 32-bit words."""

from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

ACCESS = data.StructLayout({"write": 1, "word": 30, "data": 32, "mask": 4})
"""`word` is an address over four. A write stores the bytes of `mask`."""

WORDS = wiring.Signature(
    {"request": Out(stream.Signature(ACCESS)), "reply": In(stream.Signature(32, always_ready=True))}
)
"""Accesses take effect in the order in which they are accepted. Only a read has a reply."""
