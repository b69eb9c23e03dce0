"""Control flow. Code is translated as Python would run it, with values that are C expressions.

A variable may change its type and its C variable at each assignment. Where paths meet, it gets new C
variables that hold whatever any path brings. A loop is translated again until its variables settle.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce

from demac_runtime.errors import SourceError

from .code import Block, Code, Line, bare, words
from .mixing import select
from .shapes import blank, cells, contents, is_none, join
from .source import Refusal
from .values import NONE, Clash, Maybe, Number, Scalar, Value

Variables = dict[str, Value]
_RESULT = "the result"


class Unreachable(Exception):
    """The code that was being written has ended: it returned, jumped or failed."""


@dataclass(frozen=True)
class Path:
    """The end of one way to a place. What belongs on that way alone goes into `hole`."""

    variables: Variables
    hole: Block
    number: int


@dataclass(frozen=True)
class Loop:
    """`varying` are the C variables that tell one turn from another."""

    varying: set[str]
    breaks: list[Path] = field(default_factory=list)
    continues: list[Path] = field(default_factory=list)


class Flow:
    def __init__(self, code: Code) -> None:
        self.code = code
        self.variables: Variables = {}
        self.loops: list[Loop] = []
        self._heads: dict[object, Variables] = {}

    def path(self) -> Path:
        return Path(dict(self.variables), self.code.hole(), self.code.number)

    def attempt(self, block: Block, variables: Variables, action: Callable[[], object]) -> list[Path]:
        """Writes code into a block. Gives the path that leaves it, if there is one.

        In a loop, a mistake counts only if it is still there once the variables have settled.
        """
        self.variables = dict(variables)
        with self.code.into(block), suppress(Unreachable):
            try:
                action()
                return [self.path()]
            except SourceError as error:
                if not self.loops:
                    raise
                block.append(Line(";", self.code.number, error=error))
        return []

    def meet(self, paths: list[Path]) -> None:
        if not paths:
            raise Unreachable
        self.variables = {}
        for name in dict.fromkeys(name for path in paths for name in path.variables):
            values = [path.variables.get(name) for path in paths]
            shape = reduce(_joined, values)
            assert shape is not None
            self.variables[name], targets = self.code.variables(shape, name)
            for path in paths if targets else ():
                self._carry(path, {name: (shape, targets)})

    def _carry(self, path: Path, places: dict[str, tuple[Value, list[str]]]) -> None:
        with self.code.into(path.hole):
            self.code.number = path.number
            self.code.assign(
                move
                for name, (shape, targets) in places.items()
                if targets
                for move in zip(cells(shape), targets, contents(shape, path.variables.get(name)), strict=True)
            )

    def choose(self, test: Scalar, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        """An `if`, or a conditional expression. A branch that a constant rules out is not translated."""
        if test.constant is not None:
            return then() if test.constant else otherwise()
        before, blocks = self.variables, (Block(), Block())
        paths = self.attempt(blocks[0], before, lambda: self._keep(then))
        paths += self.attempt(blocks[1], before, lambda: self._keep(otherwise))
        results = [path.variables[_RESULT] for path in paths]
        if all(block.is_empty() for block in blocks) and len(paths) == 2:
            same = all(path.variables == {**before, _RESULT: path.variables[_RESULT]} for path in paths)
            if same and all(isinstance(result, Number) for result in results):
                self.variables = before
                condition = test if len({*map(_kind, results)}) == 1 else self.code.atom(test)
                return select([(condition.code, results[0]), ("", results[1])])
        for path in paths:
            with self.code.into(path.hole):
                path.variables[_RESULT] = self.code.settled(path.variables[_RESULT])
        self.code.either(test.code, *blocks)
        self.meet(paths)
        if isinstance(result := self.variables.pop(_RESULT), Clash | Maybe):
            raise Refusal(f"this {getattr(result, 'why', 'is `None` on only one path')}")
        return result

    def _keep(self, action: Callable[[], Value]) -> None:
        result = action()
        self.variables[_RESULT] = result

    def when(self, test: Scalar, action: Callable[[], object]) -> None:
        def then() -> Value:
            action()
            return NONE

        self.choose(test, then, lambda: NONE)

    def jump(self, keyword: str) -> None:
        """`break` or `continue`."""
        (self.loops[-1].breaks if keyword == "break" else self.loops[-1].continues).append(self.path())
        self.code.emit(f"{keyword};")
        raise Unreachable

    def repeat(
        self,
        key: object,
        carried: Iterable[str],
        test: Callable[[], Scalar],
        turn: Callable[[], object],
        counter: str = "",
        otherwise: Callable[[], object] = lambda: None,
    ) -> None:
        """A loop that assigns the `carried` variables, and adds one to the C `counter` after each turn.

        A loop inside another starts from what it had found before under the same `key`.
        """
        entry, names = self.path(), list(carried)
        shapes = {name: blank(entry.variables[name]) for name in names if name in entry.variables}
        for name, earlier in self._heads.get(key, {}).items():
            shapes[name] = _joined(earlier, shapes.get(name)) or earlier
        while True:
            made = {name: self.code.variables(shape, name) for name, shape in shapes.items()}
            head = entry.variables | {name: value for name, (value, _) in made.items()}
            loop = Loop({counter, *(each for _, targets in made.values() for each in targets)})
            block, exits = self._turn(loop, head, test, turn, counter)
            wider = dict(shapes)
            for path in loop.continues:
                for name in names:
                    if (shape := _joined(wider.get(name), path.variables.get(name), widen=True)) is not None:
                        wider[name] = shape
            if wider == shapes:
                break
            shapes = wider
        if key is not None:
            self._heads[key] = shapes
        for path in (entry, *loop.continues):
            self._carry(path, {name: (shapes[name], targets) for name, (_, targets) in made.items()})
        self._close(loop, block, exits, counter, otherwise)

    def _turn(
        self,
        loop: Loop,
        head: Variables,
        test: Callable[[], Scalar],
        turn: Callable[[], object],
        counter: str,
    ) -> tuple[tuple[str, Block], list[Variables]]:
        """Gives the loop's own condition and its body, and the variables if the condition can end it."""
        block, condition, exits = Block(), [""], []

        def body() -> None:
            goes_on = test()
            if not goes_on.constant:
                exits.append(dict(self.variables))
                if block.is_empty() and counter:  # C may assume that a loop with a condition ends
                    condition[0] = bare(goes_on.code)
                else:
                    self.code.emit(f"if (!{goes_on.code}) {{", "break;", "}")
            if goes_on.constant is not None and not goes_on.constant:
                raise Unreachable
            turn()

        self.loops.append(loop)
        try:
            ends = self.attempt(block, head, body)
        finally:
            self.loops.pop()
        loop.continues.extend(ends)
        return (condition[0], block), exits

    def _close(
        self,
        loop: Loop,
        body: tuple[str, Block],
        exits: list[Variables],
        counter: str,
        otherwise: Callable[[], object],
    ) -> None:
        code = self.code
        broke = code.let("broke", "_Bool", "0") if loop.breaks and exits else ""
        for path in loop.breaks if broke else ():
            with code.into(path.hole):
                code.move(broke, "1")
        head, pragma = (
            f"for (; {body[0]}; {counter and counter + '++'})",
            "nounroll" * _is_better_rolled(body[1]),
        )
        with code.into(Block()) as whole, code.braces(head, pragma):
            code.block.append(body[1])
        if _wraps_indices(body[1], counter):  # the C compiler drops that from one copy, and can vectorise it
            code.either(f"{counter} >= 0", whole, whole)
        else:
            code.block.append(whole)
        paths = list(loop.breaks)
        if broke:
            with code.braces(f"if (!{broke})"):
                paths += self.attempt(code.block, exits[0], otherwise)
        elif exits:
            paths += self.attempt(code.block, exits[0], otherwise)
        self.meet(paths)


def _joined(a: Value | None, b: Value | None, *, widen: bool = False) -> Value | None:
    try:
        if a is not None and b is not None and is_none(a) != is_none(b):
            return join(None, b) if is_none(a) else join(a, None)
        return join(a, b, widen=widen)
    except Refusal as refusal:
        return Clash(str(refusal))


def _wraps_indices(body: Block, counter: str) -> bool:
    """Whether an innermost loop has to ask if its counter is a negative index."""
    texts = [line.text for line in body.lines()]
    is_innermost = not any(text.startswith("for (") or "codir_join" in text for text in texts)
    return is_innermost and any("codir_py_index(" in text and counter in words(text) for text in texts)


def _is_better_rolled(body: Block) -> bool:
    """Whether a loop forks or uses a list's items. Those are short, and unrolled they waste registers.

    One that waits is cut into codelets, and then it is no loop.
    """
    used = words(*(line.text for line in body.lines()))
    return not used.isdisjoint({"codir_join", "items"}) and "codir_wait" not in used


def _kind(value: Value) -> object:
    return value.type if isinstance(value, Scalar) else id(value)
