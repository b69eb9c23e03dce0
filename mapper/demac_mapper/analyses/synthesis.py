"""AS-6: whether a function or a loop can become an accelerator. The accelerator compiler itself is asked."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from demac_compiler.hls.outline import FILE, outline
from demac_compiler.hls.refusal import Refusal
from demac_runtime.errors import Location, SourceError

from ..errors import RefusedError
from ..meta.nodes import Node
from ..meta.types import Array, Pointer, Type, Void, holds_pointers
from ..plain import tree
from ..plain.effects import changed
from ..plain.lowering import lower
from ..plain.printing import Printer
from ..plain.tree import Region, Unsupported, Variable


@dataclass(frozen=True)
class Synthesisable:
    """True if it can. Otherwise `reason` says what is in the way."""

    reason: str = ""
    location: Location | None = None

    def __bool__(self) -> bool:
        return not self.reason


def synthesisable(node: Node) -> Synthesisable:
    node = node.current()
    body = node.body if node.kind == "Function" else node
    if body is None or not body.is_a("Statement"):
        raise RefusedError(node.location, "only a function with a body, or a statement, can be checked")
    result = node.type if node.kind == "Function" else node.function.type if node.function else Void()
    found = (_check(each, each.function.type if each.function else result) for each in body.instances)
    if not body.instances:
        return Synthesisable("its template is never used", node.location)
    return next((each for each in found if not each), Synthesisable())


def _check(body: Node, result: Type) -> Synthesisable:
    try:
        region = lower(body)
    except Unsupported as refusal:
        return Synthesisable(f"it {refusal.reason}", refusal.node.location)
    for variable in region.captures:
        if holds_pointers(variable.type.to if isinstance(variable.type, Pointer) else variable.type):
            return Synthesisable(f"`{variable.name}` holds the host's pointers", body.location)
    text = "\n".join(_procedure(region, result))
    try:
        outline(text, "checked")
    except Refusal as refusal:
        return Synthesisable(f"it has {refusal.what}", body.location)
    except SourceError as error:
        return Synthesisable(
            re.sub(rf"^\S*{FILE}[:\d]*", "", str(error)).strip().split("\n")[0], body.location
        )
    return Synthesisable()


def _procedure(region: Region, result: Type) -> Iterator[str]:
    """All that it computes goes out through pointers, so that nothing is optimised away."""
    printer = Printer(region.tables, ["checked", "checked_body", "returned"])
    printer.indirect = {v for v in changed(region.body) if v.capture and not isinstance(v.type, Array)}
    variables: list[Variable] = sorted(region.captures, key=lambda v: isinstance(v.type, Pointer | Array))
    parameters = [*map(printer.parameter, variables)]
    code = printer.statements([region.body])
    gives = any(isinstance(each, tree.Return) and each.value for each in tree.walk(region.body))
    head = printer.declaration(
        result if gives else Void(), f"checked_body({', '.join(parameters) or 'void'})"
    )
    outputs = [printer.declaration(Pointer(result), "returned")] * gives
    yield f"#include <codir.h>\n{printer.preamble()}static {head}\n{{\n{code}}}"
    yield "#pragma codir tp on(accelerator)"
    yield f"void checked({', '.join([*parameters, *outputs, 'codir_slot done'])})"
    call = f"checked_body({', '.join(map(printer.names.of, variables))})"
    yield f"{{ {'*returned = ' * gives}{call}; SIGNAL(done); }}"
