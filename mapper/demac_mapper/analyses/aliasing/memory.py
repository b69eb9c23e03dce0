"""Which pointers each location may ever hold. It only grows, and wakes the frames that have read it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from ...meta.nodes import Node
from ...meta.types import Pointer
from .locations import ANYWHERE, ELEMENTS, NULL, UNKNOWN, Block, Frame, Location, Path, meet

Source = tuple[Path, Node | None, Frame]


class Memory:
    """What has escaped may be read, written and kept by code that cannot be seen. `UNKNOWN` is any of it.

    A number that is stored counts as an unknown pointer, and a pointer that is read as a number escapes. That
    covers unions, and copies that go byte by byte.
    """

    def __init__(self, root: Frame) -> None:
        self.reader = root
        self.pending: dict[Frame, None] = {root: None}
        self.escaped_functions: list[Block] = []
        self.numbers: dict[Block, set[Source]] = defaultdict(set)
        """The expressions that numbers are set to. None is any other change."""
        self.sizes: dict[Block, set[Source]] = defaultdict(set)
        """The same for the sizes of vectors."""
        self._cells: dict[Block, dict[Path, set[Location]]] = defaultdict(dict)
        self._escaped: dict[Block, set[Path]] = defaultdict(set)
        self._moved: dict[Block, set[Path]] = defaultdict(set)
        self._readers: dict[Block, dict[Frame, None]] = defaultdict(dict)

    def load(self, locations: Iterable[Location]) -> set[Location]:
        found: set[Location] = set()
        for location in locations:
            block = location.block
            for path, targets in self._read(block).items():
                if meet(path, location.path):
                    found |= targets
            if block.is_plain or self.has_escaped(location):
                found.add(UNKNOWN)
            is_local = block.frame is not None and isinstance(block.type, Pointer)
            if not is_local and block.kind != "hidden":
                found.add(NULL)  # it may have been filled with zeros
        return found

    def store(self, locations: Iterable[Location], targets: set[Location]) -> None:
        for location in locations if targets else ():
            block = location.block
            if block is NULL.block:
                continue
            if block.is_plain or self.has_escaped(location):
                self.escape(targets)
            if block.is_plain or block is UNKNOWN.block:
                continue
            cell = self._cells[block].setdefault(location.path, set())
            if not targets <= cell:
                cell |= targets
                self._wake(block)

    def load_number(self, locations: Iterable[Location]) -> None:
        for location in locations:
            if not location.block.is_plain:
                for path, targets in list(self._read(location.block).items()):
                    if meet(path, location.path):
                        self.escape(targets)

    def store_number(self, locations: set[Location], source: Node | None = None) -> None:
        self.store(locations, {UNKNOWN})
        self.define(locations, source)

    def define(self, locations: set[Location], source: Node | None = None) -> None:
        for location in locations:
            self.numbers[location.block].add((location.path, source, self.reader))

    def resize(self, vectors: set[Location], size: Node | None = None) -> None:
        for location in vectors:
            self.sizes[location.block].add((location.path, size, self.reader))

    def copy(self, targets: set[Location], sources: set[Location]) -> None:
        """Member by member. A pointer to elements that were moved sees what their new owner stores."""
        self._copy(targets, sources)
        self._copy({each for each in sources if self._is_under(self._moved, each)}, targets)

    def _copy(self, targets: set[Location], sources: set[Location]) -> None:
        for source in sources if targets else ():
            depth = len(source.path)
            if source.block.is_plain or self.has_escaped(source, deep=True):
                self.store({each.at(ANYWHERE) for each in targets}, {UNKNOWN})
            for path, held in list(self._read(source.block).items()):
                if meet(path, source.path, deep=True):
                    is_part = path[:depth] == source.path and ANYWHERE not in source.path
                    parts = targets
                    for step in path[depth:] if is_part else (ANYWHERE,):
                        parts = {each.at(step) for each in parts}
                    self.store(parts, set(held))

    def escape(self, locations: Iterable[Location]) -> None:
        stack = list(locations)
        while stack:
            location = stack.pop()
            block, allocation = location.block, location.allocation
            if block in (UNKNOWN.block, NULL.block) or allocation in self._escaped[block]:
                continue
            self._escaped[block].add(allocation)
            self._wake(block)
            self.escaped_functions += [block] * (block.kind == "function")
            for path, targets in self._cells[block].items():
                stack += targets if meet(path, allocation, deep=True) else ()

    def move(self, locations: Iterable[Location]) -> None:
        """The vectors in these may hand their elements to others."""
        for block, path, _ in locations:
            if path not in self._moved[block]:
                self._moved[block].add(path)
                self._wake(block)

    def has_escaped(self, location: Location, *, deep: bool = False) -> bool:
        """With `deep`, it is enough that the elements of a vector in it have."""
        if location.block is UNKNOWN.block:
            return True
        paths = self._escaped.get(location.block, ())
        if deep or ANYWHERE in location.path:
            return any(meet(path, location.path, deep=True) for path in paths)
        return bool(paths) and self._is_under(self._escaped, location)

    def overlap(self, a: Location, b: Location) -> bool:
        if NULL.block in (a.block, b.block):
            return False
        if UNKNOWN.block in (a.block, b.block):
            return self.has_escaped(a) and self.has_escaped(b)
        if a.block is b.block and meet(a.path, b.path):
            return True
        if ELEMENTS not in a.path or ELEMENTS not in b.path:
            return False
        owners = [Location(each.block, each.allocation[:-1]) for each in (a, b)]
        return any(self._is_under(self._moved, each) for each in owners) or all(map(self.has_escaped, owners))

    @staticmethod
    def _is_under(marks: dict[Block, set[Path]], location: Location) -> bool:
        depth = location.path.count(ELEMENTS)
        paths = marks.get(location.block, ())
        return any(path.count(ELEMENTS) <= depth and meet(path, location.path, deep=True) for path in paths)

    def _read(self, block: Block) -> dict[Path, set[Location]]:
        self._readers[block][self.reader] = None
        return self._cells[block]

    def _wake(self, block: Block) -> None:
        self.pending.update(self._readers[block])
