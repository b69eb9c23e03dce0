"""The giver and the matchmaker, against their models."""

import random
from collections import Counter, deque

import cocotb

from demac_hdl.layouts import TASK
from demac_runtime.fpga.records import CONTROL_STOP, POOL_STOP, Op
from tests.hdl.harness import chance, packed
from tests.hdl.ports import Ports, Source, require
from tests.hdl.scheduler.surroundings import Network, run, start, under_every_pattern

CORES = 6
GIVERS = {**{core: f"traders.{core}" for core in range(CORES)}, POOL_STOP: "pool"}


class GiverModel:
    """Queues that may have nothing left when they are robbed, thieves, and a pool that may refuse."""

    def __init__(self, ports):
        self.ports, self.network, self.reached = ports, Network(ports, "port", {}, self._receive), Counter()
        self.thief, self.age, self.carried = None, 0, deque()
        self.full = self.is_robbing = self.robbed = self.at_pool = False

    def pace(self, offers, takes):
        self.thieves, self.network.rate = offers, takes

    def drive(self):
        ports = self.ports
        self.network.drive()
        self.full ^= chance(0.05)
        self.asking = random.choice([*range(16), CONTROL_STOP]) if chance(self.thieves) else None
        ports.offer("thief", self.asking)
        loot = random.getrandbits(TASK.size) if self.robbed and chance(0.8) else None
        ports["loot.valid"], ports["loot.payload"] = loot is not None, loot or random.getrandbits(TASK.size)
        if self.robbed:
            self.carried.append(loot)
        self.robbed = self.is_robbing and (self.rob_waited or chance(0.5))
        ports.set(full=self.full, robbed=self.robbed)

    def sample(self):
        ports, reply = self.ports, self.network.reply
        assert ports["rob"] == self.is_robbing
        assert ports["spilled"] == (reply is not None and not reply["error"])
        is_idle = not (self.is_robbing or self.robbed or self.carried)
        spills = is_idle and self.full and not self.at_pool
        assert ports["thief.ready"] == (is_idle and not spills)
        self.age += 1
        assert is_idle or self.age < 4 or ports["port.request.valid"], "no answer in four cycles"
        self.is_robbing, self.rob_waited = self.is_robbing and not self.robbed, True
        if spills or (is_idle and self.asking is not None):
            self.thief = POOL_STOP if spills else self.asking
            self.is_robbing, self.rob_waited, self.age = True, False, 0
        self.reached["a thief while the pool is busy"] += is_idle and self.full and self.at_pool
        self.at_pool &= reply is None
        self.network.sample()

    def _receive(self, request):
        loot, to_pool = self.carried.popleft(), self.thief == POOL_STOP
        assert (request.stop, request.sender["posted"]) == (self.thief, not to_pool)
        assert request.op == (Op.NOTHING if loot is None else Op.GIFT)
        assert loot in (None, packed(TASK, pointer=request.address, code=request.data, run=request.run))
        self.reached[Op(request.op), to_pool] += 1
        self.at_pool |= to_pool
        return {"error": loot is None} if to_pool else None


@cocotb.test()
async def the_giver_answers_each_thief_and_spills_one_task_at_a_time(dut):
    model = GiverModel(Ports(dut, "giver"))
    await under_every_pattern(dut, model, 400)
    require(model.reached, *((op, to_pool) for op in (Op.GIFT, Op.NOTHING) for to_pool in (0, 1)))
    require(model.reached, "a thief while the pool is busy")


class Market:
    """Slices whose needs change at random. A victim is busy until it has served its thief."""

    def __init__(self, ports):
        self.ports, self.host, self.deals = ports, Source(ports, "host"), Counter()
        self.hungry, self.low, self.offering, self.serving = set(), set(), set(), {}
        self.history, self.proposed, self.promised, self.reached = deque(maxlen=2), False, set(), Counter()
        self.changes, self.delay = 0, None

    def pace(self, offers, takes):
        self.changes, self.takes = offers / 2, takes

    def drive(self):
        if chance(self.changes):
            stop, state = random.choice(list(GIVERS)), random.choice(["hungry", "low", "offering", "busy"])
            for states, members in ((["hungry"], self.hungry), (["hungry", "low"], self.low)):
                (members.add if state in states and stop != POOL_STOP else members.discard)(stop)
            (self.offering.add if state == "offering" else self.offering.discard)(stop)
        if chance(self.changes / 20) and not self.host.items:
            self.host.items.append(random.choice(list(GIVERS)))
        self.host.drive()
        self.serving = {victim: (thief, left - 1) for victim, (thief, left) in self.serving.items() if left}
        self.served = {thief for thief, left in self.serving.values() if not left}
        self.ready = {stop for stop in GIVERS if stop not in self.serving and chance(self.takes)}
        for stop, path in GIVERS.items():
            self.ports[f"{path}.offering"] = stop in self.offering
            self.ports[f"{path}.thief.ready"] = stop in self.ready
            for name in ("hungry", "low", "served") * (stop != POOL_STOP):
                self.ports[f"{path}.{name}"] = stop in getattr(self, name)

    def sample(self):
        victims = [stop for stop, path in GIVERS.items() if self.ports[f"{path}.thief.valid"]]
        assert len(victims) + self.proposed <= 1
        if self.history and not self.proposed:
            hungry, _, offering, host, _ = self.history[-1]
            assert victims or not (host is not None or (hungry and offering - {POOL_STOP})), "a missed match"
        thief = self._judge(victims[0]) if victims else None
        is_deal = bool(victims) and victims[0] in self.ready
        assert self.ports["host.ready"] == (is_deal and thief == CONTROL_STOP)

        waiting = (self.hungry - self.promised, self.low - self.promised)
        self.history.append((*waiting, set(self.offering), self.host.item, POOL_STOP in self.ready))
        self.proposed, self.promised = bool(victims), self.promised - self.served
        if is_deal:
            self.serving[victims[0]] = thief, self.delay or random.randint(1, 12)
            self.promised |= {thief} - {CONTROL_STOP}
            self.deals.update([("thief", thief), ("victim", victims[0])])
        self.reached["withdrawn"] += bool(victims) and not is_deal
        self.host.sample()

    def _judge(self, victim):
        thief = self.ports[f"{GIVERS[victim]}.thief.payload"]
        hungry, low, offering, host, _ = self.history[-1]
        if host is not None:
            assert (thief, victim) == (CONTROL_STOP, host)
            self.reached["host"] += 1
        elif victim == POOL_STOP:
            assert thief in low and POOL_STOP in self.history[0][2]
            self.reached["only low"] += thief not in hungry
        else:
            assert thief in hungry and victim in offering
            self.reached["between slices"] += 1
        return thief


@cocotb.test()
async def the_matchmaker_names_only_waiting_thieves_to_victims_with_work(dut):
    market = Market(Ports(dut, "matchmaker"))
    await under_every_pattern(dut, market, 400)
    require(market.reached, "host", "only low", "between slices", "withdrawn")


@cocotb.test()
@cocotb.parametrize(victims=[(POOL_STOP,), (4,), (4, 5)], delay=[3, 4, 5, 8])
async def thieves_and_victims_take_turns(dut, victims, delay):
    market = Market(Ports(dut, "matchmaker"))
    bench = await start(dut, market)
    market.changes, market.delay = 0, delay
    market.hungry, market.low, market.offering = set(range(4)), set(range(4)), set(victims)
    await run(bench, 200)

    for role, stops in (("thief", range(4)), ("victim", victims)):
        shares = [market.deals[role, stop] for stop in stops]
        assert min(shares) >= max(shares) - 2 > 0, f"{role}: {shares}"
