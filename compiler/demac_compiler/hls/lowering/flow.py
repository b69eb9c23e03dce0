"""A function's blocks as a tree of loops, each of which is a graph without cycles."""

from __future__ import annotations

from dataclasses import dataclass, field

from demac_runtime.errors import Location

from ..llvm.model import Function, Instruction
from ..refusal import Refusal


@dataclass(eq=False)
class Region:
    """A loop, or the whole function. `parts` are its own blocks and the loops directly inside, in order."""

    header: str
    blocks: set[str]
    at: Location | None
    parent: Region | None = None
    parts: list[str | Region] = field(default_factory=list)


class Flow:
    """A block that only fails, or that cannot be reached, is `doomed`. No edge leads to it here."""

    def __init__(self, function: Function) -> None:
        self._blocks = blocks = function.blocks
        entry = next(iter(blocks))
        self.doomed = {name for name, block in blocks.items() if name != entry and _is_doomed(block)}
        self.successors = {
            name: [label for label in dict.fromkeys(block[-1].labels) if label not in self.doomed]
            for name, block in blocks.items()
        }
        order = self._ordered(entry)
        self._rank = {name: rank for rank, name in enumerate(order)}
        self._sources: dict[str, list[str]] = {name: [] for name in order}
        for name in order:
            for target in self.successors[name]:
                self._sources[target].append(name)

        self.top = Region(entry, set(order), None)
        self.region = dict.fromkeys(order, self.top)
        for name in order:
            latches = [source for source in self._sources[name] if self._rank[source] >= self._rank[name]]
            if latches:
                loop = self._loop(name, latches, entry)
                loop.parent = self.region[name]
                loop.parent.parts.append(loop)
                self.region.update(dict.fromkeys(loop.blocks, loop))
            self.region[name].parts.append(name)

    def exits(self, part: str | Region) -> list[tuple[str, str]]:
        """The edges that leave a block or a loop."""
        if isinstance(part, str):
            return [(part, target) for target in self.successors[part]]
        inside = sorted(part.blocks, key=self._rank.__getitem__)
        return [edge for name in inside for edge in self.exits(name) if edge[1] not in part.blocks]

    def twins(self, region: Region) -> dict[str, str]:
        """For some parts of a region, by their first blocks, an earlier part that runs just when they do."""
        names = [part if isinstance(part, str) else part.header for part in region.parts]
        index = {name: number for number, name in enumerate(names) if number}
        targets = [[index.get(target) for _, target in self.exits(part)] for part in region.parts]
        before, after = [1] + [-1] * (len(names) - 1), [0] * len(names)  # dominators, as sets of bits
        for number in range(len(names)):
            before[number] |= 1 << number
            for target in filter(None, targets[number]):
                before[target] &= before[number]
        for number in reversed(range(len(names))):
            common = -1 if targets[number] else 0
            for later in targets[number]:
                common &= after[later] if later else 0
            after[number] = common | 1 << number
        dominators = {number: (before[number] ^ 1 << number).bit_length() - 1 for number in index.values()}
        return {names[n]: names[earlier] for n, earlier in dominators.items() if after[earlier] >> n & 1}

    def _ordered(self, entry: str) -> list[str]:
        """Reverse postorder."""
        done: list[str] = []
        seen, stack = {entry}, [(entry, iter(reversed(self.successors[entry])))]
        while stack:
            target = next((each for each in stack[-1][1] if each not in seen), None)
            if target is None:
                done.append(stack.pop()[0])
            else:
                seen.add(target)
                stack.append((target, iter(reversed(self.successors[target]))))
        return done[::-1]

    def _loop(self, header: str, latches: list[str], entry: str) -> Region:
        branches = [self._blocks[latch][-1] for latch in latches]
        at = next(filter(None, [*(b.loop for b in branches), *(b.at for b in branches)]), None)
        inside, pending = {header}, list(latches)
        while pending:
            if (name := pending.pop()) not in inside:
                inside.add(name)
                pending += self._sources[name]
        if entry in inside:
            raise Refusal(at, "a jump into the middle of a loop")
        return Region(header, inside, at)


def _is_doomed(block: list[Instruction]) -> bool:
    return block[-1].opcode == "unreachable" and all(
        each.opcode == "phi" or (each.opcode == "call" and each is block[-2]) for each in block[:-1]
    )
