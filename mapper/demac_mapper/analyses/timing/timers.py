"""A program's files with timers around some loops or functions, and with the modelled host's charges."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ...meta.nodes import Node
from ...meta.project import Project
from ...meta.texts import Splice, Text
from . import costs

RUNTIME = Path(__file__).parent / "fixed" / "timers.c"

# These must stand right before a loop, where a timer goes now.
_LOOP_PRAGMA = re.compile(
    rb"(#[ \t]*pragma[ \t]+)(?=(GCC\s+(unroll|ivdep|novector)|clang\s+loop|(no)?unroll)\b)"
)


def can_time(node: Node) -> bool:
    body = node.parts.get("body")
    if body is None or not (node if node.is_a("Loop") else body).editable or is_constexpr(node):
        return False
    if node.kind == "Function":
        return body.kind == "Block"
    # Nothing may jump past the start of a timer.
    if any(not node.contains(next(case.ancestors("Switch"), node.unit.module)) for case in node.walk("Case")):
        return False
    labels = {label.name for label in node.walk("Label")}
    jumps = (each for each in (node.function or node).walk("Goto") if labels and not node.contains(each))
    return not any(labels.intersection(re.findall(r"\w+", jump.text)) for jump in jumps)


def is_constexpr(node: Node) -> bool:
    function = node if node.kind == "Function" else node.function
    if function is None or function.file is None or function.body is None:
        return False
    return bool(
        re.search(r"\bconst(expr|eval)\b", function.file.between(function.start, function.body.start))
    )


def with_timers(project: Project, nodes: Sequence[Node], *, modelled: bool) -> dict[str, bytes]:
    """The timers' numbers start at 1. No line moves, and the project stays as it is."""
    wrapped: dict[Text, dict[tuple[int, int, str], str]] = defaultdict(dict)

    def wrap(node: Node, purpose: str, code: str) -> None:
        assert node.file is not None
        wrapped[node.file].setdefault((node.start, node.end, purpose), code)

    plain: dict[Text, list[tuple[tuple[int, int, int, str], str]]] = defaultdict(list)
    for number, node in enumerate(nodes, 1):
        if node.file is not None and not node.is_a("Loop", "Function"):  # braces would hide what it declares
            plain[node.file].append(((node.start, 1, -node.end, ""), f"demac_enter({number}); "))
            plain[node.file].append(((node.end, 0, 1, ""), f" demac_leave({number}, 0);"))
            wrapped.setdefault(node.file, {})
            continue
        wrap(node if node.is_a("Loop") else node.body, "timer", f"DEMAC_TIMER({number})")
        if node.is_a("Loop") and node.body.editable:
            wrap(node.body, "count", f"demac_timer_{number}.turns++;")
    for function in project.functions if modelled else ():
        if function.body is not None and function.body.kind == "Block" and not is_constexpr(function):
            for part in (part for node in function.walk() for part in costs.own_parts(node)):
                wrap(part, "work", f"demac_quarters += {round(4 * costs.of_part(part))};")
    files, header = project.files(), RUNTIME.with_suffix(".h").read_bytes()
    for file, spans in wrapped.items():
        # At one offset, what ends goes first, and then what is largest starts.
        marks = [((start, 1, -end, purpose), f"{{ {code} ") for (start, end, purpose), code in spans.items()]
        marks += [((end, 0, 0, ""), " }") for _, end, _ in spans]
        splices = [Splice(place[0], place[0], code.encode()) for place, code in sorted(marks + plain[file])]
        data = file.spliced(splices).data[file.line_start(0) :]
        files[str(file.path.relative_to(project.root))] = header + _LOOP_PRAGMA.sub(rb"\1demac ", data)
    return files
