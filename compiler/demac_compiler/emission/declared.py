"""What a start task tells the checking mode: its `done`, and its sections with their bounds evaluated."""

from ..analysis.interface import Interface
from ..codir import dialect as ir
from ..codir.structure import children, definer, location
from ..codir.writer import PlainSpeller, Writer
from ..diagnostics import c_string
from .plan import Plan

_DEFAULT_BOUNDS = ("0", "1", "1", "0")


def call(plan: Plan) -> str:
    names = (f"codir_f->{op.identifier.data}, " for op in children(plan.op, ir.ParameterOp))
    return f"CODIR_IF_CHECKING(codir_declare_{plan.task}({''.join(names)}codir_f->done));"


def write(writer: Writer, plan: Plan, interface: Interface) -> None:
    speller, parameters = PlainSpeller(), children(plan.op, ir.ParameterOp)
    pointers = {parameter.name for parameter in interface.parameters if parameter.pointer}
    sections = [
        op for op in children(plan.op, ir.SectionOp) if definer(op.parameter).identifier.data in pointers
    ]
    declared = ", ".join([*map(speller.declaration, parameters), "codir_slot done"])
    writer.lines("", "#if CODIR_CHECKS")
    writer.put(location(plan.op), f"CODIR_SUPPORT void codir_declare_{plan.task}({declared}) {{", indent=0)
    writer.lines("    const codir_section codir_sections[] = {")
    for op in sections if interface.contained else ():
        name = definer(op.parameter).identifier.data
        bounds = [*(f"({speller.value(value)})" for value in op.bounds), *_DEFAULT_BOUNDS[len(op.bounds) :]]
        about = [c_string(name), c_string(op.text.data), name, f"sizeof *{name}", *bounds]
        writer.put(location(op), f"{{{', '.join(about)}, CODIR_{op.access.data.upper()}}},", indent=8)
    count, kind = len(sections) * interface.contained, f"{int(interface.contained)}, {int(interface.movable)}"
    writer.lines(
        "        {0}};", f"    codir_check_instance(done, {kind}, codir_sections, {count});", "}", "#endif"
    )
    writer.forget_line()
