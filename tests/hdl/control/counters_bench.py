"""The counters against exact totals, as runs change and the host reads."""

import random
from collections import Counter, deque

import cocotb

from demac_hdl.counters import TURNS
from demac_hdl.layouts import ACTIVITY
from demac_runtime.fpga import registers
from demac_runtime.fpga.records import NOTE, RUNS
from tests.hdl.harness import chance, packed
from tests.hdl.ports import Ports, require, soak

COUNTERS = {"counters": True, "plain_counters": False}
DELAY = 13
Kind = registers.Counter
NOTED = {"invoke": Kind.INVOKES, "firing": Kind.CODELETS, "steal": Kind.STEALS, "spill": Kind.SPILLS}


class Core:
    """As a real core does, it reports the end of a task a cycle after the next one has changed the run."""

    def __init__(self, dut, name):
        self.ports, self._finds_peak, self.reached = Ports(dut, name), COUNTERS[name], Counter()
        self._totals, self._history = Counter(), deque([Counter()] * DELAY, DELAY)
        self._run = self._counted = self._live = self._timed = self._held = self._unseen = 0
        self._is_idle, self._is_clear, self._asked = False, False, None

    def vary(self):
        names = (*NOTE.widths, "working", "stalled", "spilled", "freed")
        self._rates = {name: random.choice([0, 0.1, 0.5, 1]) for name in names}
        self._rates["change"] = random.choice([0, 0.01, 0.2])

    def drive(self):
        is_held, self._counted = self._held or not self._is_clear, self._run
        self._events = events = {name: not is_held and chance(rate) for name, rate in self._rates.items()}
        events["spilled"] &= not events["spill"]
        events["freed"] &= self._finds_peak and self._live > 0
        if events["change"]:
            self._run = random.choice([0, 5, RUNS - 1, random.randrange(RUNS)])
        elif self._held == 1:
            self._timed = random.getrandbits(RUNS) | random.getrandbits(RUNS)
        self._select = random.choice([0, self._run, random.randrange(RUNS)]), random.choice(list(Kind))
        notes = {name: events[name] for name in NOTE.widths}
        activity = packed(ACTIVITY, notes=notes, working=events["working"], stalled=events["stalled"])
        self.ports.set(activity=activity, spilled=events["spilled"], freed=events["freed"], run=self._run)
        self.ports.set(timed=self._timed, select=8 * self._select[0] + self._select[1])

    def sample(self):
        ports, events, totals, run = self.ports, self._events, self._totals, self._counted
        self._held = self._held + 1 if ports["hold"] else 0
        assert self._held <= (4 * TURNS if self._is_clear else RUNS * TURNS)
        self._unseen = 0 if ports["shown"] else self._unseen + 1
        assert self._unseen <= TURNS
        if ports["shown"] and self._asked:
            assert self._history[0][self._asked] <= ports["value"] <= totals[self._asked], self._asked
            self.reached[self._asked[1]] += ports["value"] > 0
        self._is_clear |= not self._held
        self._asked = self._is_clear and self._select

        totals.update((run, kind) for name, kind in NOTED.items() if events[name])
        totals[run, Kind.SPILLS] += events["spilled"]
        if events["working"] and self._timed >> run & 1 and not self._is_idle:
            totals[run, Kind.STALLED if events["stalled"] else Kind.BUSY] += 1
        self._is_idle = (self._is_idle or events["idle"]) and not events["wake"]
        self._live += events["frame"] - events["freed"]
        totals[0, Kind.PEAK_FRAMES] = max(totals[0, Kind.PEAK_FRAMES], self._live)
        self._history.append(Counter(totals))


@cocotb.test()
async def count_each_event_once_for_its_run_and_are_cleared_by_reset(dut):
    reached = Counter()
    for name in [*COUNTERS] * 2:
        core = Core(dut, name)
        await soak(dut, core, rounds=25, cycles=100)
        reached += core.reached
    require(reached, *Kind)
