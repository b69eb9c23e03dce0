"""The network as a core sees it: slow, uneven, and shared with another writer."""

import random
from collections import Counter, deque
from functools import partial

from demac_hdl.layouts import REPLY, REQUEST
from demac_hdl.memory.cache import SNOOPED
from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import LINE_BYTES, MEMORY_STOP, Op
from tests.hdl.core import space
from tests.hdl.harness import chance, packed

DATA, CODE, CACHE = range(3)
_SHORTEST = 3


class Fabric:
    """Takes one request at a time from the three ports, and passes them on in order.

    Global memory acts on a request as it passes. Other stops do only as they answer. `on_request` hears of
    each request on the data port, and gives a function that is called with its reply, and may change it.
    """

    def __init__(self, ports, memory, code, on_request):
        self.rate, self.latency, self.noise, self.reached = 1, 0, 0, Counter()
        self._ports, self._memory, self._code, self._on_request = ports, memory, code, on_request
        self._wire, self._now, self._turn, self._wanting = deque(), 0, None, []
        self._lanes = {name: deque() for name in ("reads", "acknowledgements", "others")}

    def drive(self):
        ports = self._ports
        self._now += 1
        is_free = len(self._wire) < 3 and chance(self.rate)
        self._turn = random.choice(self._wanting or [DATA]) if is_free else None
        snooped = 0
        if chance(self.noise):
            snooped = self._foreign(random.choice([space.SHARED, space.ALIAS]) + random.randrange(1024))
        elif self._wire and chance(self.rate):
            snooped = self._wire.popleft()()
        ports.set(snooped=snooped, forget=chance(self.noise / 20))

        due = [lane for lane in self._lanes.values() if lane and lane[0][0] <= self._now]
        _, port, reply = random.choice(due).popleft() if due and chance(self.rate**0.2) else (0, None, None)
        for number in (DATA, CODE, CACHE):
            ports[f"ports.{number}.request.ready"] = number == self._turn
            ports.offer(f"ports.{number}.reply", packed(REPLY, **reply()) if number == port else None)

    def sample(self):
        self._wanting = [port for port in (DATA, CODE, CACHE) if self._ports[f"ports.{port}.request.valid"]]
        if self._turn in self._wanting:
            self._wanting.remove(self._turn)
            request = self._ports.read(f"ports.{self._turn}.request.payload", REQUEST)
            self.reached[Op(request.op)] += 1
            if self._turn == DATA:
                self._wire.append(partial(self._pass_data, request, self._on_request(request)))
            else:
                assert (request.op, request.stop) == (Op.CODE if self._turn == CODE else Op.LINE, MEMORY_STOP)
                self._wire.append(partial(self._pass_line, request))

    def is_fetching(self, port):
        return any(entry[1] == port for entry in self._lanes["reads"])

    def _reply(self, lane, port, *replies):
        due = self._now + _SHORTEST + random.randint(0, self.latency)
        self._lanes[lane].extend((due, port, reply) for reply in replies)

    def _pass_line(self, request):
        start = request.address & -LINE_BYTES
        places = range(start, start + LINE_BYTES, 4)
        if request.op == Op.CODE:
            words = [self._code.get(place - addresses.GLOBAL, 0) for place in places]
            self._reply("reads", CODE, *(partial(dict, low=word) for word in words))
            return 0
        words = [self._memory.load(place) for place in places]
        pairs = zip(words[::2], words[1::2], strict=True)
        self._reply("reads", CACHE, *(partial(dict, low=low, high=high) for low, high in pairs))
        return packed(SNOOPED, address=request.address, fills=1)

    def _pass_data(self, request, finish):
        if request.stop == MEMORY_STOP:
            reply = self._perform(request)
            self._reply("acknowledgements", DATA, lambda: finish(reply))
            return self._foreign(request.address) if request.op in (Op.ADD, Op.SWAP, Op.EXCHANGE) else 0
        if request.address == space.DOORBELL and request.op == Op.ADD:
            reply, lines = self._perform(request), self._memory.rung(request.data)[:: LINE_BYTES // 4]
            self._wire.extend(partial(self._foreign, line + random.randrange(LINE_BYTES)) for line in lines)
            self._wire.append(lambda: self._reply("others", DATA, lambda: finish(reply)) or 0)
            self.reached["doorbell"] += 1
        else:
            self._reply("others", DATA, lambda: finish(self._perform(request)))
        return 0

    def _perform(self, request):
        reply, memory = {"low": random.getrandbits(32), "to": request.sender}, self._memory
        if request.op < Op.LOAD:
            return reply
        offset = request.address % space.PAGE
        is_barred = request.stop == MEMORY_STOP and not LINE_BYTES <= offset < space.DATA_BYTES
        if is_barred or request.address & -space.PAGE not in memory.pages:
            reply["error"] = 1
        elif request.op == Op.STORE:
            memory.store(request.address, request.data, request.mask)
        elif request.op == Op.LOAD:
            reply["low"] = memory.load(request.address)
        else:
            reply["low"] = memory.atomic(request.op, request.address, request.data)
        return reply

    @staticmethod
    def _foreign(address):
        return packed(SNOOPED, address=address, writes=1)
