"""The front end's last step: the sources of a program become one verified CODIR module."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from xdsl.dialects.builtin import ModuleOp

from demac_runtime.errors import Location

from .. import openmp
from ..codir import dialect as ir
from ..codir.structure import location, make
from ..codir.verifier import Violation, verify
from ..cutting import cut
from ..diagnostics import source_error
from ..libclang import Kind, Linkage
from ..openmp.directives import is_openmp
from ..preprocessor import Included
from . import procedure
from .code import Coder
from .expansion import expand
from .outline import Outline, View, outline
from .resolution import Meaning, Resolver, annotated


@dataclass(frozen=True)
class Lowered:
    """`functions` are the ordinary ones, and `roots` those of them that can be the entry if none is named."""

    module: ModuleOp
    functions: tuple[str, ...] = ()
    roots: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def lower(sources: Sequence[Included], flags: Sequence[str], entry: str | None = None) -> Lowered:
    """Checks the sources as the machine that `flags` describe sees them. `entry` is that of `Sources`."""
    outlines = [outline(expand(source)) for source in sources]
    likely = _likely_procedures(outlines)
    converted = None
    if entry or not likely or any(is_openmp(token) for source in outlines for token in source.tokens):
        converted = openmp.convert([source.source for source in outlines], likely, entry, flags)
        outlines = [outline(source) for source in converted.sources]
        likely = _likely_procedures(outlines)
    outlines = [_cut(source, likely, flags) for source in outlines]
    views = [View(source, likely, flags) for source in outlines]
    own = [list(annotated(view)) for view in views]
    shared = [a for found in own for a in found if a.function.cursor.linkage == Linkage.EXTERNAL]
    module = ModuleOp([_unit(v, Resolver(v, a, shared).resolve()) for v, a in zip(views, own, strict=True)])
    try:
        verify(module)
    except Violation as violation:
        raise source_error(location(violation.op), violation.cause) from None
    if converted:
        return Lowered(module, converted.functions, converted.roots, converted.warnings)
    defined = (
        n for v in views for n in v.declarations if n.kind == Kind.FUNCTION_DECL and n.cursor.is_definition()
    )
    names = () if sources[0].generated else (node.name for node in defined if node.name not in likely)
    return Lowered(module, tuple(dict.fromkeys(names)))


def _likely_procedures(outlines: Sequence[Outline]) -> set[str]:
    return {name for source in outlines for name in source.likely_procedures()}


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
