"""A torus of real routers and links is filled until nothing moves, and then drains."""

import os
import random
from collections import defaultdict, deque

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import Timer

from demac_hdl.links.link import SIZES
from demac_runtime.fpga.packets import HEADER, PACKET_WORDS
from demac_runtime.topology import AXES, Topology
from tests.hdl.links import ends
from tests.hdl.ports import Ports

TORUS = Topology.of(os.environ.get("DEMAC_TORUS", "3x3"), "torus")
STILL = 1500
"""Nothing has moved for so many cycles only if nothing will."""


class Traffic:
    """Packets all go one way round each ring, up to a lap less one hop, so they wait in cycles."""

    def __init__(self, dut, step):
        self._clock, self._step, self.moves = dut.clk, step, 0
        self._boards = [Ports(dut, f"board{number}") for number in range(TORUS.boards)]
        self.under_way = defaultdict(deque)
        for ports in self._boards:
            for path in ("writer.write", "writer.commit", "writer.abort", "reader.release"):
                ports[path] = 0

    def is_up(self):
        return all(ports["up"] == (1 << len(TORUS.ports)) - 1 for ports in self._boards)

    async def send(self, source, count):
        here = TORUS.position(source)
        for _ in range(count):
            goal = random.randrange(TORUS.boards)
            if random.random() < 0.7:  # as far as can be
                farthest = tuple((at - self._step) % side for at, side in zip(here, TORUS.sides, strict=True))
                goal = next(board for board in range(TORUS.boards) if TORUS.position(board) == farthest)
            sides = zip(here, TORUS.position(goal), TORUS.sides, strict=True)
            hops = (self._step * (self._step * (end - start) % side) for start, end, side in sides)
            about = HEADER.pack(source=source, detail=random.randrange(16))
            words = [
                random.getrandbits(32) for _ in range(random.choice((0, 0, 1, 1, 2, 3, PACKET_WORDS - 1)))
            ]
            self.under_way[source, goal].append([about, *words])
            header = about | HEADER.pack(**dict(zip(AXES, hops, strict=True)))
            await ends.write(self._boards[source], "writer", self._clock, [header, *words])
            self.moves += 1

    async def receive(self, goal):
        while True:
            packet = await ends.read(self._boards[goal], "reader", self._clock)
            assert packet == self.under_way[HEADER.unpack(packet[0])["source"], goal].popleft()
            self.moves += 1

    async def settle(self, until=lambda: False):
        still = 0
        while still < STILL and not until():
            before = self.moves
            await Timer(200, "ns")
            still = still + 100 if self.moves == before else 0


@cocotb.test()
@cocotb.parametrize(step=[1, -1][: 1 + (TORUS.boards > 9)])
async def a_saturated_torus_drains(dut, step):
    traffic = Traffic(dut, step)
    dut.rst.value = 1
    Clock(dut.clk, 2, "ns", impl="gpi").start()
    await Timer(10, "ns")
    dut.rst.value = 0
    for _ in range(4):
        await traffic.settle(traffic.is_up)
    assert traffic.is_up()

    count = 2 * SIZES.slots * (2 + len(TORUS.ports))
    senders = [cocotb.start_soon(traffic.send(board, count)) for board in range(TORUS.boards)]
    await traffic.settle()
    assert not any(sender.done() for sender in senders), "the torus took everything, so it was not full"
    for board in range(TORUS.boards):
        cocotb.start_soon(traffic.receive(board))
    await traffic.settle(lambda: traffic.moves == 2 * count * TORUS.boards)

    stuck = sum(map(len, traffic.under_way.values()))
    assert not stuck, f"deadlock, with {stuck} packets under way"
    assert all(sender.done() for sender in senders)
