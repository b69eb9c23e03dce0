"""The C that offers a call to an accelerator, and that takes it back if the unit cannot finish it."""

from collections.abc import Sequence
from dataclasses import dataclass

from demac_runtime.accelerators import BAD_ACCESS_SITE, MAX_SIGNALS
from demac_runtime.errors import Location
from demac_runtime.faults import NULL_PAGE, Fault

from ..codir import dialect as ir
from ..codir.structure import children, definer, location
from ..codir.writer import PlainSpeller, Writer
from ..diagnostics import c_string
from .plan import Plan


@dataclass(frozen=True)
class Site:
    """A check that can fail in an accelerator. Without a `fault`, the call has ended and not given `done`.

    An access's `alignment` tells a misaligned address from a wild one. An `assertion` is its text.
    """

    fault: Fault | None
    at: Location | None
    alignment: int = 1
    assertion: str = ""


@dataclass(frozen=True)
class Stage:
    """A procedure of an accelerator, and the invoke by which it passes `done` on to the next one."""

    plan: Plan
    passing: ir.InvokeOp | None

    @property
    def sections(self) -> list[ir.SectionOp]:
        """Those of pointers, without the by-value parameters that `in` may name."""
        ops = children(self.plan.op, ir.SectionOp)
        return [op for op in ops if self.plan.variables[op.parameter].node.type.get_pointee().spelling]


@dataclass(frozen=True)
class Calling:
    """How to call the image's accelerator `number`. `sites` are numbered from 1.

    `globals` has a name, or a quoted symbol, and a size for each whose address it needs. Extents are numbered
    through the stages' sections and then the globals. A call is offered only if its `apart` pairs are.
    """

    number: int
    stages: tuple[Stage, ...]
    globals: tuple[tuple[str, int], ...]
    apart: tuple[tuple[int, int], ...]
    sites: tuple[Site, ...]
    signals: int

    @property
    def words(self) -> int:
        """How many follow the frame's arguments."""
        return len(self.globals) + 3 + self.signals

    @property
    def offer(self) -> str:
        """A function of the frame. It gives a queue, or CODIR_NO_UNIT, or CODIR_OVERLAP."""
        return f"codir_offer_{self.number}"


def extent(section: ir.SectionOp) -> str:
    name, bounds = definer(section.parameter).identifier.data, map(PlainSpeller().value, section.bounds)
    arguments = [name, f"sizeof *{name}", *([f"({bound})" for bound in bounds] or ["0", "1"])]
    return f"codir_{'tile' if len(section.bounds) > 2 else 'plain'}_extent({', '.join(arguments)})"


def passed_arguments(passing: ir.InvokeOp) -> str:
    return ", ".join(f"({PlainSpeller().value(operand)})" for operand in passing.operands)


def write_prologue(writer: Writer) -> None:
    writer.lines(
        "#include <codir_extents.h>",
        "#include <codir_units.h>",
        "enum { CODIR_NO_UNIT = -1, CODIR_OVERLAP = -2 };",
        "_Noreturn void codir_assertion(const char *, const char *, int, const char *)",
        '    __asm__("__assert_fail");',
    )


def invoke_lines(calling: Calling, otherwise: str) -> list[str]:
    """Where other nodes may steal the invoke, it stays in a core's queue until a unit is about to be free."""
    return [
        f"const int codir_queue = codir_here()->shares ? CODIR_NO_UNIT : {calling.offer}(codir_f);",
        "if (codir_queue >= 0)",
        "    codir_submit(&codir_f->codir_header, codir_queue);",
        "else",
        f"    {otherwise}",
    ]


def start_lines(calling: Calling) -> list[str]:
    return [
        f"const int codir_queue = {calling.offer}(codir_f);",
        "if (codir_queue >= 0) {",
        "    if (codir_here()->shares)",
        "        codir_await_room(codir_queue);",
        "    codir_submit_self(&codir_f->codir_header, codir_queue);",
        "}",
        "if (codir_queue == CODIR_OVERLAP)",
        f"    codir_note_overlap({calling.number});",
    ]


def write_functions(
    writer: Writer, calling: Calling, frame: str, heads: Sequence[str], arguments: str
) -> None:
    """At the end of a unit, where every global is declared. `heads` has each stage's parameter list."""
    _write_taker(writer, calling, frame)
    first = total = sum(len(stage.sections) for stage in calling.stages)
    for rank, (stage, head) in reversed(list(enumerate(zip(calling.stages, heads, strict=True)))):
        name, first = f"codir_extents_{calling.number}_", first - len(stage.sections)
        writer.put(
            location(stage.plan.op),
            f"CODIR_EXTENT void {name}{rank}(codir_extent *codir_all, {head}) {{",
            indent=0,
        )
        for number, section in enumerate(stage.sections, first):
            writer.put(location(section), f"codir_all[{number}] = {extent(section)};", indent=4)
        if stage.passing:
            writer.lines(f"    {name}{rank + 1}(codir_all, {passed_arguments(stage.passing)});")
        writer.lines("}")

    writer.put(
        location(calling.stages[0].plan.op), f"static int {calling.offer}({frame} *codir_f) {{", indent=0
    )
    writer.lines(
        f"    const int codir_queue = codir_queues[{calling.number}];",
        f"    codir_extent codir_all[{total + len(calling.globals) + 1}];",
        "    if (codir_queue < 0)",
        "        return CODIR_NO_UNIT;",
        f"    codir_extents_{calling.number}_0(codir_all, {arguments});",
    )
    for index, (name, size) in enumerate(calling.globals):
        if name.startswith('"'):
            writer.lines(f"    extern char codir_global_{calling.number}_{index}[] __asm__({name});")
            name = f"codir_global_{calling.number}_{index}"
        writer.lines(
            f"    codir_f->codir_words[{index}] = (unsigned)&{name};",
            f"    codir_all[{total + index}] = codir_plain_extent(&{name}, 1, 0, {size});",
        )
    for a, b in calling.apart:
        writer.lines(
            f"    if (codir_extents_meet(codir_all[{a}], codir_all[{b}]))", "        return CODIR_OVERLAP;"
        )
    taker = f"    codir_f->codir_words[{len(calling.globals)}] = (unsigned)codir_take_{calling.number};"
    writer.lines(taker, "    return codir_queue;", "}")


def write_tables(writer: Writer, count: int) -> None:
    takers = [f"codir_take_{number}" for number in range(count)]
    writer.lines(
        *(f"CODIR_TASK void {name}(void *);" for name in takers),
        f"const codir_task codir_takers[] = {{{', '.join(takers)}}};",
        f'__attribute__((section(".shared"))) signed char codir_queues[{count}];',
    )


def _write_taker(writer: Writer, calling: Calling, frame: str) -> None:
    """Each site has a function of its own, so that its fault keeps its line."""
    plan = calling.stages[0].plan
    sites = {**dict(enumerate(calling.sites, 1)), BAD_ACCESS_SITE: Site(Fault.BAD_ADDRESS, None)}
    failing = {number: site for number, site in sites.items() if site.fault}
    for number, site in failing.items():
        at, cause = site.at or location(plan.op), str(int(site.fault or 0))
        if site.alignment > 1:
            cause = f"codir_detail % {site.alignment} ? {int(Fault.MISALIGNED)} : {cause}"
        if site.fault is Fault.OUTSIDE_SECTION:
            cause = f"codir_detail < {NULL_PAGE} ? {int(Fault.BAD_ADDRESS)} : {cause}"
        action = f"codir_fail({cause}, codir_detail)"
        if site.fault is Fault.ASSERTION:
            action = f"codir_assertion({c_string(site.assertion)}, {c_string(at.file)}, {at.line}, 0)"
        head = f"__attribute__((noinline)) void codir_site_{calling.number}_{number}(unsigned codir_detail)"
        writer.put(at, f"static {head} {{ (void)codir_detail, {action}; }}", indent=0)
    writer.put(
        location(plan.op), f"CODIR_TASK void codir_take_{calling.number}(void *codir_argument) {{", indent=0
    )
    writer.lines(
        f"    {frame} *const codir_f = codir_argument;",
        f"    const unsigned *const codir_results = codir_f->codir_words + {len(calling.globals) + 1};",
        f"    const unsigned codir_site = codir_results[0] >> {MAX_SIGNALS};",
        *(f"    if (codir_site == {n}) codir_site_{calling.number}_{n}(codir_results[1]);" for n in failing),
        f"    for (int codir_k = 0; codir_k < {calling.signals}; codir_k++)",
        "        if (codir_results[0] >> codir_k & 1)",
        "            codir_signal((codir_slot)codir_results[2 + codir_k]);",
        f"    codir_end_taken_back(&codir_f->codir_header, {plan.tasks[plan.task]}, !codir_site);",
        "}",
    )
