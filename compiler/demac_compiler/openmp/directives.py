"""Reads `#pragma omp`, and refuses by name whatever is not supported."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from demac_runtime.errors import listing, suggest

from ..frontend.syntax import Run
from ..frontend.tokens import Token, closer, spell, split

_DATA = ("private", "firstprivate")
_SIMD = ("private", "lastprivate", "reduction", "collapse", "safelen", "simdlen", "aligned", "if", "order")
_MOVES = ("if", "device", "depend", "nowait")
_TASK = (*_DATA, "shared", "default", "if", "final", "untied", "mergeable", "priority")
_ORDERS = ("seq_cst", "acq_rel", "acquire", "release", "relaxed")
CLAUSES: dict[str, Sequence[str]] = {
    "parallel": (*_DATA, "shared", "default", "reduction", "if", "num_threads", "proc_bind"),
    "for": (*_DATA, "lastprivate", "reduction", "schedule", "collapse", "nowait", "order"),
    "loop": ("private", "lastprivate", "reduction", "collapse", "order"),
    "simd": _SIMD,
    "sections": (*_DATA, "lastprivate", "reduction", "nowait"),
    "section": (),
    "single": (*_DATA, "nowait"),
    "master": (),
    "masked": (),
    "task": (*_TASK, "depend"),
    "taskloop": (*_TASK, "lastprivate", "reduction", "collapse", "grainsize", "num_tasks", "nogroup"),
    "taskgroup": (),
    "taskwait": ("depend",),
    "taskyield": (),
    "barrier": (),
    "flush": _ORDERS,
    "critical": ("hint",),
    "atomic": ("read", "write", "update", "capture", "hint", *_ORDERS),
    "target": (*_DATA, *_MOVES, "map", "defaultmap", "is_device_ptr"),
    "teams": (*_DATA, "shared", "default", "reduction", "num_teams", "thread_limit"),
    "distribute": (*_DATA, "lastprivate", "collapse", "dist_schedule"),
    "target data": ("if", "device", "map", "use_device_ptr"),
    "target enter data": (*_MOVES, "map"),
    "target exit data": (*_MOVES, "map"),
    "target update": (*_MOVES, "to", "from"),
    "declare target": ("to", "link", "enter"),
    "end declare target": (),
    "declare simd": ("simdlen", "linear", "aligned", "uniform", "inbranch", "notinbranch"),
}
_COMBINES = {
    "target": ("teams", "parallel", "simd"),
    "teams": ("distribute", "loop"),
    "distribute": ("parallel", "simd"),
    "parallel": ("for", "loop", "sections", "master", "masked"),
    "master": ("taskloop",),
    "masked": ("taskloop",),
    "for": ("simd",),
    "taskloop": ("simd",),
}
TRANSFERS = ("target enter data", "target exit data", "target update")
DECLARATIONS = ("declare target", "end declare target", "declare simd")
_STANDALONE = ("taskwait", "taskyield", "barrier", "flush", *TRANSFERS, *DECLARATIONS)
_TAKE_A_LIST = ("critical", "flush", "declare target")

_BARE = {"untied", "mergeable", "nowait", "nogroup", "inbranch", "notinbranch", *CLAUSES["atomic"]} - {"hint"}
_NAMES = (*_DATA, "shared", "lastprivate", "is_device_ptr", "use_device_ptr")
_OBJECTS = ("reduction", "depend", "map", "to", "from")
_HINTS = ("device", "num_teams", "thread_limit", "safelen", "simdlen")
_VALUES = ("if", "final", "num_threads", "priority", "grainsize", "num_tasks", "collapse", *_HINTS)
_SCHEDULES = ("schedule", "dist_schedule")
_WORDS = {
    "reduction": ("+", "-", "*", "&", "|", "^", "&&", "||", "min", "max"),
    "depend": ("in", "out", "inout", "mutexinoutset"),
    "map": ("to", "from", "tofrom", "alloc", "release", "delete", "always", "close"),
    "schedule": ("static", "dynamic", "guided", "auto", "runtime", "monotonic", "nonmonotonic", "simd"),
    "dist_schedule": ("static",),
    "default": ("shared", "none", "private", "firstprivate"),
    "defaultmap": ("tofrom", "scalar"),
    "proc_bind": ("master", "primary", "close", "spread"),
    "order": ("concurrent", "reproducible", "unconstrained"),
    "if": ("parallel", "task", "taskloop", "simd", "target", "data", "enter", "exit", "update"),
}


@dataclass(frozen=True)
class Item:
    """An lvalue in a list. Each of its last `subscripts` is an index, or a first and a length."""

    base: Run
    subscripts: tuple[tuple[Run, ...], ...] = ()

    @property
    def is_section(self) -> bool:
        return any(len(subscript) == 2 for subscript in self.subscripts)


@dataclass(frozen=True)
class Clause:
    """`words` are its modifiers and keywords, and `value` is its expression."""

    token: Token
    words: tuple[str, ...] = ()
    items: tuple[Item, ...] = ()
    value: Run = ()

    @property
    def name(self) -> str:
        return self.token.text


@dataclass(frozen=True)
class Directive:
    """`names` has more than one entry if it is combined. `label` is the name of a `critical`."""

    token: Token
    names: tuple[str, ...]
    clauses: tuple[Clause, ...]
    label: str = ""

    @property
    def title(self) -> str:
        return " ".join(self.names)

    @property
    def governs(self) -> bool:
        return self.title not in _STANDALONE

    def probe(self, *, is_inside: bool) -> Iterator[Token]:
        """C to stand in its place, so that clang checks the clauses and resolves their names."""
        at = self.token.beside
        if not is_inside:
            return
        yield at("if (")
        for clause in self.clauses:
            for item in map(_as_expression, clause.items):
                yield from (item[0].beside("(void)sizeof("), *item, item[-1].beside("),"))
            if value := clause.value:
                yield from (value[0].beside("(void)!("), *value, value[-1].beside("),"))
        yield at("0) {} else" if self.governs else "0) {} else {}")


def _as_expression(item: Item) -> list[Token]:
    tokens = list(item.base)
    for subscript in item.subscripts:
        tokens += map(tokens[-1].beside, "[0")
        for run in filter(None, subscript):
            tokens += [*map(run[0].beside, "+("), *run, run[-1].beside(")")]
        tokens.append(tokens[-1].beside("]"))
    return tokens


def is_openmp(token: Token) -> bool:
    return [part.text for part in token.parts[1:3]] == ["pragma", "omp"]


def parse(token: Token) -> Directive:
    rest = token.parts[3:]
    names = _names(token, rest)
    title, label = " ".join(names), ""
    rest = rest[len(title.split()) :]
    if title in _TAKE_A_LIST and rest and rest[0].text == "(":
        end = closer(rest, 0)
        label, rest = spell(rest[1:end]), rest[end + 1 :]
        if title == "critical" and not label.isidentifier():
            raise token.parts[4].error("the name of a `critical` is one word")
    known = list(dict.fromkeys(clause for name in names for clause in CLAUSES[name]))
    clauses: list[Clause] = []
    for name, run in _arguments(rest):
        if name.text not in known:
            raise name.error(
                f"the clause `{name.text}` is not supported on `omp {title}`, which takes "
                f"{listing(known) if known else 'none'}.{suggest(name.text, known)}"
            )
        if (run is None) != (name.text in _BARE) or (run is not None and not run):
            raise name.error(f"`{name.text}` {'takes no' if name.text in _BARE else 'needs an'} argument")
        if title not in DECLARATIONS:
            clauses.append(_clause(name, run or ()))
            if name.text == "if" and not set(clauses[-1].words) <= set(title.split()):
                raise name.error(f"`if({' '.join(clauses[-1].words)}: ...)` names no part of `omp {title}`")
            may_repeat = clauses[-1].items or name.text in ("if", "aligned")
            if not may_repeat and any(other.name == name.text for other in clauses[:-1]):
                raise name.error(f"the clause `{name.text}` is given twice")
    return Directive(token, names, tuple(clauses), label)


def _names(token: Token, rest: Run) -> tuple[str, ...]:
    words = [part.text for part in rest]
    first = next((" ".join(words[:n]) for n in (3, 2, 1) if " ".join(words[:n]) in CLAUSES), None)
    if not rest:
        raise token.parts[2].error("`#pragma omp` needs a directive")
    if first is None:
        name = " ".join(words[: 2 if words[0] in ("declare", "begin", "end", "cancellation") else 1])
        raise rest[0].error(f"the directive `omp {name}` is not supported.{suggest(name, CLAUSES)}")
    names = [first]
    for word in words[len(first.split()) :]:
        if word not in _COMBINES.get(names[-1], ()):
            break
        names.append(word)
    if names == ["loop"]:
        raise rest[0].error("the directive `omp loop` is supported only as `parallel loop` or `teams loop`")
    return tuple(names)


def _arguments(tokens: Run) -> Iterator[tuple[Token, Run | None]]:
    index = 0
    while index < len(tokens):
        name, index = tokens[index], index + 1
        if name.text == "{":
            raise name.error("a pragma takes its whole line, so move this `{` to the next line")
        if index < len(tokens) and tokens[index].text == "(" and name.text != ",":
            end = closer(tokens, index)
            yield name, tokens[index + 1 : end]
            index = end + 1
        elif name.text != ",":
            yield name, None


def _clause(token: Token, run: Run) -> Clause:
    name, parts = token.text, split(run, ":")
    if name in _SCHEDULES:
        kind, *chunk = split(parts[-1], ",") or [[]]
        if len(chunk) > 1 or not all((kind, *chunk)):
            raise token.error(f"`{name}` takes a kind, and perhaps a chunk size")
        return Clause(token, _words(token, [*parts[:-1], kind]), value=chunk[0] if chunk else ())
    if name in (*_NAMES, *_OBJECTS, *_VALUES):
        words = _words(token, parts[:-1])
        if name in ("reduction", "depend") and len(words) != 1:
            raise token.error(f"`{name}` begins with one of {listing(_WORDS[name])}, and a colon")
        if not parts[-1]:
            raise token.error(f"`{name}` needs something after its colon")
        if name in _VALUES:
            return Clause(token, words, value=parts[-1])
        return Clause(token, words, tuple(_item(token, item) for item in split(parts[-1], ",")))
    return Clause(token, _words(token, parts) if name in _WORDS else ())


def _words(clause: Token, runs: Sequence[Run]) -> tuple[str, ...]:
    known = _WORDS.get(clause.text, ())
    tokens = [token for run in runs for token in run if token.text != ","]
    for token in (token for token in tokens if token.text not in known):
        takes = f", which takes {listing(known)}.{suggest(token.text, known)}" if known else ""
        raise token.error(f"`{token.text}` is not supported in the clause `{clause.text}`{takes}")
    return tuple(token.text for token in tokens)


def _item(clause: Token, run: Run) -> Item:
    subscripts: list[tuple[Run, ...]] = []
    while len(run) > 1 and run[-1].text == "]" and clause.text in _OBJECTS:
        start = next(i for i, t in enumerate(run) if t.text == "[" and closer(run, i) == len(run) - 1)
        bounds = split(run[start + 1 : -1], ":")
        if len(bounds) not in (1, 2):
            raise run[start].error("an array section is `[first:length]`, and a stride is not supported")
        subscripts.insert(0, tuple(bounds))
        run = run[:start]
    must_be_name = clause.text in (*_NAMES, "reduction")
    if not run or (must_be_name and (len(run) > 1 or not run[0].is_name)):
        raise (run[0] if run else clause).error(f"expected a variable's name in `{clause.text}(...)`")
    return Item(run, tuple(subscripts))
