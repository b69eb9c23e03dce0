"""Random trees of procedures, as a program for modelled cores.

A tree's size is summed through its joins, so a task that is lost, run twice or run early shows.
"""

import random
from dataclasses import dataclass, field

from demac_runtime.fpga import addresses
from demac_runtime.fpga.records import END_FLAGS, Op
from tests.hdl.harness import chance
from tests.hdl.language import Frame, Slot

LAUNCH, START, JOIN, TALLY = 0x100, 0x200, 0x300, 0x400
ALLOCATE = "allocate"


@dataclass(eq=False)
class Node:
    """A procedure that invokes its children, and joins them at once or with a firing for each."""

    children: list["Node"]
    rearms: bool
    parent: Slot | None = None
    sink: list[int] = field(default_factory=list)
    returned: list[int] = field(default_factory=list)
    firings: int = 0

    @property
    def size(self):
        return 1 + sum(child.size for child in self.children)


def random_tree(depth):
    width = random.choice([1, 2, 3, 9]) if depth else 0
    return Node([random_tree(random.randrange(depth) if width < 9 else 0) for _ in range(width)], chance(0.3))


class Program:
    """`store` writes a word of a frame, and `roots` has each run's tree."""

    def __init__(self, store):
        self.roots, self.live, self._slots, self._store = {}, {}, {}, store

    def invokes(self, task):
        return task.code == LAUNCH or (task.code == START and self.live[task.pointer][1].children)

    def execute(self, task):
        """A task's steps: commands, and ALLOCATE, to which a frame's address is sent back."""
        if task.code == LAUNCH:
            yield from self._invoke(self.roots[task.run], task.run)
            yield Op.RETIRE, task.pointer, 0
        elif task.code == START:
            yield from self._start(task)
        else:
            yield from self._fire(task)

    def _invoke(self, node, run):
        cell = yield ALLOCATE
        assert cell not in self.live, "a frame was given out twice"
        self.live[cell] = Frame(cell, run), node
        yield Op.INVOKE, cell, addresses.GLOBAL | START

    def _start(self, task):
        frame, node = self.live[task.pointer]
        assert (frame.run, frame.slots) == (task.run, []), "a start task ran twice"
        if not node.children:
            del self.live[frame.address]
            yield from self._return(node)
            yield Op.FREE, frame.address + END_FLAGS.pack(fired=1), 0
            return
        shape = (TALLY, 1, 1) if node.rearms else (JOIN, len(node.children), 0)
        slot = self._slots[frame.address + 16] = Slot(frame, frame.address + 16, *shape)
        frame.slots.append(slot)
        frame.tasks += len(node.children) if node.rearms else 1  # every firing that is to come
        for address, word in slot.words().items():
            self._store(address, word)
        for child in node.children:
            child.parent, child.sink = slot, node.returned
            yield from self._invoke(child, task.run)
        yield from self._end(frame, gave_done=False)

    def _fire(self, task):
        slot = self._slots[task.pointer]
        frame, node = self.live[slot.frame.address]
        assert (task.code, task.run) == (slot.code, frame.run)
        assert not slot.busy, "a codelet overlapped itself, or fired again"
        slot.busy, node.firings = True, node.firings + 1
        assert len(node.returned) >= (node.firings if node.rearms else len(node.children)), "it fired early"
        last = not node.rearms or node.firings == len(node.children)
        if last:
            yield from self._return(node)
        if node.rearms:
            slot.busy = False
            yield Op.REARM, slot.address, 1
        yield from self._end(frame, gave_done=last)

    def _end(self, frame, *, gave_done):
        # The model lets go no later than the hardware does, which is when the last END is complete.
        if frame.end_task(gave_done):
            del self.live[frame.address]
        yield Op.END, frame.address + END_FLAGS.pack(fired=1, gave_done=gave_done), 0

    def _return(self, node):
        node.sink.append(1 + sum(node.returned))
        if node.parent:
            yield Op.SIGNAL, node.parent.address, 0
