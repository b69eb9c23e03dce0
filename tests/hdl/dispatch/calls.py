"""Random calls of an accelerator, and a model of the unit that makes their accesses."""

import random
from collections import deque
from dataclasses import dataclass, field

from demac_hdl.accelerators.interface import ACCESS, ARGUMENT, BEAT, LINES_IN_FLIGHT
from demac_runtime.accelerators import OUTCOME
from demac_runtime.fpga import addresses
from demac_runtime.fpga.addresses import GLOBAL, HOST_SLOT
from demac_runtime.fpga.records import LINE_BYTES, MEMORY_STOP, RUNS
from tests.hdl.dispatch.stops import CONFIG, CONSTANTS, MEMORY_BYTES, home
from tests.hdl.harness import chance, packed

SECTIONS = (
    *(GLOBAL + 0x800, addresses.window(1) + 0x800, GLOBAL + MEMORY_BYTES - 256),
    *(addresses.scratchpad(core) + CONFIG.scratchpad - 256 for core in range(CONFIG.cores)),
)
"""Each has 256 bytes. The first two are the same memory, and the others end where theirs does."""

NOWHERE = (
    *(0, addresses.CONTROL, 0x1000_0040, GLOBAL + MEMORY_BYTES, addresses.window(CONFIG.cores) + 0x800),
    *(addresses.scratchpad(1) + CONFIG.scratchpad, addresses.scratchpad(CONFIG.cores)),
)
SLOTS = (HOST_SLOT, addresses.scratchpad(0) + 0x20, addresses.window(2) + 0x2000, GLOBAL + 0x3001)
FAR_SLOTS = (0, 0x1000_0003, addresses.CYCLES_LOW, addresses.scratchpad(CONFIG.cores), GLOBAL + 0x3007)


@dataclass
class Access:
    address: int
    write: bool = False
    optional: bool = False
    data: int = field(default_factory=lambda: random.getrandbits(32))
    mask: int = 15

    @property
    def is_bad(self):
        place = home(self.address)
        if self.write:
            return place is None or (place[0] == MEMORY_STOP and place[1] < CONSTANTS)
        return place is None and not self.optional


@dataclass
class Call:
    frame: int
    run: int
    arguments: list[int]
    code: int
    accesses: list[Access]
    results: list[int]

    @staticmethod
    def simple(frame, arguments, signals, accesses=()):
        words, results = [random.getrandbits(32) for _ in range(arguments)], [1, 0, *[SLOTS[1]] * signals]
        return Call(
            frame, random.randrange(RUNS), words, GLOBAL + random.getrandbits(24), [*accesses], results
        )

    @staticmethod
    def random(arguments, signals):
        core = random.randrange(CONFIG.cores)
        frame = random.choice([addresses.scratchpad(core), addresses.window(core) + 0x1000])
        call = Call.simple(frame + 16 * random.randrange(16), arguments, signals)
        for _ in range(random.choice([0, 1, 3, 6])):
            call.accesses += _burst()
        site = random.randint(1, 0xFFFE) if chance(0.1) else 0
        slots = [random.choice(FAR_SLOTS if chance(0.15) else SLOTS) for _ in range(signals)]
        outcome = OUTCOME.pack(signals=random.getrandbits(signals), site=site)
        call.results = [outcome, random.getrandbits(32), *slots]
        return call


def _burst():
    if chance(0.15):
        place = random.choice([*NOWHERE, GLOBAL + CONSTANTS - LINE_BYTES])
        return [Access(place, write=chance(0.25), optional=chance(0.8))]
    section, writes, accesses = random.choice(SECTIONS), random.choice([0, 0.7, 1]), []
    longest = 24 if writes == 1 or home(section)[0] == MEMORY_STOP else 3
    for _ in range(random.randint(1, longest)):
        if chance(writes):
            accesses.append(Access(section + 4 * random.randrange(64), True, mask=random.randint(1, 15)))
        else:
            accesses.append(Access(section + LINE_BYTES * random.randrange(4), optional=chance(0.5)))
    return accesses


class Unit:
    """Keeps to ACCELERATOR, and checks each beat against `expected`, a memory that it changes in order."""

    def __init__(self, ports, expected, reached):
        self.call, self.rate, self.starts, self.was_reset = None, 1, 0, False
        self._ports, self._expected, self._reached = ports, expected, reached
        self._accesses, self._beats, self._arguments = deque(), deque(), []
        self._is_running = self._is_finished = self._is_offering = self._is_stuck = False
        self._result, self._clearing = 0, 0

    def expect(self, call):
        self.call, self._arguments, self.starts, self.was_reset = call, [], 0, False

    def drive(self):
        has_room = self._accesses and (
            self._accesses[0].write or len(self._beats) <= 8 * (LINES_IN_FLIGHT - 1)
        )
        self._is_offering |= bool(has_room and chance(self.rate))
        self._ports.offer(
            "unit.memory.access", packed(ACCESS, **vars(self._accesses[0])) if self._is_offering else None
        )
        self._ports["unit.idle"] = not self._is_running and not self._clearing
        self._ports["unit.finished"] = self._is_finished
        self._ports["unit.result"] = self._result

    def sample(self):
        ports = self._ports
        self._result = self._results[ports["unit.select"]] if self._is_finished else random.getrandbits(32)
        if ports["resets"]:
            self._is_running = self._is_finished = self._is_offering = self._is_stuck = False
            self._accesses, self._beats, self._clearing = deque(), deque(), random.choice([0, 40])
            self.was_reset = True
            return
        if ports["unit.argument.valid"]:
            argument = ports.read("unit.argument.payload", ARGUMENT)
            assert ports["unit.idle"] and argument.index == len(self._arguments)
            self._arguments.append(argument.word)
        if ports["unit.memory.beat.valid"]:
            beat, data = ports.read("unit.memory.beat.payload", BEAT), self._beats.popleft()
            assert (None if beat.refused else beat.data) == data
            self._reached["refused beat"] += beat.refused
        if self._is_offering and ports["unit.memory.access.ready"]:
            self._is_offering = False
            self._perform(self._accesses.popleft())
        if self._is_running and not self._accesses and not self._beats:
            self._is_running, self._is_finished, self._results = False, True, self.call.results
        if ports["unit.start"]:
            assert ports["unit.idle"] and self._arguments == self.call.arguments
            self._is_running, self._is_finished, self._accesses = True, False, deque(self.call.accesses)
            self.starts += 1
        self._clearing = max(0, self._clearing - 1)

    def _perform(self, access):
        """Nothing happens from a bad access on, and no read from there on is answered."""
        self._is_stuck |= access.is_bad
        if access.write:
            if not self._is_stuck:
                self._expected.store(access.address, access.data, access.mask)
        elif self._is_stuck:
            self._beats += ["never"] * 8
        elif home(access.address) is None:
            self._beats += [None] * 8
        else:
            words = [self._expected[home(access.address + at)] for at in range(0, LINE_BYTES, 4)]
            self._beats += [low | high << 32 for low, high in zip(words[::2], words[1::2], strict=True)]
            self._reached["line of memory" if home(access.address)[0] == MEMORY_STOP else "line on chip"] += 1
