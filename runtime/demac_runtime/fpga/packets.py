"""The packets that cross the links between boards, and the orders that make a node manager send them."""

from enum import IntEnum

from .records import LINE_BYTES, Bits

HOP_BITS = 5
BOARD_BITS = 6
DATA_WORDS = LINE_BYTES // 4
PACKET_WORDS = DATA_WORDS + 2
LINK_WORD_BITS = 36
"""What a word of a packet takes on the wire. Each packet is followed by one more."""

ROUTE = Bits(dict.fromkeys("xyz", HOP_BITS))
"""The hops that are left along each axis, signed."""

HEADER = Bits({**ROUTE.widths, "source": BOARD_BITS, "kind": 4, "detail": 4, "posted": 1, "epoch": 2})
"""A packet's first word. A `posted` one is not answered.

`epoch` tells the packets of one loading of the boards from those of the last. It is 0 for the host's own.
"""


class Kind(IntEnum):
    """What a packet is, with the words after its header, and its `detail`."""

    WRITE = 0  # an address and data; the last word's byte mask. Answered by DONE
    READ = 1  # an address; the number of words less one. Answered by DATA
    ADD = 2  # an address and an addend. Answered by DONE, with the old value
    SIGNAL = 3  # a slot; the run. Answered by DONE, as are the next four
    ADJUST = 4  # a slot and a count; the run
    RELEASE = 5  # the frame of an invoke that has started elsewhere; the run
    RETIRE = 6  # a ticket's frame, which the thief now counts; the run
    PLACE = 7  # a ticket's frame and code; the run
    GIFT = 8  # the same, for a thief. Answered by RETIRE
    STEAL = 9  # the most tickets that the thief wants. Answered by GIFTs, and then NOTHING
    NOTHING = 10
    POLL = 11  # Answered by STATE
    STATE = 12  # the runs that have had a task on the board since the last POLL
    ALARM = 13  # 1 if a link of the board is down, and 0 for a fault
    DONE = 14  # perhaps a word; 1 if the request failed
    DATA = 15  # the words, or none if they could not be read


REGISTERS = 0x3000_0000
"""In the host's packets, a board's registers have addresses from here."""

ORDER = Bits({"kind": 4, "board": BOARD_BITS, "posted": 1, "last": 1})
"""The first of an order's four words. The others are an address there, one here or a word, and the bytes."""

TICKETS, PINNED_TICKETS = 0x100, 0x200
"""Offsets of code. A ticket is a task whose code is one of these plus four times its frame's board."""

MOST_TICKETS = 8
"""How many a thief gets at once."""

PASSAGE = Bits({"port": 3, "words": 5, "kind": 4})
"""The word of a trace record for a packet that goes to a link."""
