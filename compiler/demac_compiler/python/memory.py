"""The memory of one function's arrays and lists.

Each place that allocates has a chain of blocks. When it is reached again it frees those that no variable
points into, and the function frees the rest as it returns. What has been put in a list is `pinned`, and
stays until then. Something small has its room in the frame or on the stack, where nothing outlives that.
"""

from __future__ import annotations

from collections.abc import Iterable, Sized
from dataclasses import dataclass

from .code import Block, Code
from .shapes import pointers
from .values import HERE, Pointer, Value

_LARGEST_ROOM = 256


@dataclass(frozen=True)
class _Room:
    """A variable with space for small things, and the C that uses it. It `suffices` if that always can."""

    name: str
    taking: str
    suffices: bool = False


@dataclass(frozen=True)
class _Place:
    """`kept` are the pointers that may lead into its earlier blocks."""

    hole: Block
    number: int
    kept: tuple[str, ...]
    taking: str
    room: _Room | None
    repeats: bool


class Memory:
    def __init__(self, code: Code, loops: Sized) -> None:
        """`loops` is the list of those around the code that is being written."""
        self._code, self._loops = code, loops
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

    def reach(self, key: object, live: Iterable[Value], taking: str = "", room: _Room | None = None) -> str:
        """Notes a place that adds to a chain, and gives the chain."""
        chain = self.chain(key)
        kept = tuple(dict.fromkeys(each.code for each in pointers(*live) if chain in each.owners))
        self._places[chain] = _Place(
            self._code.hole(), self._code.number, kept, taking, room, bool(self._loops)
        )
        return chain

    def array(self, key: object, live: Iterable[Value], c_type: str, count: str, size: int | None) -> Pointer:
        """Room for `count` elements, which take `size` bytes if that is a constant."""
        name, chain, room = self._code.declare("array", f"{c_type} *"), self.chain(key), None
        taking = f"{name} = codir_py_allocate(&{chain}, @, {count}, sizeof({c_type}), {HERE});"
        if size is None:
            room = self._room(taking, "64")
        elif size <= _LARGEST_ROOM:
            storage = self._code.declare("room", c_type, f"[{count if size else 1}]")
            room = _Room(storage, f"{name} = {storage};", suffices=True)
        return Pointer(name, c_type, True, frozenset({self.reach(key, live, taking, room)}))

    def list(self, key: object, live: Iterable[Value], item: str, capacity: str) -> Pointer:
        name, chain = self._code.declare("list", "codir_py_list *"), self.chain(key)
        taking = f"{name} = codir_py_new_list(&{chain}, @, {capacity}, sizeof({item}), {HERE});"
        room = self._room(taking, f"sizeof(codir_py_list) + (sizeof({item}) > 4 ? 128 : 64)")
        return Pointer(name, "codir_py_list", True, frozenset({self.reach(key, live, taking, room)}))

    def _room(self, taking: str, size: str) -> _Room:
        name = self._code.declare("room", "uint64_t", f"[(sizeof(codir_py_block) + {size}) / 8]")
        return _Room(name, taking.replace("@", f"{name}, sizeof {name}"))

    def finish(self, opening: Block, escaping: set[str]) -> tuple[str, ...]:
        """Writes the allocations, now that it is known which outlive the function. Gives the chains."""
        chains, code = [], self._code
        for chain, place in self._places.items():
            with code.into(place.hole):
                code.number = place.number
                room = None if place.kept or chain in self.pinned | escaping else place.room
                code.lasting.update([room.name] if room else ())
                if room and room.suffices:
                    code.emit(room.taking)
                    continue
                if place.repeats and chain not in self.pinned:
                    self.collect(chain, place.kept)
                code.emit(*filter(None, [room.taking if room else place.taking.replace("@", "NULL, 0")]))
            chains.append(chain)
            with code.into(opening):
                code.move(chain, "NULL")
        return tuple(chains)

    def collect(self, chain: str, kept: Iterable[str]) -> None:
        """Frees a chain's blocks, except those that these pointers lead into."""
        self._code.emit(*(f"codir_py_mark({chain}, {pointer});" for pointer in kept))
        self._code.emit(f"{chain} = codir_py_sweep({chain});")
