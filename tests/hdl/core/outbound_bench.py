"""Outbound against its ordering rules: an operation leaves in the very first cycle that they allow."""

import random
from collections import Counter
from types import SimpleNamespace

import cocotb

from demac_hdl.core.outbound import NOTICE, PLAN
from demac_hdl.layouts import COMMAND, POSTED_STORES, REPLY, REQUEST, SENDER
from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import CONTROL_STOP, MEMORY_STOP, POOL_STOP, Op
from tests.hdl.core import space
from tests.hdl.harness import chance, packed
from tests.hdl.ports import RATES, Ports, require, soak

# Each address, with the stop of its data and that of its slots.
PLACES = {
    space.OWN: (space.INDEX, space.INDEX),
    space.REMOTE: (space.OTHER, space.OTHER),
    space.ALIAS: (MEMORY_STOP, space.OTHER),
    space.SHARED + space.INDEX: (MEMORY_STOP, space.INDEX),
    addresses.HOST_SLOT: (CONTROL_STOP, CONTROL_STOP),
    0: (None, None),
}
KINDS = ("load", "store", "atomic", "schedule", "allocate", "fence", None)


def operation(kind, address):
    """What is noticed and held, and the `way` that it should take."""
    ends = kind == "schedule" and chance(0.3)
    stop = POOL_STOP if kind == "allocate" else PLACES[address][kind == "schedule"]
    if kind in ("fence", None):
        way = kind
    elif stop is None:
        way = "refused"
    elif stop == MEMORY_STOP and kind != "atomic":
        way = "post" if kind == "store" else "cached"
    else:
        way = "local" if kind == "schedule" and stop == space.INDEX else "send"
    notice = packed(NOTICE, address=address, ends=ends, **({kind: 1} if kind else {}))
    held = packed(
        COMMAND, address=address, data=random.getrandbits(32), op=random.choice(list(Op)), run=stop or 0
    )
    asks = kind in ("load", "atomic", "allocate")
    return SimpleNamespace(
        notice=notice, held=held, mask=random.randrange(16), way=way, stop=stop, ends=ends, asks=asks
    )


class Stage:
    def __init__(self, dut):
        self.ports, self.reached = Ports(dut, "outbound"), Counter()
        self._current, self._posted, self._waiting = operation(None, 0), 0, None
        self.ports["index"] = space.INDEX

    def vary(self):
        self.rates = {name: random.choice(RATES) for name in ("enable", "idle", "slice", "net", "answer")}
        self.rates["land"] = random.choice([0.03, 0.2, 0.9])
        self.weights = [random.choice([0.1, 1]) * (10 if kind == "store" else 1) for kind in KINDS]

    def drive(self):
        ports, current = self.ports, self._current
        enable, idle, slice_ready, ready = (
            chance(self.rates[name]) for name in ("enable", "idle", "slice", "net")
        )
        self._reply = None
        if self._posted and chance(self.rates["land"]):
            self._reply = {"to": packed(SENDER, posted=1)}
        elif self._waiting and chance(self.rates["answer"]):
            self._reply = {"low": random.getrandbits(32), "error": random.randrange(2)}
        ports.offer("port.reply", self._reply and packed(REPLY, **self._reply))

        holds = {
            "credit": current.way == "post" and self._posted == POSTED_STORES,
            "order": current.way in ("local", "send", "fence") and self._waiting,
            "stores": (current.way == "fence" or (current.ends and current.way != "refused"))
            and self._posted,
            "invokes": current.way == "send" and current.ends and not idle,
        }
        self.reached.update(name for name, is_held in holds.items() if is_held)
        self._offers = enable and not any(holds.values())
        self._blocked = any(holds.values()) or not {"local": slice_ready, "post": ready, "send": ready}.get(
            current.way, 1
        )
        self._advances, self._cancels = enable and not self._blocked, not enable and chance(0.05)
        kind = random.choices(KINDS, self.weights)[0]
        self._next = operation(
            kind, space.ALIAS if kind == "store" and chance(0.7) else random.choice(list(PLACES))
        )
        ports.offer("notice", self._next.notice if kind or chance(0.5) else None)
        ports.set(advance=self._advances, cancel=self._cancels, enable=enable, local_idle=idle)
        ports.set(operation=current.held, mask=current.mask)
        ports["command.ready"], ports["port.request.ready"] = slice_ready, ready

    def sample(self):
        ports, current, plan = self.ports, self._current, self.ports.read("plan", PLAN)
        ways = ("local", "post", "cached", "send", "fence", "refused")
        assert [way for way in ways if getattr(plan, way)] == [current.way] * bool(current.way)
        assert ports["blocked"] == self._blocked
        assert ports.offered("command") == (current.held if self._offers and current.way == "local" else None)
        request = None
        if self._offers and current.way in ("post", "send"):
            sender = packed(SENDER, posted=current.way == "post")
            request = current.held | packed(REQUEST, mask=current.mask, stop=current.stop, sender=sender)
        assert ports.offered("port.request") == request

        is_asking = bool(self._waiting and self._waiting.asks)
        is_answer = bool(self._reply) and "low" in self._reply
        assert ports["asking"] == is_asking
        answer = self._reply["low"] | self._reply["error"] << 32 if is_answer and is_asking else None
        assert ports.offered("answer") == answer
        self._posted -= bool(self._reply) and not is_answer
        self._waiting = None if is_answer else self._waiting
        if self._advances:
            self._posted += current.way == "post"
            self._waiting = current if current.way == "send" else self._waiting
            self._current = self._next
            self.reached[current.way] += 1
        elif self._cancels:
            self._current = operation(None, 0)


@cocotb.test()
async def sends_each_operation_as_soon_as_the_order_allows(dut):
    stage = Stage(dut)
    await soak(dut, stage, rounds=60, cycles=80)
    require(
        stage.reached, "credit", "order", "stores", "invokes", "local", "send", "cached", "fence", "refused"
    )
