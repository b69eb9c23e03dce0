"""The front end's last step: the sources of a program become one verified CODIR module."""

from collections.abc import Sequence
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp

from demac_runtime.errors import Location

from ..codir import dialect as ir
from ..codir.structure import location, make
from ..codir.verifier import Violation, verify
from ..cutting import cut
from ..diagnostics import source_error
from ..libclang import Linkage
from ..preprocessor import Included
from . import procedure
from .code import Coder
from .expansion import expand
from .outline import Outline, View, outline
from .resolution import Meaning, Resolver, annotated


def lower(sources: Sequence[Included], flags: Sequence[str]) -> ModuleOp:
    """Checks the sources as the machine that `flags` describe sees them."""
    outlines = [outline(expand(source)) for source in sources]
    likely = {name for source in outlines for name in source.likely_procedures()}
    outlines = [_cut(source, likely, flags) for source in outlines]
    views = [View(source, likely, flags) for source in outlines]
    own = [list(annotated(view)) for view in views]
    shared = [a for found in own for a in found if a.function.cursor.linkage == Linkage.EXTERNAL]
    module = ModuleOp([_unit(v, Resolver(v, a, shared).resolve()) for v, a in zip(views, own, strict=True)])
    try:
        verify(module)
    except Violation as violation:
        raise source_error(location(violation.op), violation.cause) from None
    return module


def _cut(source: Outline, procedures: set[str], flags: Sequence[str]) -> Outline:
    if not any(pragma.waits for pragma in source.procedures):
        return source
    return outline(replace(source.source, tokens=cut(source, procedures, flags)))


def _unit(view: View, meaning: Meaning) -> ir.UnitOp:
    source = view.outline
    unit = make(ir.UnitOp, Location(source.source.file, 1), file=source.source.file)
    coder, pragmas = Coder(meaning, unit.body.block), {pragma.token for pragma in source.procedures}
    start = 0
    for number, definition in enumerate(meaning.definitions):
        coder.code(
            [t for t in source.tokens[start : source.indices[definition.tokens[0]]] if t not in pragmas]
        )
        unit.body.block.add_op(procedure.lower(view, meaning, definition, number))
        start = source.indices[definition.tokens[-1]] + 1
    coder.code([token for token in source.tokens[start:] if token not in pragmas])
    return unit
