"""A memory of words that carries out requests, as the benches' model of any memory on the network."""

import random
from collections import defaultdict

from demac_runtime.fpga.records import Op
from tests.hdl.ports import byte_mask

ATOMICS = (Op.ADD, Op.SWAP, Op.EXCHANGE)


def merged(old, new, mask):
    return old & ~byte_mask(mask) | new & byte_mask(mask)


class Words(defaultdict):
    """Maps aligned addresses to words, which are random at first."""

    def __init__(self):
        super().__init__(lambda: random.getrandbits(32))
        self.expected = {}

    def choose_operand(self, op, address, core):
        """Gives `op`, or the COMPARE that must come first, and data that often makes a swap succeed."""
        op = (
            Op.COMPARE
            if op == Op.EXCHANGE and (core not in self.expected or random.randrange(3) == 0)
            else op
        )
        near = self[address] ^ random.getrandbits(8) << 8 * random.randrange(4)
        return op, random.choice([self[address], self[address], near, random.getrandbits(32), 0])

    def perform(self, op, address, data, mask, core):
        """Gives the old word."""
        old = self[address]
        if op == Op.COMPARE:
            self.expected[core] = data
        elif op == Op.STORE:
            self[address] = merged(old, data, mask)
        elif op == Op.ADD:
            self[address] = (old + data) % (1 << 32)
        elif op == Op.SWAP or (op == Op.EXCHANGE and old == self.expected[core]):
            self[address] = data
        return old
