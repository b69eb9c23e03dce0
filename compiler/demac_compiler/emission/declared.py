"""What a start task tells the checking mode: its `done`, and its sections with their bounds evaluated."""

from ..analysis.interface import Interface
from ..codir import dialect as ir
from ..codir.structure import children, definer, location
from ..codir.writer import PlainSpeller, Writer
from ..diagnostics import c_string
from .frame import argument_list, parameter_list
from .plan import Plan

_DEFAULT_BOUNDS = ("0", "1", "1", "0")


def call(plan: Plan) -> str:
    return f"CODIR_IF_CHECKING(codir_declare_{plan.task}({argument_list(plan, 'codir_f->')}));"


def write(writer: Writer, plan: Plan, interface: Interface) -> None:
    speller, declared = PlainSpeller(), parameter_list(plan)
    pointers = {parameter.name for parameter in interface.parameters if parameter.pointer}
    sections = [
        op for op in children(plan.op, ir.SectionOp) if definer(op.parameter).identifier.data in pointers
    ]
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
