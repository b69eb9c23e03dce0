"""The task functions of a procedure: its start, and a firing of each codelet."""

from xdsl.ir import Operation, SSAValue

from ..codir import dialect as ir
from ..codir.structure import callee, definer, mentions, mentions_in
from ..codir.writer import Writer
from . import base_case, calls, declared, nested
from .calls import Calling
from .frame import frame_type, last_stub, slot_field
from .function import HEADER, Function, field
from .plan import Codelet, Plan
from .tail import last_acts


def write_tasks(writer: Writer, plan: Plan, *, rung: int = 0, calling: Calling | None = None) -> None:
    """With `rung`, its start nests where the machine can, and its open frames then have that size."""
    if plan.lazy:
        _Task(writer, plan).opener()
    if plan.inlined and plan.inlined.task is not None:
        _Task(writer, plan).shared_body(plan.inlined)
    case = base_case.find(plan)
    if case:
        base_case.write(writer, plan, case)
    _Task(writer, plan, peels=case is not None).start(nests=rung > 0, calling=calling)
    for codelet in plan.codelets:
        if codelet.task is not None:
            _Task(writer, plan).firing(codelet, plan.tasks[codelet.task], rung)
    for task in plan.fused.values():
        writer.lines(
            "", f"CODIR_TASK void {plan.tasks[task]}(void *codir_f) {{ (void)codir_f, __builtin_trap(); }}"
        )


class _Task(Function):
    """A task, or a part of one. `codir_gave` says that `done` has been given."""

    def __init__(self, writer: Writer, plan: Plan, *, peels: bool = False) -> None:
        super().__init__(writer, plan)
        self._peels = peels
        self._opens_lazily = self._in_family = False
        self._last_acts: set[Operation] = set()

    def name(self, value: SSAValue) -> str:
        op = definer(value)
        if isinstance(op, ir.DoneOp):
            return "codir_give(&codir_gave, codir_f->done)"
        opens = isinstance(op, ir.SlotOp) and self._opens_lazily
        return f"({self._open()}, {super().name(value)})" if opens else super().name(value)

    def leave(self) -> str:
        return "goto codir_finish"

    def piece(self, op: Operation) -> str:
        if self._in_family and isinstance(op, ir.InvokeOp):
            return f"({self._act(op)}, codir_set_aside(codir_later))"
        return self._act(op)

    def _act(self, op: Operation) -> str:
        # Only within the start task itself, so that a fault still names the right codelet.
        is_peeled = self._peels and isinstance(op, ir.InvokeOp) and callee(op) is self.plan.op
        if op not in self._last_acts and not is_peeled:
            return super().piece(op)
        arguments = ", ".join(f"({self.value(operand)})" for operand in op.operands)
        if is_peeled:
            later = "codir_later" if op in self._last_acts else "0"
            return f"{base_case.peeled_stub(self.plan)}({later}, {arguments})"
        if isinstance(op, ir.InvokeOp):
            return f"{last_stub(op.callee.root_reference.data)}(codir_later, {arguments})"
        return f"CODIR_LAST_{ir.MACROS[type(op)]}({arguments})"  # type: ignore[index]

    def _can_wait(self, op: Operation) -> bool:
        """An invoke can be put off only if its callee's frame has been declared by now."""
        if not isinstance(op, ir.InvokeOp):
            return isinstance(op, ir.SignalOp | ir.SyncOp)
        target, own = callee(op), self.plan.op
        if target is None or target.parent is not own.parent:
            return False
        return target is own or target.is_before_in_block(own)

    def _open(self) -> str:
        return f"codir_open_{self.plan.task}(codir_f, &codir_opened)"

    def opener(self) -> None:
        """Opens the frame and its slots, unless that has been done."""
        parameters = f"{frame_type(self.plan)} *codir_f, _Bool *codir_opened"
        self._begin(self.plan.op, f"CODIR_SUPPORT void codir_open_{self.plan.task}({parameters})")
        self._say("if (*codir_opened)", "    return;", "*codir_opened = 1;")
        self._open_slots()
        self.writer.lines("}")

    def shared_body(self, codelet: Codelet) -> None:
        """The code of a codelet that fires first in the start task, and later in its own."""
        parameters = f"{frame_type(self.plan)} *codir_f, codir_ending *codir_later"
        self._begin(codelet.op, f"static inline _Bool codir_body_{self.plan.task}({parameters})")
        self._say("(void)codir_f, (void)codir_later;")
        self._load(codelet.op)
        self._body(codelet.op)
        self._say("return codir_gave;")
        self.writer.lines("}")

    def start(self, *, nests: bool, calling: Calling | None) -> None:
        plan = self.plan
        self._begin(plan.op, f"CODIR_TASK void {plan.tasks[plan.task]}(void *codir_argument)")
        self._say(f"{frame_type(plan)} *const codir_f = codir_argument;", "codir_begin(sizeof *codir_f, 1);")
        self._say_at(plan.op, declared.call(plan))
        if calling:
            self._say(*calls.start_lines(calling))
        if nests:
            self.writer.lines("#if CODIR_NESTS")
            self._say(
                f"if ({nested.call_from_start(plan)})", "    codir_signal_last(codir_later, codir_f->done);"
            )
            self._say(f"codir_discard({HEADER});")
            self.writer.lines("#else")
        body = plan.inlined.op if plan.inlined and plan.inlined.task is None else plan.leaf
        clauses = [v for codelet in plan.codelets for v in codelet.op.operands[1:]]
        used = self._with_shapes([*mentions([*clauses, *(op.value for op in plan.initialisers.values())])])
        self._initialise(used | self._with_shapes(mentions_in(body) if body else ()))
        if plan.lazy and body:
            self._opens_lazily = True
            self._say("_Bool codir_opened = 0;")
            self._body(body)
            self._say("if (codir_gave && !codir_opened) {", f"    codir_discard({HEADER});", "} else {")
            self._say(f"    {self._open()};", f"    {self._end('codir_gave')}", "}")
        else:
            self._open_slots()
            if body:
                self._body(body)
            elif plan.inlined:
                self._call_shared_body(plan.inlined)
            self._say(self._end("codir_gave") if body or plan.inlined else self._end("0", fired=False))
        self.writer.lines(*["#endif"] * nests, "}")
        if nests:
            self.writer.forget_line()

    def firing(self, codelet: Codelet, name: str, rung: int) -> None:
        frame = frame_type(self.plan)
        self._begin(codelet.op, f"CODIR_TASK void {name}(void *codir_argument)")
        if codelet.indexed:
            self._say("codir_member *const codir_m = codir_slot_member((codir_slot)codir_argument);")
            self._say(f"{frame} *const codir_f = (void *)codir_m->frame;")
        else:
            offset = f"__builtin_offsetof({frame}, {slot_field(codelet.name)})"
            self._say("codir_counter *const codir_c = codir_slot_counter((codir_slot)codir_argument);")
            self._say(f"{frame} *const codir_f = (void *)((char *)codir_c - {offset});")
        self._say(f"codir_begin({f'CODIR_NESTS ? {rung} : ' * bool(rung)}sizeof *codir_f, 0);")
        if codelet is self.plan.inlined:
            self._call_shared_body(codelet)
        else:
            self._load(codelet.op)
            self._body(codelet.op, "codir_m->index" if codelet.indexed else "")
            self._rearm(codelet, "(codir_slot)codir_argument")
        self._say(self._end("codir_gave"))
        self.writer.lines("}")

    def _call_shared_body(self, codelet: Codelet) -> None:
        self._say(f"_Bool codir_gave = codir_body_{self.plan.task}(codir_f, codir_later);")
        self._rearm(codelet, f"codir_counter_slot(&{field(codelet)})")

    def _rearm(self, codelet: Codelet, slot: str) -> None:
        if codelet.reset != 0:
            self._say(f"codir_reset_by(codir_later, {slot}, {self._reset(codelet, 'codir_m->index')});")

    def _end(self, gave: str, *, fired: bool = True) -> str:
        flags = " | ".join(["CODIR_FIRED"] * fired + ["CODIR_EXTENDED"] * self.plan.extended)
        return f"codir_end({HEADER}, {gave}, {flags or 0});"

    def _body(self, op: ir.Body, index: str = "") -> None:
        self._last_acts, self._in_family = last_acts(op, self._can_wait), bool(index)
        self._say("_Bool codir_gave = 0;")
        if index:
            self._say(f"{{ {self._index(op)} = {index};")
        self.write(self.writer, op.body.block.ops)
        if index:
            self._say("}")
        if any(isinstance(inner, ir.ReturnOp) for inner in op.walk()):
            self.writer.lines("codir_finish:;")

    @staticmethod
    def _index(op: Operation) -> str:
        return f"__attribute__((unused)) int {definer(op.operands[0]).index_name.data}"

    def _count(self, codelet: Codelet) -> str:
        """Where a count that is not constant is kept while the slots open."""
        if codelet.count is not None:
            return str(codelet.count)
        return (
            f"codir_column(&{field(codelet)}, 0)[codir_k]"
            if codelet.indexed
            else f"codir_count_{codelet.name}"
        )

    def _reset(self, codelet: Codelet, index: str = "codir_k") -> str:
        if codelet.reset is not None:
            return str(codelet.reset)
        if codelet.indexed:
            return f"codir_column(&{field(codelet)}, {codelet.columns - 1})[{index}]"
        return f"codir_f->codir_reset_{codelet.name}"

    def _open_slots(self) -> None:
        plan = self.plan
        slots = [codelet for codelet in plan.codelets if codelet.has_slot]
        self._say(
            f"codir_open_frame({HEADER}, sizeof *codir_f);",
            *[f"codir_spread({HEADER});"] * bool(plan.families),
        )
        for codelet in slots:
            self._open_slot(codelet)
        for codelet in slots:
            if codelet is plan.inlined or (codelet.count is not None and codelet.count > 0):
                continue
            slot = f"codir_counter_slot(&{field(codelet)})"
            if codelet.indexed:
                slot = f"codir_member_slot({HEADER}, {field(codelet)}.members + codir_k)"
            release = f"codir_let_go({slot}, {self._count(codelet)}, {self._reset(codelet)});"
            self._say(*([self._loop(codelet), f"    {release}"] if codelet.indexed else [release]))

    @staticmethod
    def _loop(family: Codelet) -> str:
        return f"for (int codir_k = 0, codir_n = {field(family)}.size; codir_k < codir_n; codir_k++)"

    def _open_slot(self, codelet: Codelet) -> None:
        op, count, reset = codelet.op, self._count(codelet), self._reset(codelet)
        task = self.plan.tasks[self.plan.task if codelet.task is None else codelet.task]
        if codelet.indexed:
            self._say(f"{self._loop(codelet)} {{", f"{self._index(op)} = codir_k;")
        if codelet.count is None:
            place = count if codelet.indexed else f"int {count}"
            self._say_at(op, f"{place} = codir_checked_count(({self.value(op.count)}));")
        if codelet.reset is None:
            self._say_at(op, f"{reset} = codir_checked_count(({self.value(op.reset)}));")
        state = f"codir_held({count}), {reset} == 0"
        if codelet.indexed:
            member = f"{field(codelet)}.members + codir_k"
            self._say(f"codir_open_member({HEADER}, {member}, {task}, codir_k, {state});", "}")
        elif codelet is self.plan.inlined:
            self._say(f"codir_open_firing({HEADER}, &{field(codelet)}, {task}, {reset} == 0);")
        else:
            self._say(f"codir_open_counter({HEADER}, &{field(codelet)}, {task}, {state});")
