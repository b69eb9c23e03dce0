"""The memory of one function's arrays and lists.

Each place that allocates has a chain of blocks. When it is reached again it frees those that no variable
points into, and the function frees the rest as it returns. What has been put in a list is `pinned`, and
stays until then. Something small and of constant size needs no block at all.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from .code import Block, Code
from .shapes import pointers
from .values import HERE, Pointer, Value

_LARGEST_ROOM = 256


@dataclass(frozen=True)
class _Place:
    """`kept` are the pointers that may lead into its earlier blocks. `room` is C that does without one."""

    hole: Block
    number: int
    kept: tuple[str, ...]
    taking: str
    room: tuple[str, str] | None = None


class Memory:
    def __init__(self, code: Code) -> None:
        self._code = code
        self._chains: dict[object, str] = {}
        self._places: dict[str, _Place] = {}
        self.pinned: set[str] = set()

    def chain(self, key: object) -> str:
        if key not in self._chains:
            self._chains[key] = self._code.declare("blocks", "codir_py_block *")
        return self._chains[key]

    def owns(self, pointer: Pointer) -> bool:
        return self.has_any(pointer.owners)

    def has_any(self, owners: Iterable[str]) -> bool:
        return not self._places.keys().isdisjoint(owners)

    def pin(self, *values: Value) -> None:
        self.pinned.update(owner for pointer in pointers(*values) for owner in pointer.owners)

    def reach(self, key: object, live: Iterable[Value], taking: str = "", room: tuple | None = None) -> str:
        """Notes a place that adds to a chain, and gives the chain."""
        chain = self.chain(key)
        kept = tuple(dict.fromkeys(each.code for each in pointers(*live) if chain in each.owners))
        self._places[chain] = _Place(self._code.hole(), self._code.number, kept, taking, room)
        return chain

    def array(self, key: object, live: Iterable[Value], c_type: str, count: str, size: int | None) -> Pointer:
        """Room for `count` elements, which take `size` bytes if that is a constant."""
        name, chain, room = self._code.declare("array", f"{c_type} *"), self.chain(key), None
        if size is not None and size <= _LARGEST_ROOM:
            storage = self._code.declare("room", c_type, f"[{count if size else 1}]")
            room = storage, f"{name} = {storage};"
        taking = f"{name} = codir_py_allocate(&{chain}, {count}, sizeof({c_type}), {HERE});"
        return Pointer(name, c_type, True, frozenset({self.reach(key, live, taking, room)}))

    def list(self, key: object, live: Iterable[Value], item: str, capacity: str) -> Pointer:
        name, chain = self._code.declare("list", "codir_py_list *"), self.chain(key)
        taking = f"{name} = codir_py_new_list(&{chain}, {capacity}, sizeof({item}), {HERE});"
        return Pointer(name, "codir_py_list", True, frozenset({self.reach(key, live, taking)}))

    def finish(self, opening: Block, escaping: set[str]) -> tuple[str, ...]:
        """Writes the allocations, now that it is known which outlive the function. Gives the chains."""
        chains, code = [], self._code
        for chain, place in self._places.items():
            with code.into(place.hole):
                code.number = place.number
                if place.room and not place.kept and chain not in self.pinned | escaping:
                    code.lasting.add(place.room[0])
                    code.emit(place.room[1])
                    continue
                if chain not in self.pinned:
                    self.collect(chain, place.kept)
                code.emit(*filter(None, [place.taking]))
            chains.append(chain)
            with code.into(opening):
                code.move(chain, "NULL")
        return tuple(chains)

    def collect(self, chain: str, kept: Iterable[str]) -> None:
        """Frees a chain's blocks, except those that these pointers lead into."""
        self._code.emit(*(f"codir_py_mark({chain}, {pointer});" for pointer in kept))
        self._code.emit(f"{chain} = codir_py_sweep({chain});")
