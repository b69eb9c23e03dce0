"""The codelet graph for Graphviz: a cluster for each procedure, and edges for signals and invokes."""

from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from . import dialect as ir
from .structure import bodies, callee, children, definer, names, procedures


def _label(*lines: str) -> str:
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
    return '"' + "\\n".join(" ".join(line.split()) for line in escaped) + '"'


def _expression(value: SSAValue) -> str:
    op = definer(value)
    if isinstance(op, ir.FamilyOp):
        return op.index_name.data
    if not isinstance(op, ir.ExpressionOp):
        return op.identifier.data
    return ir.PLACEHOLDER.sub(
        lambda m: "$" if m[1] == "$" else _expression(op.inputs[int(m[1])]), op.text.data
    )


def _codelet_label(body: ir.Body) -> str:
    if isinstance(body, ir.LeafOp):
        return _label("leaf")
    slot, dep = definer(body.slot), f"dep({_expression(body.count)}, {_expression(body.reset)})"
    each = [f"each({slot.index_name.data}, {_expression(body.size)})"] if body.size else []
    return _label(slot.identifier.data, *each, dep)


def to_dot(module: ModuleOp) -> str:
    """Solid edges are signals and bold ones invokes. A dashed one is a callee's `done`.

    A dotted edge leads to a slot that a codelet stores or passes as a value.
    """
    lines = ["digraph codelets {", "  compound=true;", "  node [shape=box, style=rounded];"]
    nodes: dict[Operation, str] = {}
    titles = names(module)
    for number, procedure in enumerate(procedures(module)):
        lines += [f"  subgraph cluster_{number} {{", f"    label={_label(titles[procedure])};"]
        nodes[procedure] = f"p{number}"
        lines.append(f'    p{number} [label="", shape=point];')
        for position, body in enumerate(bodies(procedure)):
            nodes[body] = f"p{number}_{position}"
            if isinstance(body, ir.CodeletOp):
                nodes[definer(body.slot)] = nodes[body]
            lines.append(f"    {nodes[body]} [label={_codelet_label(body)}];")
            if isinstance(body, ir.LeafOp) or _expression(body.count) == "0":
                lines.append(f"    p{number} -> {nodes[body]};")
        nodes[children(procedure, ir.DoneOp)[0]] = f"p{number}_done"
        lines += [f'    p{number}_done [label="done", shape=oval];', "  }"]
    edges = (edge for p in procedures(module) for body in bodies(p) for edge in _edges(body, nodes))
    return "\n".join([*lines, *(f"  {edge};" for edge in dict.fromkeys(edges)), "}", ""])


def _edges(body: ir.Body, nodes: dict[Operation, str]) -> Iterator[str]:
    def node(value: SSAValue) -> str | None:
        op = definer(value)
        if isinstance(op, ir.MemberOp):
            return nodes[definer(op.family)]
        return nodes[op] if isinstance(op, ir.SlotOp | ir.DoneOp) else None

    for op in body.body.walk():
        values = [] if isinstance(op, ir.ExpectOp) else list(op.operands)
        signalled = node(values.pop()) if isinstance(op, ir.Signalling) else None
        if isinstance(op, ir.InvokeOp) and (target := callee(op)):
            yield f'{nodes[body]} -> {nodes[target]} [style=bold, label="invoke"]'
            if signalled:
                yield f"{nodes[target]}_done -> {signalled} [style=dashed]"
        elif signalled:
            yield f"{nodes[body]} -> {signalled}"
        yield from (f"{nodes[body]} -> {passed} [style=dotted]" for passed in map(node, values) if passed)
