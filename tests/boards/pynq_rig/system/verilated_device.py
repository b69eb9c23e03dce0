"""pynq's own device for Zynq boards, with the fabric in place of /dev/mem and of the cache's upkeep."""

import os

from pynq.pl_server.embedded_device import EmbeddedDevice
from sitecustomize import fabric

_LINE = 32


class VerilatedDevice(EmbeddedDevice):
    """The host's view of a buffer is a cache that never evicts or fills a line by itself.

    A sync moves just the lines that it names, so one for another range cannot hide one that is missing.
    """

    def __init__(self):
        super().__init__()
        self.capabilities = {"REGISTER_RW": True}
        self.arch = os.environ["BOARD_ARCH"]

    def read_registers(self, address, length):
        assert length == 4
        return fabric("read", address).to_bytes(4, "little")

    def write_registers(self, address, data):
        assert len(data) == 4
        fabric("write", address, int.from_bytes(data, "little"))

    def flush(self, bo, offset, pointer, size):
        start, stop = _lines(offset, size)
        fabric("store", start, bytes(bo.map()[start:stop]))

    def invalidate(self, bo, offset, pointer, size):
        start, stop = _lines(offset, size)
        bo.map()[start:stop] = fabric("fetch", start, stop)


def _lines(offset, size):
    return offset - offset % _LINE, offset + size + -(offset + size) % _LINE
