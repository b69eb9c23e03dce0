"""The rest of the machine, as the dispatcher or a socket sees it on the network."""

import random
from collections import Counter, defaultdict, deque

from demac_hdl.config import Config
from demac_hdl.layouts import LIMITS, REPLY, REQUEST
from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import LINE_BYTES, MEMORY_STOP, Op
from tests.hdl.harness import chance, packed
from tests.hdl.ports import RATES, Sink, byte_mask, decode

CONFIG = Config(cores=3, scratchpad=1024)
CONSTANTS, MEMORY_BYTES = 0x400, 0x10000
BOUNDS = packed(LIMITS, lines=MEMORY_BYTES // LINE_BYTES, constant_lines=CONSTANTS // LINE_BYTES)


def home(address):
    """The stop that holds a word, and its offset there, or None if there is no such memory."""
    offset, core = addresses.global_offset(address), addresses.owner(address)
    if address & addresses.WINDOWS and core >= CONFIG.cores:
        return None
    if offset is not None:
        return (MEMORY_STOP, offset) if offset < MEMORY_BYTES else None
    offset = address - addresses.scratchpad(core)
    return (core, offset) if 0 <= offset < CONFIG.scratchpad else None


class Words(dict):
    """Memory by `home`. A word that was never written is a hash of its place."""

    def __missing__(self, place):
        return hash(place) & 0xFFFF_FFFF

    def store(self, address, data, mask=15):
        self[home(address)] = self[home(address)] & ~byte_mask(mask) | data & byte_mask(mask)


class Stops:
    """Each stop serves its requests in order, at its own pace. Scheduling operations go to `on_command`.

    As on AXI, a line is read only as its beats leave, so a later store can overtake it. `most` has the
    largest numbers of requests that were outstanding: at a tile, and of stores and of reads at memory.
    """

    def __init__(self, ports, on_command):
        self.words, self.most, self.stored = Words(), Counter(), []
        self._ports, self._on_command = ports, on_command
        self._queues, self._outstanding = defaultdict(deque), Counter()
        self._replies, self._rates = defaultdict(deque), defaultdict(lambda: 1)
        self._sink, self._replying = Sink(ports, "port.request", self._take), 1

    @property
    def is_idle(self):
        return not any(self._outstanding.values())

    def vary(self):
        self._sink.rate, self._replying = random.choice(RATES), random.choice(RATES)
        self._rates = defaultdict(lambda: random.choice(RATES))

    def drive(self):
        self._sink.drive()
        lanes = [lane for lane, replies in self._replies.items() if replies]
        reply = None
        if lanes and chance(self._replying):
            lane = random.choice(lanes)
            make, is_last = self._replies[lane].popleft()
            self._outstanding[lane] -= is_last
            reply = make()
        self._ports.offer("port.reply", reply)

    def sample(self):
        for stop, queue in self._queues.items():
            if queue and chance(self._rates[stop]):
                self._serve(queue.popleft())
        self._sink.sample()

    def _lane(self, request):
        if request.stop != MEMORY_STOP:
            assert not request.sender["posted"], "only memory answers a posted request"
            return "tile", request.stop
        return ("stores" if request.op == Op.STORE else "reads"), request.stop

    def _take(self, word):
        request = decode(REQUEST, word)
        lane = self._lane(request)
        self._outstanding[lane] += 1
        self.most[lane[0]] = max(self.most[lane[0]], self._outstanding[lane])
        self._queues[request.stop].append(request)

    def _serve(self, request):
        replies, words, address = self._replies[self._lane(request)], self.words, request.address

        def reply(low=0, high=0):
            return packed(REPLY, low=low, high=high, to=request.sender)

        if request.op < Op.LOAD:
            self._on_command(request)
            replies.append((reply, True))
            return
        assert address % 4 == 0 and home(address) and home(address)[0] == request.stop, f"{request} is astray"
        if request.op == Op.STORE:
            assert request.stop != MEMORY_STOP or home(address)[1] >= CONSTANTS
            words.store(address, request.data, request.mask)
            self.stored.append(address)
            replies.append((reply, True))
        elif request.op == Op.LOAD:
            value = reply(words[home(address)], random.getrandbits(32))
            replies.append((lambda: value, True))
        else:
            assert (request.op, request.stop, address % LINE_BYTES) == (Op.LINE, MEMORY_STOP, 0)
            for at in range(address, address + LINE_BYTES, 8):
                beat = lambda at=at: reply(words[home(at)], words[home(at + 4)])  # noqa: E731
                replies.append((beat, at + 8 == address + LINE_BYTES))
