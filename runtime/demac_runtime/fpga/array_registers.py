"""The registers of a machine that has links. In any other they read as 0."""

from enum import Enum, IntEnum

from .packets import BOARD_BITS
from .records import Bits
from .registers import Spec

PAGE, PAGE_BITS = 0x1000, 12

LINKS = Bits.described(
    x=(2, "How many ports the board has on this axis: 0, 1 or 2."),
    y=(2, "The same."),
    z=(2, "The same."),
    lanes=(4, "How many data pins a link has each way."),
)
MEMBER = Bits.described(
    number=(BOARD_BITS, "This board's number."),
    last=(BOARD_BITS, "The highest number in the array."),
    epoch=(2, "Packets that have another, but for 0, are dropped."),
    watches=(1, "Board 0 asks the others for their runs, and shows those in ACTIVE."),
    steals=(1, "The board steals from the others when a core has no work."),
)
TROUBLE = Bits.described(
    broken=(6, "Ports in WIRED that have been down."),
    cut=(1, "Another board has reported such a port."),
    alarm=(1, "Another board has reported a fault, a bus error or its pool's overflow."),
)
MAIL = Bits.described(
    received=(16, "Words that have come for the host, modulo 65,536."),
    sending=(1, "Some of the host's words have not left yet."),
    ordered=(1, "The host's order is under way."),
    failed=(1, "Its last order met an address with no memory."),
)


class ArrayRegister(Enum):
    """Sets of ports have a bit for each, in the order x+, x-, y+ and so on, less those that are absent."""

    LINKS = Spec(PAGE + 0x00, "r", "The board's ports.", LINKS)
    UP = Spec(PAGE + 0x04, "r", "Ports whose link is trained and working.")
    TROUBLE = Spec(PAGE + 0x08, "w1c", "What has gone wrong. Any bit raises the interrupt.", TROUBLE)
    MEMBER = Spec(PAGE + 0x0C, "rw", "The board's place in the array.", MEMBER)
    WIRED = Spec(PAGE + 0x10, "w", "Ports that ought to be up.")
    LENDABLE = Spec(
        PAGE + 0x14, "w", "The address of a bit for each word of code: whether its task may leave."
    )
    ENABLED_AT = Spec(PAGE + 0x18, "r", "CYCLES_LOW when the machine was last enabled.")
    MAIL = Spec(PAGE + 0x1C, "rw", "The state of the host's packets. Any write drops them all.", MAIL)
    LETTER = Spec(PAGE + 0x20, "w", "The next word of a packet of the host's.")
    LETTER_END = Spec(PAGE + 0x24, "w", "Its last word, which sends it.")
    ORDER_THERE = Spec(PAGE + 0x28, "w", "The second word of the host's order.")
    ORDER_HERE = Spec(PAGE + 0x2C, "w", "The third.")
    ORDER_BYTES = Spec(PAGE + 0x30, "w", "The fourth.")
    ORDER = Spec(PAGE + 0x34, "w", "The first, which starts it.")
    LINK_TRACE = Spec(
        PAGE + 0x38, "rw", "The TRACE of the links' unit. A write stores so many records at ORDER_HERE."
    )
    LETTER_SENT_AT = Spec(PAGE + 0x3C, "r", "CYCLES_LOW when the host's last packet left.")
    MAIL_CAME_AT = Spec(PAGE + 0x40, "r", "And when the last answer came.")


class LinkCounter(IntEnum):
    """What each port counts since reset."""

    WORDS = 0  # of the packets that it was given to send
    RESENT = 1  # times that it went back to send packets again
    DAMAGED = 2  # frames that came with a wrong CRC


COUNTERS = PAGE + 0x080
"""The times that the board has asked to steal, the tickets that it got, and each port's `LinkCounter`s."""
MANAGER_COUNTERS = 2

NEIGHBOURS = PAGE + 0x060
"""The number of the board at each port. They can only be written."""

ROUTES = PAGE + 0x100
"""A ROUTE to each board. They can only be written."""

INBOX, MAIL_WORDS = PAGE + 0x800, 512
"""A ring of the answers to the host's packets, each with its length in place of its route.

As many words of the host's can wait to be sent.
"""
