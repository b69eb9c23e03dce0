"""What `instrument` means for a file's bytes: where code goes, its layout, and the braces it needs."""

from __future__ import annotations

import re
import textwrap
from dataclasses import dataclass

from demac_runtime.errors import RequestError, listing, suggest

from ..errors import RefusedError
from .nodes import Node
from .texts import Splice, Text, indented

POSITIONS = ("before", "after", "begin", "end", "replace")

_CLOSES, _OPENS, _REPLACES = range(3)
_LOOP = re.compile(r"\s*(for|while|do)\b")
_COMMENTED_HEADER = re.compile(rb"([^/#\"']*(?:\)|\belse|\bdo))[ \t]*//")
_REST_OF_LINE = re.compile(rb"[ \t]*(?://[^\r\n]*|/\*[^\r\n]*?\*/[ \t]*)?(?=\r|\n|\Z)")


@dataclass(frozen=True)
class Edit:
    """`rank` orders those at one offset, so that they nest as their nodes do. `owner` marks added braces."""

    file: Text
    splice: Splice
    rank: tuple[int, float]
    owner: Node | None = None


def edits_for(node: Node, position: str, code: str) -> list[Edit]:
    if position not in POSITIONS:
        raise RequestError(
            f"there is no position `{position}`; there are {listing(POSITIONS)}."
            + suggest(str(position), POSITIONS)
        )
    if not isinstance(code, str):
        raise RequestError(f"code is a string, not {code!r}")
    code = code.replace("\r\n", "\n")
    if not node.is_a("Expression"):
        code = textwrap.dedent(code).strip("\n").rstrip()
    if node.kind == "Module":
        return [_in_module(node, position, code)]
    if position in ("begin", "end"):
        return _inside(node, position, code)
    file = _file_of(node)
    if node.is_a("Expression", "Parameter") or _is_in_header_of_loop(node) or _is_declarator(node):
        start = node.end if position == "after" else node.start
        phase = {"before": _OPENS, "after": _CLOSES, "replace": _REPLACES}[position]
        return [_edit(node, start, node.start if position == "before" else node.end, code, phase)]
    indent = file.indent_at(node.start)
    is_directive = all(line.lstrip().startswith("#") for line in code.split("\n"))
    lead = file.pragmas_before(node.start)[0] if node.pragmas else node.start
    if position == "before":
        start = node.start if is_directive and node.is_a("Loop") else lead
        made = f"\n{code}\n" if _needs_lines(code) else f"{code} "
        made = f"{code}\n" if file.starts_line(start) else made
        edit = _edit(node, start, start, indented(made, indent) + indent * made.endswith("\n"), _OPENS)
    elif position == "after":
        rest = _REST_OF_LINE.match(file.data, node.end)
        end = rest.end() if rest and not _is_bare(node) and not _ends_parent(node) else node.end
        made = f"\n{code}" if rest or _needs_lines(code) else f" {code}"
        closed = "\n" * (_needs_lines(code) and not rest)
        edit = _edit(node, end, end, indented(made, indent) + closed, _CLOSES)
    else:
        start = node.start if _LOOP.match(code) or node.kind == "Function" else lead
        made = "\n" * (code.startswith("#") and not file.starts_line(start)) + code
        is_last = _REST_OF_LINE.match(file.data, node.end)
        made += "\n" * (_needs_lines(code.rpartition("\n")[2]) and not is_last)
        edit = _edit(node, start, node.end, indented(made, indent), _REPLACES)
    is_crowded = node.parent is not None and node.parent.kind == "Block" and not file.starts_line(lead)
    is_followed = not _REST_OF_LINE.match(file.data, node.end) and node.is_a("Loop", "If")
    if position == "before" and _needs_lines(code) and is_crowded and is_followed:
        # It now starts a line, and GCC would take the rest of that line for a misleading part of its body.
        return [edit, _edit(node, node.end, node.end, f"\n{indent}", _OPENS)]
    is_one = (is_directive and position == "before") or (position == "replace" and _is_block(code))
    return [edit, *(_braces(node) if _is_bare(node) and not is_one else ())]


def splice_for(node: Node, start: int, end: int, code: str) -> Edit:
    _file_of(node)
    return _edit(node, start, end, code, _REPLACES)


def _file_of(node: Node) -> Text:
    if node.file is None:
        raise RefusedError(node.location, f"`{node.name}` is in a system header")
    if not node.editable:
        raise RefusedError(node.location, f"this {node.kind} is only a part of what a macro expands to")
    return node.file


def _edit(node: Node, start: int, end: int, code: str, phase: int, deeper: float = 0) -> Edit:
    assert node.file is not None
    data = code.encode(errors="surrogateescape").replace(b"\n", node.file.newline)
    depth = sum(1 for _ in node.ancestors()) + deeper
    owner = node if deeper < 0 else None
    return Edit(node.file, Splice(start, end, data), (phase, -depth if phase == _CLOSES else depth), owner)


def _needs_lines(code: str) -> bool:
    return "\n" in code or "#" in code or "//" in code


def _is_block(code: str) -> bool:
    """Whether code is surely one statement in braces."""
    bare = re.sub(r"//[^\n]*|/\*.*?\*/|\"(\\.|[^\"\\])*\"|'(\\.|[^'\\])*'", "", code, flags=re.DOTALL).strip()
    depth = 0
    for place, character in enumerate(bare):
        depth += (character == "{") - (character == "}")
        if depth == 0:
            return place > 0 and place == len(bare) - 1
    return False


def _is_bare(node: Node) -> bool:
    """Whether a statement is the whole body of another, so that a second one beside it needs braces."""
    while node.parent is not None and node.parent.is_a("Case", "Label"):
        node = node.parent
    return node.parent is not None and node.parent.is_a("Loop", "If", "Switch", "Function")


def _ends_parent(node: Node) -> bool:
    return node.parent is not None and node.parent.kind != "Module" and node.parent.end == node.end


def _is_in_header_of_loop(node: Node) -> bool:
    return node.parent is not None and node.parent.is_a("Loop") and node is not node.parent.body


def _is_declarator(node: Node) -> bool:
    return node.parent is not None and node.parent.kind == "Declare"


def _braces(node: Node) -> list[Edit]:
    assert node.file is not None and node.parent is not None
    file = node.file
    lead = file.pragmas_before(node.start)[0] if node.pragmas else node.start
    outer, inner = file.indent_at(node.parent.start), file.indent_at(lead)
    if not file.starts_line(lead):
        opening, closing, start = "{ ", " }", lead
    else:
        start = len(file.data[:lead].rstrip())
        opening, closing = " {", f"\n{outer}}}"
        line = file.data[file.line_start(start) : start]
        if start > node.parent.start and (header := _COMMENTED_HEADER.match(line)):
            start = file.line_start(start) + header.end(1)
        elif start <= node.parent.start or _needs_lines(line.decode(errors="replace")):
            opening, start = f"{{\n{inner}", lead
    return [
        _edit(node, start, start, opening, _OPENS, -0.5),
        _edit(node, node.end, node.end, closing, _CLOSES, -0.5),
    ]


def braces_for(statement: Node) -> list[Edit]:
    _file_of(statement)
    return _braces(statement)


def _inside(node: Node, position: str, code: str) -> list[Edit]:
    body = node if node.kind == "Block" else node.parts.get("body")
    if body is None:
        raise RefusedError(node.location, f"this {node.kind} has no body, so it has no `{position}`")
    if body.kind != "Block":
        return edits_for(body, "before" if position == "begin" else "after", code)
    file = _file_of(body)
    if not body.text.startswith("{") or not body.text.endswith("}"):
        raise RefusedError(body.location, "the braces of this block come from a macro")
    outer = file.indent_at(body.end - 1 if file.starts_line(body.end - 1) else body.start)
    lines = [child.start for child in body.children if child.file is file and file.starts_line(child.start)]
    indent = file.indent_at(lines[0]) if lines else outer + "    "
    if position == "begin":
        rest = _REST_OF_LINE.match(file.data, body.start + 1)
        start = rest.end() if rest else body.start + 1
        made = f"\n{code}" + "\n" * (not rest) if rest or _needs_lines(code) else f" {code}"
        return [_edit(body, start, start, indented(made, indent), _CLOSES)]
    if file.starts_line(body.end - 1):
        start = file.line_start(body.end - 1)
        return [_edit(body, start, start, indent + indented(f"{code}\n", indent), _OPENS)]
    made = indented(f"\n{code}\n", indent) + outer if _needs_lines(code) else f"{code} "
    return [_edit(body, body.end - 1, body.end - 1, made, _OPENS)]


def _in_module(module: Node, position: str, code: str) -> Edit:
    assert module.file is not None
    first, size = module.file.line_start(0), len(module.file.data)
    if position in ("before", "begin"):
        return _edit(module, first, first, f"{code}\n", _OPENS)
    if position == "replace":
        return _edit(module, first, size, f"{code}\n", _REPLACES)
    return _edit(module, size, size, "\n" * (not module.file.data.endswith(b"\n")) + f"{code}\n", _CLOSES)
