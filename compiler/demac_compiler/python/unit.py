"""One translation: the forms of its functions, its tables and types, and what it has learnt so far.

A function is compiled once for each combination of argument shapes. What a recursive call returns and what
a list holds are known only later, so the whole program is translated again until nothing new is learnt.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from itertools import count, takewhile
from types import FunctionType

from demac_runtime.errors import SourceError

from .code import Line, declaration, render, stem_of, words
from .markers import Decorated
from .source import Definition, Observations, Refusal
from .values import NONE, Holder, Scalar, Tuple, Value

_MOST_FORMS, _MOST_PASSES = 64, 200


@dataclass(frozen=True)
class Request:
    """A form of a function. An entry needs one of its own if the host must work out its outputs.

    The arrays that are `unsized` are then those that the user did not give.
    """

    definition: Definition
    arguments: tuple[tuple[str, Value], ...]
    is_procedure: bool
    is_entry: bool = False
    unsized: tuple[str, ...] = ()


@dataclass(frozen=True)
class Summary:
    """What a caller must know. `result` is None while no path is known to return.

    It has `written` or `fetched` from some of its arguments, `pinned` some in lists, and `returned` views of
    some. If it `bequeaths`, its last parameter is a chain that takes the blocks which outlive it, and if it
    `links`, lists may point into them.
    """

    result: Value | None = None
    written: frozenset[str] = frozenset()
    fetched: frozenset[str] = frozenset()
    pinned: frozenset[str] = frozenset()
    returned: frozenset[str] = frozenset()
    bequeaths: bool = False
    links: bool = False


@dataclass(eq=False)
class Form:
    """A C function. A procedure has `clauses`, and more of them as the entry."""

    request: Request
    name: str
    summary: Summary
    head: str = ""
    lines: list[Line] = field(default_factory=list)
    clauses: list[str] = field(default_factory=list)
    entry_clauses: list[str] = field(default_factory=list)
    is_assumed: bool = False


class Unit:
    def __init__(self, write: Callable[[Unit, Form], None], guess: Callable[[Request], Summary]) -> None:
        self.seen, self._write, self._guess = Observations(), write, guess
        self._definitions: dict[object, Definition] = {}
        self._holders: dict[Hashable, Holder] = {}
        self._summaries: dict[Request, Summary] = {}
        self._globals: dict[Hashable, tuple[str, str]] = {}
        self._forms: dict[Request, Form] = {}
        self._finished: list[Form] = []
        self._has_learnt, self._numbers = False, count(1)

    def definition(self, subject: Decorated | FunctionType) -> Definition:
        if subject not in self._definitions:
            self._definitions[subject] = Definition(subject, self.seen)
        return self._definitions[subject]

    def holder(self, key: Hashable) -> Holder:
        return self._holders.setdefault(key, Holder(len(self._holders)))

    def table(self, c_type: str, items: list[str]) -> str:
        rows = ",\n".join(", ".join(items[first : first + 16]) for first in range(0, len(items), 16))
        return self._global("Table", f"static const {c_type} @[] = {{\n{rows or 0}\n}};")

    def struct(self, c_types: list[str]) -> str:
        """A type with the members `m0`, `m1` and so on."""
        members = (f"{declaration(each, f'm{index}')};" for index, each in enumerate(c_types or ["char"]))
        return self._global("Item", f"typedef struct {{ {' '.join(members)} }} @;")

    def _global(self, kind: str, text: str) -> str:
        name = f"{kind}_{len(self._globals) + 1}"
        return self._globals.setdefault(text, (name, text.replace("@", name, 1)))[0]

    def form(self, request: Request) -> Form:
        if form := self._forms.get(request):
            form.is_assumed |= not form.head
            return form
        definition = request.definition
        if sum(each.definition is definition for each in self._forms) >= _MOST_FORMS:
            raise Refusal(
                f"`{definition.name}` is called with over {_MOST_FORMS} kinds of arguments; annotate it"
            )
        assumed = self._summaries.get(request) or self._guess(request)
        name = f"Py_{stem_of(definition.name)}_{next(self._numbers)}"
        form = self._forms[request] = Form(request, name, assumed)
        try:
            self._write(self, form)
        except (SourceError, Refusal):  # a loop may go on, so nothing that counted on this form can stay
            self._forms = dict(takewhile(lambda pair: pair[1] is not form, self._forms.items()))
            raise
        self._summaries[request] = form.summary
        self._has_learnt |= form.is_assumed and form.summary != assumed
        self._finished.append(form)
        return form

    def translate(self, request: Request) -> tuple[str, str]:
        """The C for an entry, and the name of its procedure."""
        for _ in range(_MOST_PASSES):
            self._forms, self._finished, self._has_learnt = {}, [], False
            self._numbers = count(1)
            for holder in self._holders.values():
                holder.changed = False
            try:
                entry = self.form(request)
                if not request.is_entry and not _is_plain(entry.summary.result):
                    entry = self.form(replace(request, is_entry=True))
                if not self.is_learning:
                    return self._text(entry)
            except SourceError:
                if not self.is_learning:
                    raise
        raise Refusal("the types of this program never settle; annotate what its functions return")

    @property
    def is_learning(self) -> bool:
        return self._has_learnt or any(holder.changed for holder in self._holders.values())

    def _text(self, entry: Form) -> tuple[str, str]:
        by_name, reached, used = {form.name: form for form in self._finished}, [entry], {entry.name}
        for form in reached:
            if error := next((line.error for line in form.lines if line.error), None):
                raise error
            found = words(form.head, *form.clauses, *(line.text for line in form.lines)) - used
            used |= found
            reached += [by_name[name] for name in sorted(found & by_name.keys())]
        names = _names([form for form in reached if form.request.is_procedure])
        forms = [form for form in self._finished if form in reached]
        parts = ["#include <codir_python.h>\n"]
        parts += [text + "\n" for name, text in self._globals.values() if name in used]
        parts += [f"{form.head};\n" for form in forms if form.is_assumed]
        for form in forms:
            definition, opening = form.request.definition, [form.head]
            if form.request.is_procedure:
                clauses = [f'id{{"{names[form]}"}}', *form.clauses, *form.entry_clauses * (form is entry)]
                opening.insert(0, f"#pragma codir tp {' '.join(clauses)}")
            lines = [*(Line(text, definition.node.lineno) for text in (*opening, "{")), *form.lines]
            parts.append(render([*lines, Line("}", definition.node.end_lineno or 1)], definition.file))
        return "".join(parts), names[entry]


def _is_plain(result: Value | None) -> bool:
    """Whether users can be given a result in the way that a caller is."""
    items = result.items if isinstance(result, Tuple) else [result or NONE]
    return result == NONE or all(isinstance(item, Scalar) and not item.code for item in items)


def _names(procedures: list[Form]) -> dict[Form, str]:
    """The names that users see. A function's further forms are numbered."""
    names: dict[Form, str] = {}
    for form in procedures:
        stem = name = "".join(c if c.isascii() else "_" for c in form.request.definition.name)
        number = 1
        while name in names.values():
            number += 1
            name = f"{stem}_{number}"
        names[form] = name
    return names
