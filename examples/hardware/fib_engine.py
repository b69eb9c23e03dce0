"""fib with no processor: a state machine that runs the tasks of a scheduler slice.

python examples/hardware/fib_engine.py 12
"""

import sys
from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator, SimulatorContext

from demac_hdl.config import Config
from demac_hdl.layouts import COMMAND, END_FLAGS, SLOT_STATE, TASK, pack
from demac_hdl.memory.scratchpad import Scratchpad
from demac_hdl.scheduler.slice import Slice
from demac_runtime.fpga.addresses import scratchpad
from demac_runtime.fpga.records import Op

# fib(31) has at most 63 frames live, and the queue has room for as many tasks, so nothing spills.
CONFIG, CELL = Config(cores=1, scratchpad=4096, queue=128), 32

# A frame: the slice's two words, where the result goes, the children's sum, and a slot of three words.
PARENT, SUM, SLOT = 8, 12, 16
# The slice never looks at a task's code. Here it is n for the start of fib(n), or else JOIN.
JOIN = 32


class FibEngine(wiring.Component):
    """Takes an `n`, and gives fib(n) as `result`."""

    n: In(stream.Signature(5))
    result: Out(stream.Signature(32))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.slice = scheduler = Slice(CONFIG)
        m.submodules.frames = frames = Scratchpad(CONFIG)
        wiring.connect(m, scheduler.scratchpad, frames.ports[1])
        m.d.comb += [scheduler.cell_size.eq(CELL), scheduler.cells_start.eq(CELL)]
        ram, next_task = frames.ports[0], scheduler.next_task

        task, parent, value, child = Signal(TASK), Signal(12), self.result.payload, Signal(12)
        n, children = Signal(5), Signal(2)
        frame = task.pointer & CONFIG.scratchpad - CELL  # a join's pointer is its slot

        def write(offset: Any, word: Any) -> None:
            m.d.comb += [ram.address.eq(offset), ram.write.eq(word), ram.mask.eq(0b1111)]

        def command(op: Op, offset: Any, data: Any = 0) -> Value:
            payload = pack(COMMAND, op=op, address=scratchpad(0) | offset, data=data)
            m.d.comb += [scheduler.command.valid.eq(1), scheduler.command.payload.eq(payload)]
            return scheduler.command.ready

        with m.FSM():
            with m.State("idle"):
                m.d.comb += self.n.ready.eq(1)
                m.d.sync += [n.eq(self.n.payload), children.eq(0), task.eq(0)]
                with m.If(self.n.valid):
                    m.next = "allocate"

            with m.State("take a task"):
                m.d.comb += next_task.ready.eq(1)
                m.d.comb += ram.address.eq(next_task.payload.pointer & -CELL | PARENT)
                m.d.sync += task.eq(next_task.payload)
                with m.If(next_task.valid):
                    m.next = "decide"
            with m.State("decide"):
                m.d.comb += ram.address.eq(frame | SUM)
                m.d.sync += [parent.eq(ram.read), value.eq(task.code), n.eq(task.code - 1), children.eq(1)]
                with m.If(task.code == JOIN):
                    m.next = "read the sum"
                with m.Elif(task.code < 2):
                    m.next = "return"
                with m.Else():
                    m.next = "open 0"

            words = {
                SUM: 0,
                SLOT: pack(SLOT_STATE, count=2, once=1),
                SLOT + 4: JOIN,
                SLOT + 8: scratchpad(0) | frame,
            }
            for step, (offset, word) in enumerate(words.items()):
                with m.State(f"open {step}"):
                    write(frame | offset, word)
                    m.next = f"open {step + 1}" if step + 1 < len(words) else "allocate"
            with m.State("allocate"):
                m.d.comb += scheduler.cell.ready.eq(1)
                m.d.sync += child.eq(scheduler.cell.payload)
                with m.If(scheduler.cell.valid):
                    write(scheduler.cell.payload | PARENT, frame)
                    m.next = "invoke"
            with m.State("invoke"), m.If(command(Op.INVOKE, child, n)):
                m.d.sync += [n.eq(n - 1), children.eq(0)]
                with m.If(children):
                    m.next = "allocate"
                with m.Elif(frame):
                    m.next = "end"
                with m.Else():
                    m.next = "take a task"
            with m.State("end"), m.If(command(Op.END, frame)):
                m.next = "take a task"

            with m.State("read the sum"):
                m.d.sync += value.eq(ram.read)
                m.next = "return"
            with m.State("return"):
                m.d.comb += ram.address.eq(parent | SUM)
                with m.If(parent):
                    m.next = "add"
                with m.Else():
                    m.next = "finish"
            with m.State("add"):
                write(parent | SUM, ram.read + value)
                m.next = "signal"
            with m.State("signal"), m.If(command(Op.SIGNAL, parent | SLOT)):
                m.next = "finish"
            with m.State("finish"), m.If(command(Op.END, frame | pack(END_FLAGS, gave_done=1))):
                with m.If(parent):
                    m.next = "take a task"
                with m.Else():
                    m.next = "answer"
            with m.State("answer"):
                m.d.comb += self.result.valid.eq(1)
                with m.If(self.result.ready):
                    m.next = "idle"
        return m


def simulate(numbers: list[int]) -> None:
    engine = FibEngine()

    async def bench(context: SimulatorContext) -> None:
        context.set(engine.result.ready, 1)
        for n in numbers:
            context.set(Cat(engine.n.valid, engine.n.payload), 1 | n << 1)
            await context.tick().until(engine.n.ready)
            context.set(engine.n.valid, 0)
            (result,) = await context.tick().sample(engine.result.payload).until(engine.result.valid)
            print(f"fib({n}) = {result}")

    simulator = Simulator(engine)
    simulator.add_clock(20e-9)
    simulator.add_testbench(bench)
    simulator.run()


if __name__ == "__main__":
    if not sys.argv[1:] or not all(word.isdecimal() and int(word) < JOIN for word in sys.argv[1:]):
        sys.exit(f"give one or more numbers from 0 to {JOIN - 1}")
    simulate([int(word) for word in sys.argv[1:]])
