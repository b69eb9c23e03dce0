"""The sequencer under a core that shields, halts, drains and ends at random."""

import random
from collections import Counter

import cocotb

from demac_hdl.layouts import TASK
from demac_runtime.fpga.addresses import ABORT_VECTOR
from demac_runtime.fpga.records import RUNS
from tests.hdl.harness import chance
from tests.hdl.ports import Ports, Source, decode, require, shuffle_rates, soak


class Core:
    """A drained core has no instruction in flight, so it neither ends nor shields until it begins again."""

    def __init__(self, dut):
        self.ports = Ports(dut, "sequencer")
        self.tasks, self.reached = Source(self.ports, "next_task"), Counter()
        self._task, self._killed, self._killed_for = None, 0, 0
        self._shielded = self._halted = self._aborted = self._must_abort = False

    def vary(self):
        shuffle_rates(self.tasks)

    def drive(self):
        is_running = self._task is not None
        own = 1 << decode(TASK, self._task).run if is_running else 0
        if chance(0.15):
            self._killed = self._killed & own | random.getrandbits(RUNS) & random.getrandbits(RUNS)
        self._killed_for = self._killed_for + 1 if self._killed & own else 0
        self._halted |= is_running and not self._shielded and not self._must_abort and chance(0.02)
        self._drained, self._can_start = self._must_abort or chance(0.3), chance(0.7)
        acts = is_running and not self._halted and not self._drained
        self._ends = acts and chance(0.12)
        self._shield = random.randrange(2) if acts and not self._ends and chance(0.2) else None
        self.ports.offer("shield", self._shield)
        self.ports.set(killed=self._killed, can_start=self._can_start, ends=self._ends)
        self.ports.set(drained=self._drained, halted=self._halted)
        if not self.tasks.items:
            self.tasks.items.append(random.getrandbits(TASK.size))
        self.tasks.drive()

    def sample(self):
        ports, offered, aborts = self.ports, self.tasks.item, self._must_abort
        assert ports["running"] == (self._task is not None)
        assert self._task is None or (ports["task"], ports["shielded"]) == (self._task, self._shielded)
        is_due = self._killed_for > 1 and not self._shielded and (self._halted or not self._aborted)
        assert (ports["stopping"], ports["aborts"]) == (is_due or aborts, aborts)
        starts = offered is not None and (self._ends or (self._task is None and self._can_start))
        assert ports["begins"] == (starts or aborts)
        if starts or aborts:
            assert ports["entry"] == (ABORT_VECTOR if aborts else decode(TASK, offered).code)
        self.tasks.sample()
        assert starts == (offered is not None and self.tasks.item is None)

        cases = {
            "aborted twice": aborts and self._aborted,
            "shielded": self._killed_for > 1 and self._shielded,
        }
        cases |= {"ended while stopping": is_due and self._ends, "back to back": starts and self._ends}
        self.reached.update(name for name, holds in cases.items() if holds)
        self._must_abort = is_due and self._drained and not aborts
        self._shielded = self._shielded if self._shield is None else self._shield
        if self._ends or starts:
            self._task, self._killed_for = offered, 0
        if starts or aborts:
            self._shielded, self._halted, self._aborted = False, False, aborts


@cocotb.test()
async def starts_tasks_and_abandons_those_that_are_killed(dut):
    core = Core(dut)
    await soak(dut, core, rounds=40, cycles=100)
    require(core.reached, "aborted twice", "shielded", "ended while stopping", "back to back")
