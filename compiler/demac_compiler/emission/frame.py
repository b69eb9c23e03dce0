"""The C types of a procedure's frame and extension, and the function that invokes it."""

from collections.abc import Iterator

from xdsl.ir import SSAValue

from ..analysis.interface import Interface
from ..codir import dialect as ir
from ..codir.structure import children, definer, location, mentions
from ..codir.writer import PlainSpeller, Writer, substitute
from . import calls
from .calls import Calling
from .plan import Plan


def frame_type(plan: Plan) -> str:
    return f"struct codir_frame_{plan.function}"


def extension_type(plan: Plan) -> str:
    return f"struct codir_extension_{plan.function}"


def slot_field(name: str) -> str:
    return f"codir_slot_{name}"


def last_stub(function: str) -> str:
    """The C function for an invoke that may be put off until its task ends."""
    return f"codir_last_tp_{function}"


def store(place: str, source: str, *, assignable: bool) -> str:
    """The statement that gives an object its first value, though it may be const or an array."""
    if assignable:
        return f"{place} = {source};"
    return f"__builtin_memcpy((void *)&{place}, (const void *)&{source}, sizeof {place});"


class _TypeSpeller(PlainSpeller):
    """At file scope, `sizeof` and `typeof` of a frame's variable see an object that is declared like it."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def name(self, value: SSAValue) -> str:
        return f"codir_like{self._plan.task}_{definer(value).identifier.data}"

    def field(self, op: ir.Declaration, name: str) -> str:
        return f"void *{name}" if self._plan.variables[op.result].shaped else substitute(op, self.value, name)


def write_types(writer: Writer, plan: Plan, *, unpack: bool, calling: Calling | None = None) -> None:
    """`unpack` shields the frame from a `#pragma pack` of the user's."""
    speller, ops = _TypeSpeller(plan), list(plan.op.body.block.ops)
    typed = [op for op in ops if isinstance(op, ir.Declaration) and not plan.variables[op.result].shaped]
    mentioned = set(mentions([v for op in (*typed, *children(plan.op, ir.TextOp)) for v in op.operands]))
    for op in ops:
        if isinstance(op, ir.TextOp | ir.NameOp):
            speller.write(writer, [op])
        elif isinstance(op, ir.Declaration) and op.result in mentioned:
            writer.put(location(op), f"extern {speller.field(op, speller.name(op.result))};", indent=0)

    def fields(declarations: list[ir.Declaration]) -> None:
        for op in declarations:
            writer.put(location(op), f"{speller.field(op, op.identifier.data)};", indent=4)

    writer.lines("", *["#pragma pack(push)", "#pragma pack()"] * unpack)
    writer.put(location(plan.op), f"{frame_type(plan)} {{", indent=0)
    writer.lines(
        "    codir_frame codir_header;",
        *["    void *codir_extension;"] * plan.extended,
        *(f"    codir_counter {slot_field(codelet.name)};" for codelet in plan.counters),
        *(f"    codir_family {slot_field(codelet.name)};" for codelet in plan.families),
        "    codir_slot done;",
    )
    fields([*children(plan.op, ir.ParameterOp)])
    if calling:
        writer.lines(f"    unsigned codir_words[{calling.words}];")
    writer.lines(
        *(f"    int codir_reset_{codelet.name};" for codelet in plan.counters if codelet.reset is None)
    )
    fields([op for op in children(plan.op, ir.VariableOp) if op not in plan.extension])
    writer.lines("};")
    if plan.extension:
        writer.lines("", f"{extension_type(plan)} {{")
        fields([*plan.extension])
        writer.lines("};")
    writer.lines(*["#pragma pack(pop)"] * unpack)


def parameter_list(plan: Plan) -> str:
    return ", ".join([*map(PlainSpeller().declaration, children(plan.op, ir.ParameterOp)), "codir_slot done"])


def argument_list(plan: Plan, prefix: str = "", done: str = "") -> str:
    """The parameters' names, each after a prefix."""
    names = (prefix + op.identifier.data for op in children(plan.op, ir.ParameterOp))
    return ", ".join([*names, done or f"{prefix}done"])


def last_parameters(plan: Plan) -> str:
    """The parameter list of an invoke that may be put off."""
    return f"codir_ending *codir_later, {parameter_list(plan)}"


def arguments_end(plan: Plan) -> str:
    """A C expression for the bytes of a frame up to the end of its last argument."""
    frame = frame_type(plan)
    last = ["done", *(op.identifier.data for op in children(plan.op, ir.ParameterOp))][-1]
    return f"__builtin_offsetof({frame}, {last}) + sizeof((({frame} *)0)->{last})"


def write_invoker(writer: Writer, plan: Plan, interface: Interface, calling: Calling | None) -> None:
    """An invoke is a call of this function, which is inlined within its own file."""
    writer.lines("", *(f"CODIR_TASK void {name}(void *);" for name in plan.tasks.values()), "")
    if calling:
        writer.lines(f"static int {calling.offer}({frame_type(plan)} *);")
    attributes, speller = "__attribute__((always_inline, unused, nodebug))", PlainSpeller()
    arguments = f"&codir_f->codir_header, {plan.tasks[plan.task]}, {int(interface.movable)}"
    writer.put(location(plan.op), f"{attributes} {speller.signature(plan.op)}", indent=0)
    _write_invoker_body(writer, plan, interface, calling, f"codir_invoke({arguments});")

    parameters = last_parameters(plan)
    writer.put(location(plan.op), f"CODIR_SUPPORT void {last_stub(plan.function)}({parameters})", indent=0)
    _write_invoker_body(writer, plan, interface, calling, f"codir_invoke_last(codir_later, {arguments});")


def _write_invoker_body(
    writer: Writer, plan: Plan, interface: Interface, calling: Calling | None, invoke: str
) -> None:
    writer.lines("{")
    if interface.placed:
        _write_departure(writer, plan, interface.side)
    allocation = f"    {frame_type(plan)} *codir_f = codir_allocate(sizeof *codir_f);"
    lines = calls.invoke_lines(calling, invoke) if calling else [invoke]
    writer.lines(allocation, *store_arguments(plan), *(f"    {line}" for line in lines), "}")


def _write_departure(writer: Writer, plan: Plan, side: str | None) -> None:
    """An invoke that belongs on another machine is mailed there, and never has a frame here."""
    wanted = "-1"
    for clause in children(plan.op, ir.NodeOp):
        writer.put(
            location(clause), f"__auto_type codir_k = +({PlainSpeller().value(clause.value)});", indent=4
        )
        wanted = "codir_node_of(codir_k < 0, codir_k)"
    writer.lines(
        f"    const int codir_wanted = {wanted};",
        f"    if (codir_is_elsewhere(codir_wanted, {f'CODIR_ON_{side.upper()}' if side else 0})) {{",
        f"        _Alignas(16) char codir_room[{arguments_end(plan)}] = {{0}};",
        f"        {frame_type(plan)} *codir_f = (void *)codir_room;",
        *(f"    {line}" for line in store_arguments(plan)),
        f"        codir_mail_invoke({plan.task}, codir_wanted, codir_room, sizeof codir_room);",
        "        return;",
        "    }",
    )


def store_arguments(plan: Plan) -> Iterator[str]:
    """The lines that copy `done` and the C parameters to `codir_f`."""
    yield "    codir_f->done = done;"
    for op in children(plan.op, ir.ParameterOp):
        name, variable = op.identifier.data, plan.variables[op.result]
        source = f"(void *){name}" if variable.shaped else name
        yield "    " + store(f"codir_f->{name}", source, assignable=variable.assignable or variable.shaped)
