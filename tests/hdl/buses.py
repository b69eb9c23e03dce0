"""What the benches need around cocotbext-axi: patterns of pauses, and a check that offers are held."""

import logging
import random
import warnings

from tests.hdl.harness import chance

logging.getLogger("cocotb.dut").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", category=DeprecationWarning, module="cocotbext")


def channels(end):
    """All five of a master or a slave."""
    write, read = end.write_if, end.read_if
    return write.aw_channel, write.w_channel, write.b_channel, read.ar_channel, read.r_channel


def pauses(longest):
    """Stretches without a pause, with scattered ones, and of nothing else."""
    while True:
        probability = random.choice([0, 0, 0.3, 0.7, 1])
        for _ in range(random.randint(1, longest)):
            yield chance(probability)


def pause_at_random(end, longest):
    for channel in channels(end):
        channel.set_pause_generator(pauses(longest))


class Channel:
    """Watches an AXI channel. What is valid may not change until it is ready."""

    def __init__(self, ports, prefix, *fields):
        self._ports, self._prefix, self._fields, self._held = ports, prefix, fields, None
        self.stalls = self.transfers = 0

    def sample(self):
        """The fields that are transferred in this cycle, if any are."""
        ports, prefix = self._ports, self._prefix
        offer = {name: ports[prefix + name] for name in self._fields} if ports[prefix + "valid"] else None
        assert self._held in (None, offer), f"{prefix} changed before it was ready"
        self._held = offer if offer and not ports[prefix + "ready"] else None
        self.stalls += self._held is not None
        self.transfers += offer is not None and self._held is None
        return None if self._held else offer
