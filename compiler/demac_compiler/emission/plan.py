"""Decides how a procedure runs: where its variables live, which tasks it has, and when its slots open."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from xdsl.ir import SSAValue

from ..analysis.survey import Survey, Variable, constant, is_pure
from ..codir import dialect as ir
from ..codir.structure import children, definer, location, mentions
from ..diagnostics import source_error
from ..libclang import Kind, Node

FRAME_BUDGET = 512
"""Past so many bytes, a frame's variables go to its extension. It is the FPGA's budget, on every machine."""

FRAME_ALIGNMENT = 16
MAX_COUNT = 1 << 28
MAX_COUNTERS = 200
MAX_VARIABLE = 1 << 30

_MOST_LAZY_COUNTERS = 8
_LARGEST_COPY = 32
_READS_MEMORY = (Kind.ARRAY_SUBSCRIPT_EXPR, Kind.MEMBER_REF_EXPR, Kind.UNARY_OPERATOR)


@dataclass(frozen=True)
class Codelet:
    """`count` and `reset` are None unless constant. `task` is None if it only fires in the start task."""

    op: ir.CodeletOp
    name: str
    count: int | None
    reset: int | None
    task: int | None
    has_slot: bool

    @property
    def indexed(self) -> bool:
        return self.op.size is not None

    @property
    def columns(self) -> int:
        """How many ints each member of a family needs beside its slot."""
        return (self.count is None) + (self.reset is None)


@dataclass(frozen=True)
class Plan:
    """`inlined` fires inside the start task, and `extension` lists the variables outside the frame.

    The extension is allocated once the first `extend_after` variables have their values, except for
    those in `postponed`, whose values hold slots of an `each`.
    """

    op: ir.ProcedureOp
    variables: dict[SSAValue, Variable]
    task: int
    codelets: tuple[Codelet, ...]
    inlined: Codelet | None
    extension: tuple[ir.VariableOp, ...]
    extend_after: int
    postponed: tuple[ir.VariableOp, ...]

    @property
    def function(self) -> str:
        return self.op.function.data

    @property
    def leaf(self) -> ir.LeafOp | None:
        return next(iter(children(self.op, ir.LeafOp)), None)

    @property
    def tasks(self) -> dict[int, str]:
        """The names of its task functions, by their places in `codir_tasks`."""
        firings = {
            c.task: f"codir_task{c.task}_{self.function}_{c.name}"
            for c in self.codelets
            if c.task is not None
        }
        fused = {
            task: f"codir_task{task}_{self.function}_{op.identifier.data}" for op, task in self.fused.items()
        }
        return {self.task: f"codir_task{self.task}_{self.function}", **firings, **fused}

    @cached_property
    def fused(self) -> dict[ir.FiringOp, int]:
        """The codelets inside others. Each has a task that never runs, by which a machine can name it."""
        first = self.task + 1 + sum(codelet.task is not None for codelet in self.codelets)
        ops = (op for codelet in self.codelets for op in children(codelet.op, ir.FiringOp))
        return {op: task for task, op in enumerate(ops, first)}

    @property
    def families(self) -> list[Codelet]:
        return [codelet for codelet in self.codelets if codelet.indexed]

    @property
    def counters(self) -> list[Codelet]:
        return [codelet for codelet in self.codelets if codelet.has_slot and not codelet.indexed]

    @property
    def extended(self) -> bool:
        return bool(self.extension or self.families)

    @cached_property
    def initialisers(self) -> dict[SSAValue, ir.InitialiseOp]:
        return {op.variable: op for op in children(self.op, ir.InitialiseOp)}

    @cached_property
    def lazy(self) -> bool:
        """Whether the slots open only when the start task's codelet first names one, and maybe never."""
        if self.extended or len(self.counters) > _MOST_LAZY_COUNTERS:
            return False
        if self.inlined is None or self.inlined.reset != 0:
            return self.leaf is not None
        others = [codelet for codelet in self.codelets if codelet is not self.inlined]
        early = mentions([op.value for op in self.initialisers.values()])
        if any(isinstance(definer(value), ir.SlotOp) for value in early):
            return False
        return all(c.count is not None and c.count > 0 and c.reset is not None for c in others)

    def is_copied(self, value: SSAValue) -> bool:
        """Whether a task works on its own copy, which stores through pointers cannot disturb."""
        variable = self.variables[value]
        if variable.shaped:
            return True
        is_private = variable.fixed or (self.leaf is not None and variable.scalar and not variable.escapes)
        return is_private and not variable.volatile and not variable.array and variable.size <= _LARGEST_COPY


@dataclass(frozen=True)
class _Step:
    """An initialiser or a size. A `pure` one changes nothing, and nothing can change a `settled` one."""

    pure: bool
    settled: bool

    def commutes_with(self, other: "_Step") -> bool:
        return self.settled or other.settled or (self.pure and other.pure)


def plan(procedure: ir.ProcedureOp, survey: Survey, first_task: int) -> Plan:
    codelets, inlined, task = [], None, first_task
    for op in children(procedure, ir.CodeletOp):
        count, reset = (_constant(value, op, survey, 1 - MAX_COUNT) for value in (op.count, op.reset))
        if op.size:
            _constant(op.size, op, survey, 0)
        is_inlined = inlined is None and count == 0 and op.size is None
        has_task = not is_inlined or reset != 0
        task += has_task
        is_named = any(use.operation is not op or use.index for use in op.slot.uses)
        name = definer(op.slot).identifier.data
        codelets.append(Codelet(op, name, count, reset, task if has_task else None, has_task or is_named))
        inlined = codelets[-1] if is_inlined else inlined
    counters = [codelet for codelet in codelets if codelet.has_slot and not codelet.indexed]
    if len(counters) > MAX_COUNTERS:
        cause = f"a procedure can have at most {MAX_COUNTERS} plain codelets; `each` makes any number"
        raise source_error(location(counters[MAX_COUNTERS].op), cause)
    extend_after = _extension_point(procedure, survey)
    extension = tuple(_overflow(procedure, survey, extend_after, 16 * len(codelets) + 32))
    postponed = _postponed(procedure, survey, extend_after)
    return Plan(
        procedure, survey.variables, first_task, tuple(codelets), inlined, extension, extend_after, postponed
    )


def _constant(value: SSAValue, codelet: ir.CodeletOp, survey: Survey, lowest: int) -> int | None:
    result = constant(survey.expressions[value])
    if result is not None and not lowest <= result < MAX_COUNT:
        at = location(definer(value) if isinstance(definer(value), ir.ExpressionOp) else codelet)
        raise source_error(at, f"this is {result}, and the limit here is from {lowest} to {MAX_COUNT - 1}")
    return None if result is None else int(result)


def _extension_point(procedure: ir.ProcedureOp, survey: Survey) -> int:
    """How many variables must have their values before the sizes of the families are known."""
    variables: list[SSAValue] = [op.result for op in children(procedure, ir.VariableOp)]
    sizes = [op.size for op in children(procedure, ir.CodeletOp) if op.size]
    used = [value for value in mentions(sizes) if value in survey.variables]
    if all(is_settled(survey.expressions[size]) for size in sizes) and all(
        survey.variables[v].fixed for v in used
    ):
        return max((variables.index(value) + 1 for value in used if value in variables), default=0)
    return len(variables)


def _postponed(procedure: ir.ProcedureOp, survey: Survey, extend_after: int) -> tuple[ir.VariableOp, ...]:
    """The variables that need a family's slots before those exist. Their waiting must not show."""
    early = [op.result for op in children(procedure, ir.VariableOp)][:extend_after]
    steps: list[tuple[SSAValue | None, SSAValue, Node | None]] = [
        (op.variable, op.value, survey.variables[op.variable].node.initialiser)
        for op in children(procedure, ir.InitialiseOp)
        if op.variable in early
    ]
    steps += [
        (None, op.size, survey.expressions[op.size]) for op in children(procedure, ir.CodeletOp) if op.size
    ]
    waiting: dict[SSAValue, _Step] = {}
    for variable, value, node in steps:
        used = set(mentions([value]))
        named = [survey.variables[v] for v in used if v in survey.variables]
        is_fixed = all(each.fixed or each.array for each in named)
        step = _Step(node is None or is_pure(node), node is None or (is_fixed and is_settled(node)))
        if variable and any(v in waiting or isinstance(definer(v), ir.MemberOp) for v in used):
            waiting[variable] = step
            continue
        for held, earlier in waiting.items():
            if held in used or not earlier.commutes_with(step):
                raise source_error(
                    location(definer(held)),
                    f"`{definer(held).identifier.data}` needs a slot of an `each` before the size of every "
                    "`each` is known; keep each size in a variable that is declared above it",
                )
    return tuple(map(definer, waiting))


def is_settled(expression: Node) -> bool:
    """Whether an expression's value depends on nothing but the parameters and variables that it names."""
    for node in expression.walk(skip=[Kind.CXX_UNARY_EXPR]):
        if node.kind in _READS_MEMORY and (node.kind != Kind.UNARY_OPERATOR or node.operator == "*"):
            return False
        target = node.target if node.kind == Kind.DECL_REF_EXPR else None
        if target and target.kind == Kind.VAR_DECL and not target.is_automatic:
            return False
    return is_pure(expression)


def _overflow(
    procedure: ir.ProcedureOp, survey: Survey, extend_after: int, used: int
) -> Iterator[ir.VariableOp]:
    """The variables that go to the extension. The smallest stay, as do those needed before it exists."""
    for parameter in children(procedure, ir.ParameterOp):
        used += survey.variables[parameter.result].size
        _check_fits(parameter, survey.variables[parameter.result], "it is a parameter")
    ops = children(procedure, ir.VariableOp)
    early = ops[:extend_after]
    initialisers = [op for op in children(procedure, ir.InitialiseOp) if definer(op.variable) in early]
    sizes = [op.size for op in children(procedure, ir.CodeletOp) if op.size]
    needed = set(mentions([*(op.value for op in initialisers), *sizes]))
    moved = set()
    for op in sorted(ops, key=lambda op: survey.variables[op.result].size):
        variable = survey.variables[op.result]
        if variable.size > MAX_VARIABLE:
            raise source_error(location(op), f"`{op.identifier.data}` is larger than the limit of 1 GB")
        can_move = op not in early or (op.result not in needed and _can_wait(variable))
        if can_move and (variable.alignment > FRAME_ALIGNMENT or used + variable.size > FRAME_BUDGET):
            moved.add(op)
        else:
            used += variable.size
            _check_fits(op, variable, "it gets its value before the size of an `each` is known")
    return (op for op in ops if op in moved)


def _can_wait(variable: Variable) -> bool:
    """Whether the variable would get the same first value if it got it later."""
    value = variable.node.initialiser
    targets: Sequence[Node | None] = (
        [n.target for n in value.walk() if n.kind == Kind.DECL_REF_EXPR] if value else []
    )
    is_constant = all(target is not None and target.kind == Kind.ENUM_CONSTANT_DECL for target in targets)
    return not variable.shaped and is_constant and (value is None or is_pure(value))


def _check_fits(op: ir.Declaration, variable: Variable, reason: str) -> None:
    if variable.alignment > FRAME_ALIGNMENT:
        raise source_error(
            location(op),
            f"`{op.identifier.data}` is aligned to {variable.alignment} bytes, "
            f"and the limit is {FRAME_ALIGNMENT} because {reason}",
        )
