"""Reaching into a block: its registers and memories, and wrong variants of its source."""

import inspect
import sys
from types import ModuleType

from amaranth import Cat, Const, Fragment, Mux, Signal, Value
from amaranth.hdl import MemoryInstance


class Inside:
    """An elaborated block. This is the only code that depends on how Amaranth represents one."""

    def __init__(self, fragment):
        self.fragment = fragment

    @classmethod
    def of(cls, block):
        return cls(Fragment.get(block, None))

    def __getitem__(self, name):
        """The signal of that name which this module drives."""
        driven = [signal for part in self.fragment.statements.values() for signal in part._lhs_signals()]
        (signal,) = (signal for signal in driven if signal.name == name)
        return signal

    def part(self, name):
        return Inside(self.fragment.find_subfragment(name))

    @property
    def states(self):
        return list(self.fragment.find_generated("fsm").encoding)

    def during(self, *states):
        """Whether the module's state machine is in one of these states."""
        machine = self.fragment.find_generated("fsm")
        return Cat(machine.state == machine.encoding[state] for state in states).any()

    def walk(self):
        yield self
        for fragment, *_ in self.fragment.subfragments:
            yield from Inside(fragment).walk()

    def registers(self):
        """Every flip-flop, here and in submodules."""
        parts = (each.fragment.statements.get("sync") for each in self.walk())
        return [signal for part in parts if part for signal in part._lhs_signals()]

    def memories(self):
        return [each for each in self.walk() if isinstance(each.fragment, MemoryInstance)]

    @property
    def depth(self):
        return self.fragment._data.depth

    def word(self, address):
        """What this memory holds at an address, which wraps."""
        memory, word = self.fragment, Signal(len(self.fragment._write_ports[0]._data))
        address = Cat(Value.cast(address), Const(0, 32))[: (self.depth - 1).bit_length()]
        memory.read_port(domain="comb", addr=address, data=word, en=Const(1), transparent_for=())
        return word

    def scramble_collisions(self, m, anything):
        """Makes a `no_rw_check` memory as bad as it may be: a word read as it is written is anything."""
        if not self.fragment._attrs.get("no_rw_check"):
            return
        for port in self.fragment._read_ports:
            writes = Cat(each._en.any() & (each._addr == port._addr) for each in self.fragment._write_ports)
            collided, stored, garbage = Signal(), Signal(len(port._data)), Signal(len(port._data))
            with m.If(port._en):
                m.d.sync += [collided.eq(writes.any()), garbage.eq(anything(len(garbage)))]
            m.d.comb += port._data.eq(Mux(collided, garbage, stored))
            port._data = stored


def variant(block, right, wrong):
    """A block's class, with one piece of its module's source replaced."""
    original = sys.modules[block.__module__]
    source = inspect.getsource(original)
    assert source.count(right) == 1, f"{original.__name__} must have `{right}` exactly once"
    module = ModuleType(original.__name__)
    module.__package__ = original.__package__
    exec(compile(source.replace(right, wrong), original.__file__, "exec"), vars(module))
    return getattr(module, block.__name__)
