"""Making a transform's edits: all or none, in place, and in the layout of the code around them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from demac_runtime.errors import RequestError, SourceError

from ...errors import RefusedError
from ...meta.nodes import Node
from ...meta.texts import dedented, indented
from ...plain.tree import Unsupported

T = TypeVar("T")

_LATER_LINE = re.compile(rb"(?<!\\)(?<!\\\r)\n\t*(?=[ \t]*[^ \t\r\n])")
_COMMENT_ABOVE = re.compile(rb"(//[^\n]*|/\*(?:(?!\*/).)*\*/[ \t\r]*)\n[ \t]*\Z", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(?!pragma\b)(\w+)", re.MULTILINE)


@dataclass(frozen=True, order=True)
class Change:
    """The bytes from `start` to `end` become `text`, whose later lines have all their indentation."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Rewrite:
    """Changes in a statement, and code around it, which may nest it `depth` levels deeper."""

    changes: tuple[Change, ...] = ()
    before: str = ""
    after: str = ""
    depth: int = 0


@contextmanager
def attempt(node: Node, *entities: str) -> Iterator[Node]:
    """A transaction on the current version of a node, which must be one of the `entities`."""
    if not isinstance(node, Node):
        raise RequestError(f"a transform takes a node, not {node!r}")
    node.project.commit()
    node = node.current()
    if not node.is_a(*entities):
        raise RefusedError(node.location, f"expected a {' or a '.join(entities)}, and this is a {node.kind}")
    require_editable(node)
    try:
        with node.project.transaction():
            yield node
    except Unsupported as refusal:
        raise RefusedError(node.location, f"it {refusal}") from None
    except SourceError as error:
        problem = str(error).partition("\n")[0].split(": ", 1)[-1]
        raise RefusedError(node.location, f"the result would not compile: {problem}") from None


def agreed(node: Node, plan: Callable[[Node], T]) -> T:
    """A template, or a function in a header, is one text for all its uses, which must have the same plan."""
    is_shared = node.is_template or (node.file is not None and node.file.path not in node.project.sources)
    instances = node.project.instances(node) if is_shared else [node]
    if not instances:
        raise RefusedError(
            node.location, "it is in a template that is never used, so its types are not known"
        )
    first, *others = map(plan, instances)
    if any(other != first for other in others):
        raise RefusedError(node.location, "its template or header is used in ways that need different code")
    return first


def whole_number(name: str, value: object, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not 1 <= value <= most:
        raise RequestError(f"`{name}` must be a whole number from 1 to {most}, not {value!r}")
    return value


def require_editable(node: Node) -> None:
    if node.is_library:
        raise RefusedError(node.location, f"`{node.name}` is in a system header")
    if not node.editable:
        what = f"`{node.name}`" if node.kind == "Name" else f"this {node.kind}"
        raise RefusedError(node.location, f"{what} is hidden in a macro")


def require_repeatable(statement: Node) -> None:
    """Refuses code that would not mean the same if its text stood twice."""
    if found := _DIRECTIVE.search(statement.text):
        raise RefusedError(statement.location, f"it has an `#{found[1]}` inside")
    for node in statement.walk("Label", "Variable", "Case"):
        if node.kind == "Label":
            raise RefusedError(node.location, f"it has the label `{node.name}`")
        if node.kind == "Case" and not any(map(statement.contains, node.ancestors("Switch"))):
            raise RefusedError(node.location, "a `switch` jumps into it")
        if node.kind == "Variable" and not node.is_automatic and not _is_constant(node):
            raise RefusedError(node.location, f"it declares the static variable `{node.name}`")


def _is_constant(variable: Node) -> bool:
    """C++ gives a static constant the value that it first meets."""
    varying = (each for each in variable.walk("Name", "Call", "This") if each.value is None)
    return variable.type.const and not any(varying)


def replacing(node: Node, text: str) -> Change:
    require_editable(node)
    return Change(node.start, node.end, text)


def lead_of(node: Node) -> int:
    """Where a statement starts, with its pragmas."""
    return node.file.pragmas_before(node.start)[0] if node.file and node.pragmas else node.start


def indent_of(node: Node) -> str:
    return node.file.indent_at(node.start) if node.file else ""


def one_level(node: Node) -> str:
    """The step of indentation in a node's function."""
    function = node.function or node
    outer = indent_of(function)
    inner = (indent_of(each).removeprefix(outer) for each in function.walk("Statement"))
    return next(filter(None, inner), "    ")


def render(node: Node, changes: Iterable[Change] = (), span: tuple[int, int] | None = None) -> str:
    """A node's text, or that of a span of its file, with those of the changes that lie in it."""
    assert node.file is not None
    position, end = span or (node.start, node.end)
    pieces = []
    for change in sorted(set(changes), key=lambda each: (each.start, each.start < each.end, -each.end)):
        if position <= change.start and change.end <= end:
            pieces += [node.file.between(position, change.start), change.text]
            position = change.end
    return "".join([*pieces, node.file.between(position, end)]).replace("\r\n", "\n")


def code_of(statement: Node, changes: Iterable[Change] = ()) -> str:
    """A statement with its pragmas, without its own indentation."""
    return dedented(render(statement, changes, (lead_of(statement), statement.end)), indent_of(statement))


def nested(code: str, level: str) -> str:
    return level + indented(code, level) if code else ""


def braced(head: str, code: str, level: str) -> str:
    return f"{head} {{\n{nested(code, level)}\n}}".lstrip()


def lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def apply(statement: Node, rewrite: Rewrite) -> None:
    """Edits in place, so that the statement and the nodes in it can still be followed. It does not commit."""
    assert statement.file is not None
    level, changes = one_level(statement), sorted(set(rewrite.changes))
    before, after, depth = rewrite.before, rewrite.after, rewrite.depth
    if before and statement.kind != "Declare" and _may_be_jumped_over(statement):
        before, after, depth = lines("{", nested(before, level)), lines(nested(after, level), "}"), depth + 1
    extra, lead = level * depth, lead_of(statement)
    if before:
        statement.instrument("before", before + "\n")
    if extra:
        starts = [found.end() for found in _LATER_LINE.finditer(statement.file.data, lead, statement.end)]
        free = [at for at in starts if not any(each.start < at <= each.end for each in changes)]
        deeper = [Change(each.start, each.end, indented(each.text, extra)) for each in changes]
        changes = [*(Change(at, at, extra) for at in (lead, *free)), *deeper]
    for change in changes:
        statement.project.splice(statement, change.start, change.end, change.text)
    if after:
        statement.instrument("after", after)


def put_before(function: Node, code: str) -> None:
    """Adds a declaration above a function, and above its pragmas and the comment that describes it."""
    file, indent = function.file, indent_of(function)
    assert file is not None
    start = lead_of(function)
    while file.starts_line(start) and (
        comment := _COMMENT_ABOVE.search(file.data, max(start - 4096, 0), start)
    ):
        if not file.starts_line(comment.start()):
            break
        start = comment.start()
    function.project.splice(function, start, start, f"{indented(code, indent)}\n\n{indent}")


def _may_be_jumped_over(statement: Node) -> bool:
    """A declaration cannot follow a label, and C++ lets no jump pass an initialiser."""
    parent, function = statement.parent, statement.function
    if parent is None or function is None or parent.is_a("Loop", "If"):
        return False
    is_in_switch = parent.parent is not None and parent.parent.kind == "Switch"
    return parent.is_a("Case", "Label") or is_in_switch or any(True for _ in function.walk("Goto"))
