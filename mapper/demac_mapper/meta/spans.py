"""Where nodes are in their file, in spite of macros, and which of them can be edited."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass, field

from .nodes import Node

_OWN_START = ("Block", "Loop", "If", "Switch", "Case", "Label", "Return", "Declaration")
_OWN_START_TOO = ("Unary", "Cast", "Sizeof", "Braces", "New", "Delete", "Lambda", "OtherExpression")
_OWN_END = ("Block", "Do", "Index", "Call", "Member", "Braces", "Declare", "OtherExpression")
_SEMICOLON = ("Evaluate", "Return", "Break", "Continue", "Goto", "Do", "OtherStatement")


@dataclass
class Invocations:
    """A file's macro invocations, as their starts, and by start their ends and names."""

    starts: list[int] = field(default_factory=list)
    found: dict[int, tuple[int, str]] = field(default_factory=dict)
    ends: set[int] = field(default_factory=set)
    longest: int = 0

    def add(self, start: int, end: int, name: str) -> None:
        if start not in self.found:
            self.starts.insert(bisect_right(self.starts, start), start)
            self.found[start] = end, name
            self.ends.add(end)
            self.longest = max(self.longest, end - start)

    def around(self, offset: int) -> list[tuple[int, int]]:
        """Those that hold an offset strictly inside, from the innermost."""
        spans = []
        for position in range(bisect_right(self.starts, offset - 1) - 1, -1, -1):
            start = self.starts[position]
            if offset - start > self.longest:
                break
            if self.found[start][0] > offset:
                spans.append((start, self.found[start][0]))
        return spans


def settle(node: Node, invocations: Invocations) -> None:
    """Makes a node span its children, whole invocations, and its semicolon. Its children are settled."""
    assert node.file is not None
    own = [child for child in node.children if child.file is node.file]
    if node.start in invocations.found and (not own or node.end < node.start):
        node.end = invocations.found[node.start][0]
    node.start = min([node.start, *(child.start for child in own)])
    node.end = max([node.end, node.start, *(child.end for child in own)])
    for start, end in (*invocations.around(node.start), *invocations.around(node.end)):
        is_inside = start < node.start and node.end < end
        if not is_inside or not _is_one_argument(node, own):
            node.start, node.end = min(node.start, start), max(node.end, end)
    is_global = node.is_a("Variable", "Record", "Typedef", "Function") and node.parts.get("is_top")
    if node.is_a(*_SEMICOLON) or is_global:
        after = node.file.next_token(node.end)
        if node.file.data[after : after + 1] == b";":
            node.end = after + 1


def _is_one_argument(node: Node, own: list[Node]) -> bool:
    if node.kind != "Evaluate" and any((c.start, c.end) == (node.start, node.end) for c in own):
        return False
    depth = 0
    for character in "" if node.is_a("String", "Literal") else node.text:
        depth += (character == "(") - (character == ")")
        if depth < 0 or (character == "," and depth == 0):
            return False
    return True


def judge(root: Node, invocations: Invocations) -> None:
    """Finds the nodes whose text is not theirs alone."""
    stack = [(root, True, True)]
    while stack:
        parent, opens, closes = stack.pop()
        for place, node in enumerate(parent.children):
            if node.file is not parent.file:
                for each in node.walk():
                    each.editable = False
                continue
            others = [*parent.children[max(place - 1, 0) : place], *parent.children[place + 1 : place + 2]]
            others = [other for other in others if other.file is node.file and not _is_twin(other, node)]
            starts = node.start not in invocations.found or (
                not any(other.start <= node.start < other.end for other in others)
                and (node.start != parent.start or (opens and not _has_own_start(parent)))
            )
            ends = node.end not in invocations.ends or (
                not any(other.start < node.end <= other.end for other in others)
                and (node.end != parent.end or (closes and not _has_own_end(parent)))
            )
            is_whole = (node.start, node.end) == (
                parent.start,
                parent.end,
            ) and node.start in invocations.found
            node.editable = starts and ends and not is_whole
            stack.append((node, starts, ends))


def _is_twin(a: Node, b: Node) -> bool:
    """The variables of `int i, j` all begin at the type."""
    return a.is_a("Declaration") and b.is_a("Declaration") and a.end != b.end


def _has_own_start(node: Node) -> bool:
    return node.is_a(*_OWN_START, *_OWN_START_TOO) or (node.kind == "Step" and node.is_prefix)


def _has_own_end(node: Node) -> bool:
    return node.is_a(*_OWN_END) or (node.kind == "Step" and not node.is_prefix)
