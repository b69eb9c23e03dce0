"""The codelet graph for Graphviz: a cluster for each procedure, and edges for signals and invokes."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from demac_runtime.image import Place

from . import dialect as ir
from .links import links, place_of
from .structure import bodies, definer, names, procedures

_STYLES = {
    "signal": "",
    "invoke": ' [style=bold, label="invoke"]',
    "done": " [style=dashed]",
    "value": " [style=dotted]",
}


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
    nodes: dict[Place, str] = {}
    titles = names(module)
    for number, procedure in enumerate(procedures(module)):
        title = titles[procedure]
        lines += [f"  subgraph cluster_{number} {{", f"    label={_label(title)};"]
        lines.append(f'    p{number} [label="", shape=point];')
        for position, body in enumerate(bodies(procedure)):
            nodes[place_of(body, title)] = node = f"p{number}_{position}"
            lines.append(f"    {node} [label={_codelet_label(body)}];")
            if isinstance(body, ir.LeafOp) or _expression(body.count) == "0":
                lines.append(f"    p{number} -> {node};")
        nodes[title, "done"] = f"p{number}_done"
        lines += [f'    p{number}_done [label="done", shape=oval];', "  }"]
    starts = {(titles[procedure], ""): f"p{number}" for number, procedure in enumerate(procedures(module))}
    edges = (
        f"  {nodes[source]} -> {starts.get(target) or nodes[target]}{_STYLES[kind]};"
        for procedure in procedures(module)
        for source, target, kind in links(procedure, titles)
    )
    return "\n".join([*lines, *edges, "}", ""])
