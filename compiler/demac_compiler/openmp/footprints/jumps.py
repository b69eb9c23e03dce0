"""How control can leave a statement."""

from ...libclang import Kind, Node

LOOPS = (Kind.FOR_STMT, Kind.WHILE_STMT, Kind.DO_STMT)
_JUMPS = (Kind.RETURN_STMT, Kind.CONTINUE_STMT, Kind.BREAK_STMT)


def always_jumps(node: Node) -> bool:
    last = node.children[-1] if node.kind == Kind.COMPOUND_STMT and node.children else node
    return last.kind in _JUMPS


def jumps_out(node: Node) -> set[object]:
    """The kinds of jump that can leave a statement."""
    kinds = {node.kind} if node.kind in _JUMPS else set()
    for child in node.children:
        kinds |= jumps_out(child)
    if node.kind in LOOPS:
        return kinds & {Kind.RETURN_STMT}
    return kinds - {Kind.BREAK_STMT} if node.kind == Kind.SWITCH_STMT else kinds
