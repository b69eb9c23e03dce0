"""The procedures that make up one accelerator, as C functions that clang can compile alone."""

from pathlib import Path

from xdsl.ir import Operation, SSAValue

from demac_runtime.accelerators import FIRST_ARGUMENT
from demac_runtime.image import Procedure

from ..analysis.survey import Survey
from ..codir import dialect as ir
from ..codir.structure import callee, children, definer, invokes, location
from ..codir.writer import PlainSpeller, Writer, stub
from ..emission import frame
from ..emission.calls import Stage, extent, passed_arguments
from ..emission.plan import Plan
from ..libclang import Kind, Node, is_const
from .llvm.module import Module
from .refusal import Refusal

_PRELUDE = Path(__file__).with_name("kernel.h")
_READS_OR_CALLS = (Kind.ARRAY_SUBSCRIPT_EXPR, Kind.CALL_EXPR, Kind.StmtExpr)


def is_accelerated(op: ir.ProcedureOp | None) -> bool:
    return op is not None and op.on is not None and op.on.data == "accelerator"


def chain(first: Plan, plans: dict[ir.ProcedureOp, Plan], survey: Survey) -> tuple[Stage, ...]:
    """A procedure, and the accelerators that it passes `done` on to, one after another."""
    stages = [Stage(first, _passing(first, survey))]
    while passing := stages[-1].passing:
        following = plans[callee(passing) or first.op]
        if any(stage.plan is following for stage in stages):
            raise Refusal(
                location(passing), f"recursion: `{following.function}` is invoked from within itself"
            )
        stages.append(Stage(following, _passing(following, survey)))
    return tuple(stages)


def _passing(plan: Plan, survey: Survey) -> ir.InvokeOp | None:
    """The next stage may start at once, so its arguments must be known then, and it must be sure to run."""
    assert plan.leaf
    found = invokes(plan.leaf)
    target = callee(found[-1]) if found else None
    if target is None or not is_accelerated(target):
        return None
    if target is plan.op:
        return found[-1]
    statements = survey.blocks[plan.leaf].children
    while statements and statements[-1].kind == Kind.COMPOUND_STMT:
        statements = statements[-1].children
    call = statements[-1] if statements else None
    fixed = {
        plan.variables[op.result].node.offset
        for op in children(plan.op, ir.ParameterOp)
        if plan.variables[op.result].fixed
    }
    if (
        len(found) > 1
        or target.parent is not plan.op.parent
        or any(isinstance(op, ir.ReturnOp) for op in plan.leaf.walk())
        or not isinstance(definer(found[0].operands[-1]), ir.DoneOp)
        or call is None
        or call.name != stub(target.function.data)
        or not all(
            _is_settled(node, fixed, survey.blocks[plan.leaf])
            for a in call.children[1:-1]
            for node in a.walk()
        )
    ):
        raise Refusal(
            location(found[-1]),
            "an invoke that is not a link to the next accelerator",
            "A link is the last statement of a procedure without `return`. It passes `done` on within one "
            "file, and its arguments come from constants and from parameters that do not change",
        )
    return found[0]


def _is_settled(node: Node, fixed: set[int | None], block: Node) -> bool:
    takes_address = node.kind == Kind.ARRAY_SUBSCRIPT_EXPR and node.parent and node.parent.operator == "&"
    if node.assigns or (node.kind in _READS_OR_CALLS and not takes_address):
        return False
    if node.kind == Kind.UNARY_OPERATOR and node.operator == "*":
        return False
    if node.kind == Kind.MEMBER_REF_EXPR and node.children[0].type.get_pointee().spelling:
        return False
    target = node.target if node.kind in (Kind.DECL_REF_EXPR, Kind.TYPE_REF) else None
    if target is None or target.offset in fixed:
        return True
    is_variable = target.kind in (Kind.VAR_DECL, Kind.PARM_DECL) and not is_const(target.type)
    return not is_variable and not block.span[0] <= (target.offset or 0) < block.span[1]


class _Speller(PlainSpeller):
    def __init__(self, passing: ir.InvokeOp | None) -> None:
        self._passing = passing

    def name(self, value: SSAValue) -> str:
        return (
            "codir_give(&codir_gave, done)" if isinstance(definer(value), ir.DoneOp) else super().name(value)
        )

    def leave(self) -> str:
        return "goto codir_finish"

    def piece(self, op: Operation) -> str:
        if isinstance(op, ir.InvokeOp):
            return "(void)codir_give(&codir_gave, done)" if op is self._passing else "codir_hls_invoke()"
        return super().piece(op)


def unit_text(unit: ir.UnitOp, stages: tuple[Stage, ...]) -> str:
    """A unit's C, with a function for each stage that is in it. Other procedures are only declared."""
    writer, speller, ops = Writer(), PlainSpeller(), list(unit.body.block.ops)
    packs = any(isinstance(op, ir.TextOp) and op.text.data.startswith("#pragma pack") for op in unit.walk())
    while ops and isinstance(ops[0], ir.TextOp) and ops[0].text.data.startswith("#define"):
        speller.write(writer, [ops.pop(0)])
    writer.lines(_PRELUDE.read_text())
    for op in ops:
        if not isinstance(op, ir.ProcedureOp):
            speller.write(writer, [op])
            continue
        writer.put(location(op), speller.signature(op) + ";", indent=0)
        for rank in (rank for rank, stage in enumerate(stages) if stage.plan.op is op):
            frame.write_types(writer, stages[rank].plan, unpack=packs)
            _write_stage(writer, stages[rank], rank, sum(len(stage.sections) for stage in stages[:rank]))
    return writer.text


def variables_text(survey: Survey) -> str:
    """A table of the file's variables. It shows which are which, once other files' have the same names."""
    addresses = "".join(f"&{name}, " for name in _variables(survey))
    return f"const void *const codir_variables[] = {{{addresses}0}};\n"


def variables(module: Module, survey: Survey) -> dict[str, str]:
    """The name in the file of each of its variables, by the one in the IR."""
    table = module.variable("codir_variables").contents
    assert table
    return {value.name: name for value, name in zip(table.members, _variables(survey), strict=False)}


def _variables(survey: Survey) -> list[str]:
    found = (node for node in survey.declarations if node.kind == Kind.VAR_DECL)
    return list(dict.fromkeys(node.name for node in found if not node.cursor.tls_kind.value))


def kernel_name(rank: int) -> str:
    return f"codir_kernel_{rank}"


def pointer_words(procedure: Procedure) -> dict[str, str]:
    """The name that users know for each pointer among a kernel's parameters."""
    return {_word(each.offset): each.name for each in procedure.parameters if each.pointer}


def _word(offset: int) -> str:
    return f"codir_word_{offset // 4}"


def kernels_text(stages: tuple[Stage, ...], procedure: Procedure, contained: list[bool]) -> str:
    """What follows the unit's text: a kernel for each stage, which takes the words of the call's frame.

    The sections of a call that gets there do not overlap, so a `contained` stage has `restrict` pointers.
    """
    writer = Writer()
    for rank, stage in enumerate(stages):
        writer.lines(f"static void codir_reach_{rank}_{rank}({frame.parameter_list(stage.plan)})")
        writer.lines(f"{{ codir_stage_{rank}({frame.argument_list(stage.plan)}); }}")
        for earlier, before in reversed(list(enumerate(stages[:rank]))):
            assert before.passing
            writer.lines(f"static void codir_reach_{earlier}_{rank}({frame.parameter_list(before.plan)})")
            writer.lines(f"{{ codir_reach_{earlier + 1}_{rank}({passed_arguments(before.passing)}); }}")
        _write_kernel(
            writer, stages[0].plan, procedure, rank, "void *restrict" if contained[rank] else "void *"
        )
    return writer.text


def _write_stage(writer: Writer, stage: Stage, rank: int, first: int) -> None:
    plan = stage.plan
    assert plan.leaf
    writer.put(
        location(plan.op), f"static void codir_stage_{rank}({frame.parameter_list(plan)}) {{", indent=0
    )
    for number, section in enumerate(stage.sections, first):
        writer.put(location(section), f"codir_declare({number}, {extent(section)});", indent=4)
    writer.lines("    _Bool codir_gave = 0;")
    _Speller(stage.passing).write(writer, plan.leaf.body.block.ops)
    writer.put(location(plan.op), "codir_finish: if (!codir_gave) codir_hls_done_never(); }", indent=0)


def _write_kernel(writer: Writer, plan: Plan, procedure: Procedure, rank: int, pointer: str) -> None:
    pointers = pointer_words(procedure)
    words = [_word(offset) for offset in range(4 * FIRST_ARGUMENT, procedure.arguments_end, 4)]
    declared = ", ".join(f"{pointer if word in pointers else 'unsigned'} {word}" for word in words)
    contents = ["0"] * FIRST_ARGUMENT + ["0" if word in pointers else word for word in words]
    arguments = [
        _word(described.offset) if described.pointer else f"codir_f.{op.identifier.data}"
        for op, described in zip(children(plan.op, ir.ParameterOp), procedure.parameters, strict=True)
    ]
    writer.put(location(plan.op), f"void {kernel_name(rank)}({declared}) {{", indent=0)
    writer.put(location(plan.op), f"unsigned codir_words[] = {{{', '.join(contents)}}};", indent=4)
    writer.put(location(plan.op), f"{frame.frame_type(plan)} codir_f;", indent=4)
    writer.put(
        location(plan.op),
        f"__builtin_memcpy((void *)&codir_f, codir_words, {procedure.arguments_end});",
        indent=4,
    )
    writer.put(
        location(plan.op), f"codir_reach_0_{rank}({', '.join([*arguments, 'codir_f.done'])}); }}", indent=4
    )
