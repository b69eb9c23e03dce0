"""The memories that the core's test programs use. The bench and the reference each have a copy."""

import mmap
import random

from demac_hdl.config import Config
from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import LINE_BYTES, Op
from tests.hdl.ports import byte_mask

CONFIG = Config(cores=6, scratchpad=1024, instruction_cache=128, data_cache=256)
INDEX, OTHER = 5, 2
PAGE = 4096

OWN, REMOTE = addresses.scratchpad(INDEX), addresses.scratchpad(OTHER)
STACK_TOP = 0x300
DOORBELL = REMOTE + 0x3FC
"""An atomic addition here has another core write some words of global memory, before it is answered."""

DATA = 1 << addresses.CODE_BITS
"""The offset of the data in global memory. The first line is constant, and memory ends with the last."""
DATA_BYTES = 640
SHARED, ALIAS = addresses.GLOBAL + DATA, addresses.window(OTHER) + DATA


def cell(number):
    """The offset of a task's allocation in the scratchpad."""
    return STACK_TOP + 16 * (number % 16)


def pooled(number):
    """The address of one that the pool gives."""
    return ALIAS + 16 * number


class Space:
    def __init__(self):
        self.pages = {base: mmap.mmap(-1, PAGE) for base in (OWN, REMOTE, SHARED)}
        for page in self.pages.values():
            page[:] = random.randbytes(PAGE)
        self.pages[ALIAS] = self.pages[SHARED]
        self._words = {base: memoryview(page).cast("I") for base, page in self.pages.items()}
        self.expected = {OWN: 0, REMOTE: 0, SHARED: 0}

    def contents(self):
        return {base: page[:] for base, page in self.pages.items()}

    def copy(self, other):
        for base, page in other.pages.items():
            self.pages[base][:] = page
        self.expected = dict(other.expected)

    def load(self, address):
        return self._words[address & -PAGE][address % PAGE // 4]

    def store(self, address, word, mask=0b1111):
        bits = byte_mask(mask)
        self._words[address & -PAGE][address % PAGE // 4] = self.load(address) & ~bits | word & bits

    def atomic(self, op, address, operand):
        old, memory = self.load(address), {ALIAS: SHARED}.get(address & -PAGE, address & -PAGE)
        if op == Op.COMPARE:
            self.expected[memory] = operand
        elif op != Op.EXCHANGE or old == self.expected[memory]:
            self.store(address, operand + old * (op == Op.ADD))
        if address == DOORBELL:
            for place in self.rung(operand):
                self.store(place, self.load(place) * 5 + 1)
        return old

    @staticmethod
    def rung(operand):
        """What the other core writes: every word of a few lines."""
        lines = random.Random(operand).sample(range(LINE_BYTES, DATA_BYTES, LINE_BYTES), 4)
        return [SHARED + line + offset for line in lines for offset in range(0, LINE_BYTES, 4)]
