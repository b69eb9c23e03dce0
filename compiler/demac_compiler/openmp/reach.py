"""What each of a program's functions does with OpenMP, itself or through those that it calls."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from ..frontend.syntax import Run
from ..frontend.tokens import Token
from ..libclang import Kind, call_of
from .constructs import WORKSHARING, Construct
from .units import Call, Function, Unit, words

SET_LOCK = "omp_set_lock"
_QUERIES = {f"omp_{name}" for name in ("in_parallel", "in_final", "get_level", "get_active_level")}
_QUERIES |= {"omp_set_num_threads", "omp_get_team_num", "omp_get_thread_limit"}
_QUERIES |= {"omp_get_thread_num", "omp_get_num_threads", "omp_get_team_size", "omp_get_ancestor_thread_num"}
_OPENING = ("parallel", "target", "teams")
_TASKING = ("task", "taskloop", "taskwait", "taskgroup")
_NEED_A_STACK = {"setjmp", "_setjmp", "sigsetjmp", "__builtin_setjmp", "cleanup", "__cleanup__"}


class Reach:
    """A function `opens` a parallel region, `spawns` or waits for tasks of the region that it is called in,
    `shares` work with that region's other threads, or `asks` which thread it is on.

    Only functions that do one of the first three get procedures, and those that need a stack never do.
    """

    def __init__(self, units: Sequence[Unit]) -> None:
        self.functions = [function for unit in units for function in unit.functions.values()]
        self._shared = {function.name: function for function in self.functions if function.is_shared}
        self._contextual = {f: set(_contextual(f)) for f in self.functions}
        able = [function for function in self.functions if not self.needs_a_stack(function)]
        self.opens = self._spread(able, lambda f: self._has(f, _OPENING, _can_wait), _can_wait)
        self.shares = self._spread(able, lambda f: self._has(f, WORKSHARING, _is_orphan), _is_orphan)
        self.spawns = self.shares | self._spread(able, self._spawns_itself, _is_orphan)
        self.asks: set[Function] = set()
        while more := {f for f in self.functions if f not in self.asks and self.is_asked(f, f.block)}:
            self.asks |= more

    def callee(self, caller: Function, name: str) -> Function | None:
        return caller.unit.functions.get(name) or self._shared.get(name)

    def named_by(self, function: Function) -> set[Function]:
        found = (self.callee(function, node.name) for node in function.references.values())
        return {each for each in found if each}

    @cached_property
    def pointed_to(self) -> dict[Function, Token]:
        """The functions whose addresses are taken, each with one place."""
        found = {}
        for unit in {function.unit for function in self.functions}:
            tables = [
                node for top in unit.view.declarations if top.kind == Kind.VAR_DECL for node in top.walk()
            ]
            inside = [node for function in unit.functions.values() for node in function.references.values()]
            for node in (node for node in (*tables, *inside) if node.kind == Kind.DECL_REF_EXPR):
                function = unit.functions.get(node.name) or self._shared.get(node.name)
                if function and node.target and node.target.kind == Kind.FUNCTION_DECL and not call_of(node):
                    found[function] = unit.view.token(node)
        return found

    @cached_property
    def chooses_threads(self) -> bool:
        return any(n.name == "omp_set_num_threads" for f in self.functions for n in f.references.values())

    @staticmethod
    def needs_a_stack(function: Function) -> bool:
        texts = [token.text for token in function.block]
        pairs = set(pairwise(texts))
        return function.is_variadic or ("goto", "*") in pairs or any((w, "(") in pairs for w in _NEED_A_STACK)

    def is_recursive(self, function: Function) -> bool:
        pending, seen = [function], set[Function]()
        while pending and function not in seen:
            more = self.named_by(pending.pop()) - seen
            seen |= more
            pending += more
        return function in seen

    def is_asked(self, function: Function, tokens: Run) -> bool:
        """Whether running these tokens can tell one thread from another."""
        for token in words(tokens):
            node = function.references.get(token)
            if token in self._contextual[function] or (node and node.name in _QUERIES):
                return True
            if node and node.kind == Kind.CALL_EXPR and not self.asks.isdisjoint(self.pointed_to):
                return True
            if node and self.callee(function, node.name) in self.asks:
                return True
        return False

    def is_contextual(self, function: Function, construct: Construct) -> bool:
        return construct.token in self._contextual[function]

    def needs_a_team(self, function: Function, parallel: Construct) -> bool:
        return only_child(function, parallel) is None or self.is_asked(function, parallel.body.tokens)

    def waits(self, caller: Function, call: Call, *, is_inside: bool) -> Function | None:
        """The callee, if the call is of its procedure. `is_inside` says that the caller is in a region."""
        callee = self.callee(caller, call.token.text)
        return callee if callee in self.opens or (is_inside and callee in self.spawns) else None

    def _spawns_itself(self, function: Function) -> bool:
        locks = any(node.name == SET_LOCK for node in function.references.values()) and any(
            call.token.text == SET_LOCK and _is_orphan(call.construct) for call in function.calls.values()
        )
        awaits = any(awaits_first(function, c) and _is_orphan(c.outer) for c in function.all_constructs)
        return locks or awaits or self._has(function, _TASKING, _is_orphan)

    @staticmethod
    def _has(function: Function, kinds: Sequence[str], fits: Callable[[Construct | None], bool]) -> bool:
        return any(c.kind in kinds and fits(c.outer) for c in function.all_constructs)

    def _spread(
        self,
        functions: Sequence[Function],
        is_seed: Callable[[Function], bool],
        carries: Callable[[Construct | None], bool],
    ) -> set[Function]:
        """The seeds, and their callers from places that `carries` accepts."""

        def calls_one(function: Function) -> bool:
            return not found.isdisjoint(self.named_by(function)) and any(
                carries(call.construct) and self.callee(function, call.token.text) in found
                for call in function.calls.values()
            )

        found = set(filter(is_seed, functions))
        while more := {function for function in functions if function not in found and calls_one(function)}:
            found |= more
        return found


def only_child(function: Function, parallel: Construct) -> Construct | None:
    """The loop, `single` or `master` that is all of a region, which then needs no threads of its own."""
    child = parallel.inner or function.constructs.get(parallel.body.unbraced())
    kinds = ("for",) if parallel.named("reduction") else ("for", "single", "master")
    return child if child and child.kind in kinds and not _carries_values(function, parallel, child) else None


def _carries_values(function: Function, parallel: Construct, loop: Construct) -> bool:
    """Whether each thread keeps a value from one of its chunks to the next, which the schedule names."""
    kept = (function.variable(item.base[0]) for c in (parallel, loop) for item in c.items("firstprivate"))
    has_chunks = "static" in loop.words("schedule") and bool(loop.value("schedule"))
    return has_chunks and any(not variable.changes.isdisjoint(loop.body.tokens) for variable in kept)


def awaits_first(function: Function, construct: Construct) -> bool:
    """A `critical` cannot wait, so if something in it needs earlier tasks, they are awaited before it."""
    return construct.kind == "critical" and any(
        (inner.kind == "taskwait" or inner.named("depend")) and construct in inner.around()
        for inner in function.all_constructs
    )


def _contextual(function: Function) -> Iterable[Token]:
    """The directives that need real threads."""
    parallels = [construct for construct in function.all_constructs if construct.kind == "parallel"]
    children = {parallel: only_child(function, parallel) for parallel in parallels}
    yield from (parallel.token for parallel, child in children.items() if child is None)
    yield from (
        c.token for c in function.all_constructs if c.kind in WORKSHARING and c not in children.values()
    )


def _within(construct: Construct | None) -> Iterator[str]:
    return (each.kind for each in ((construct, *construct.around()) if construct else ()))


def _can_wait(construct: Construct | None) -> bool:
    return "critical" not in _within(construct)


def _is_orphan(construct: Construct | None) -> bool:
    return {"critical", *_OPENING}.isdisjoint(_within(construct))
