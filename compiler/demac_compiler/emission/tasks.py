"""The task functions of a procedure: its start, and a firing of each codelet."""

from collections.abc import Iterable

from xdsl.ir import Operation, SSAValue

from ..codir import dialect as ir
from ..codir.structure import callee, children, definer, location, mentions, mentions_in
from ..codir.writer import Speller, Writer, substitute
from . import base_case
from .frame import extension_type, frame_type, last_stub, slot_field, store
from .plan import FRAME_ALIGNMENT, Codelet, Plan
from .tail import last_acts

_HEADER = "&codir_f->codir_header"


def write_tasks(writer: Writer, plan: Plan) -> None:
    if plan.lazy:
        _Function(writer, plan).opener()
    if plan.inlined and plan.inlined.task is not None:
        _Function(writer, plan).shared_body(plan.inlined)
    case = base_case.find(plan)
    if case:
        base_case.write(writer, plan, case)
    _Function(writer, plan, peels=case is not None).start()
    for codelet in plan.codelets:
        if codelet.task is not None:
            _Function(writer, plan).firing(codelet, plan.tasks[codelet.task])


def _field(codelet: Codelet) -> str:
    return f"codir_f->{slot_field(codelet.name)}"


class _Function(Speller):
    """One generated function. `codir_f` is the frame, and `codir_gave` says that `done` has been given."""

    def __init__(self, writer: Writer, plan: Plan, *, peels: bool = False) -> None:
        self.writer, self.plan, self._peels = writer, plan, peels
        self._copies: set[SSAValue] = set()
        self._opens_lazily = False
        self._last_acts: set[Operation] = set()

    def name(self, value: SSAValue) -> str:
        op = definer(value)
        if isinstance(op, ir.DoneOp):
            return "codir_give(&codir_gave, codir_f->done)"
        if isinstance(op, ir.FamilyOp):
            return op.index_name.data
        if isinstance(op, ir.SlotOp):
            slot = f"codir_counter_slot(&codir_f->{slot_field(op.identifier.data)})"
            return f"({self._open()}, {slot})" if self._opens_lazily else slot
        return op.identifier.data if value in self._copies else self._place(op)

    def member(self, family: ir.FamilyOp, index: str) -> str:
        return f"codir_pick({_HEADER}, &codir_f->{slot_field(family.identifier.data)}, {index})"

    def leave(self) -> str:
        return "goto codir_finish"

    def piece(self, op: Operation) -> str:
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

    def _place(self, op: ir.Declaration) -> str:
        return f"{'codir_x' if op in self.plan.extension else 'codir_f'}->{op.identifier.data}"

    def _open(self) -> str:
        return f"codir_open_{self.plan.task}(codir_f, &codir_opened)"

    def _say(self, *lines: str) -> None:
        self.writer.lines(*(f"    {line}" for line in lines))

    def _say_at(self, op: Operation, line: str) -> None:
        self.writer.put(location(op), line, indent=4)

    def _begin(self, op: Operation, signature: str) -> None:
        self.writer.lines("")
        self.writer.put(location(op), f"{signature} {{", indent=0)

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

    def start(self) -> None:
        plan = self.plan
        self._begin(plan.op, f"CODIR_TASK void {plan.tasks[plan.task]}(void *codir_argument)")
        self._say(f"{frame_type(plan)} *const codir_f = codir_argument;", "codir_begin(sizeof *codir_f, 1);")
        body = plan.inlined.op if plan.inlined and plan.inlined.task is None else plan.leaf
        clauses = [v for codelet in plan.codelets for v in codelet.op.operands[1:]]
        used = self._with_shapes([*mentions([*clauses, *(op.value for op in plan.initialisers.values())])])
        self._initialise(used | self._with_shapes(mentions_in(body) if body else ()))
        if plan.lazy and body:
            self._opens_lazily = True
            self._say("_Bool codir_opened = 0;")
            self._body(body)
            self._say("if (codir_gave && !codir_opened) {", f"    codir_discard({_HEADER});", "} else {")
            self._say(f"    {self._open()};", f"    {self._end('codir_gave')}", "}")
        else:
            self._open_slots()
            if body:
                self._body(body)
            elif plan.inlined:
                self._call_shared_body(plan.inlined)
            self._say(self._end("codir_gave") if body or plan.inlined else self._end("0", fired=False))
        self.writer.lines("}")

    def firing(self, codelet: Codelet, name: str) -> None:
        frame = frame_type(self.plan)
        self._begin(codelet.op, f"CODIR_TASK void {name}(void *codir_argument)")
        if codelet.indexed:
            self._say("codir_member *const codir_m = codir_slot_member((codir_slot)codir_argument);")
            self._say(f"{frame} *const codir_f = (void *)codir_m->frame;")
        else:
            offset = f"__builtin_offsetof({frame}, {slot_field(codelet.name)})"
            self._say("codir_counter *const codir_c = codir_slot_counter((codir_slot)codir_argument);")
            self._say(f"{frame} *const codir_f = (void *)((char *)codir_c - {offset});")
        self._say("codir_begin(sizeof *codir_f, 0);")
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
        self._rearm(codelet, f"codir_counter_slot(&{_field(codelet)})")

    def _rearm(self, codelet: Codelet, slot: str) -> None:
        if codelet.reset != 0:
            self._say(f"codir_reset_by(codir_later, {slot}, {self._reset(codelet, 'codir_m->index')});")

    def _end(self, gave: str, *, fired: bool = True) -> str:
        flags = " | ".join(["CODIR_FIRED"] * fired + ["CODIR_EXTENDED"] * self.plan.extended)
        return f"codir_end({_HEADER}, {gave}, {flags or 0});"

    def _body(self, op: ir.Body, index: str = "") -> None:
        self._last_acts = last_acts(op, self._can_wait)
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

    def _with_shapes(self, values: Iterable[SSAValue]) -> set[SSAValue]:
        """The values, and those that the types of pointers to arrays of run-time length depend on."""
        result = set(values)
        for op in reversed(list(self.plan.op.body.block.ops)):
            if (
                isinstance(op, ir.Declaration)
                and op.result in result
                and self.plan.variables[op.result].shaped
            ):
                result.update(mentions(op.inputs))
        return result

    def _load(self, body: ir.Body) -> None:
        used = self._with_shapes(mentions_in(body))
        if any(op.result in used for op in self.plan.extension):
            self._find_extension()
        for op in self.plan.op.body.block.ops:
            if isinstance(op, ir.Declaration) and op.result in used:
                self._copy(op)

    def _copy(self, op: ir.Declaration) -> None:
        if self.plan.is_copied(op.result) and op.result not in self._copies:
            place = self._place(op)
            if self.plan.variables[op.result].shaped:
                declaration = self._shaped(op)
            else:
                declaration = f"__typeof__({place}) {op.identifier.data}"
            self._say(f"{declaration} = {place};")
            self._copies.add(op.result)

    def _shaped(self, op: ir.Declaration) -> str:
        return "__attribute__((unused)) " + substitute(op, self.value, op.identifier.data)

    def _find_extension(self) -> None:
        address = "codir_f->codir_extension"
        if (alignment := self._extension_alignment()) > FRAME_ALIGNMENT:
            address = f"codir_round_up({address}, {alignment})"
        self._say(f"__attribute__((unused)) {extension_type(self.plan)} *const codir_x = {address};")

    def _extension_alignment(self) -> int:
        return max(
            [FRAME_ALIGNMENT, *(self.plan.variables[op.result].alignment for op in self.plan.extension)]
        )

    def _initialise(self, used: set[SSAValue]) -> None:
        """Runs the initialisers in order. Those that need the extension wait until it exists."""
        plan, variables = self.plan, children(self.plan.op, ir.VariableOp)
        shaped = [op.result for op in variables if plan.variables[op.result].shaped]
        used = used | self._with_shapes(shaped)
        early, late = variables[: plan.extend_after], variables[plan.extend_after :]
        waiting = [op for op in early if op in plan.extension or op in plan.postponed]
        before: list[ir.Declaration] = [
            *children(plan.op, ir.ParameterOp),
            *(op for op in early if op not in waiting),
        ]
        for op in [*before, None, *waiting, *late]:
            if op is None:
                self._extend()
                continue
            if initialiser := plan.initialisers.get(op.result):
                self._set(op, initialiser)
            if op.result in used:
                self._copy(op)

    def _set(self, op: ir.Declaration, initialiser: ir.InitialiseOp) -> None:
        place, variable = self._place(op), self.plan.variables[op.result]
        if variable.shaped:
            self._copies.add(op.result)
            self._say_at(initialiser, f"{self._shaped(op)} = {self.value(initialiser.value)};")
            self._say(f"{place} = (void *){op.identifier.data};")
            return
        value = self.value(initialiser.value)
        if variable.assignable and not value.startswith("{"):
            self._say_at(initialiser, f"{place} = {value};")
        else:
            first = f"__typeof__({place}) codir_first = {value};"
            self._say_at(
                initialiser, f"{{ {first} {store(place, 'codir_first', assignable=variable.assignable)} }}"
            )

    def _extend(self) -> None:
        plan = self.plan
        if not plan.extended:
            return
        padding = self._extension_alignment() - 1
        own = f"((sizeof({extension_type(plan)}) + {padding}) & ~15ull)" if plan.extension else "0"
        for family in plan.families:
            self._say_at(
                family.op,
                f"{_field(family)}.size = codir_checked_size(({self.value(family.op.operands[3])}));",
            )
        sizes = [own, *(f"codir_family_bytes(&{_field(f)}, {f.columns})" for f in plan.families)]
        self._say(f"codir_f->codir_extension = codir_extend_by({' + '.join(sizes)});")
        room = f"(char *)codir_f->codir_extension + {own}"
        for family in plan.families:
            room = f"codir_place_family(&{_field(family)}, {family.columns}, {room})"
        self._say(*[f"{room};"] * bool(plan.families))
        if plan.extension:
            self._find_extension()

    def _count(self, codelet: Codelet) -> str:
        """Where a count that is not constant is kept while the slots open."""
        if codelet.count is not None:
            return str(codelet.count)
        return (
            f"codir_column(&{_field(codelet)}, 0)[codir_k]"
            if codelet.indexed
            else f"codir_count_{codelet.name}"
        )

    def _reset(self, codelet: Codelet, index: str = "codir_k") -> str:
        if codelet.reset is not None:
            return str(codelet.reset)
        if codelet.indexed:
            return f"codir_column(&{_field(codelet)}, {codelet.columns - 1})[{index}]"
        return f"codir_f->codir_reset_{codelet.name}"

    def _open_slots(self) -> None:
        plan = self.plan
        slots = [codelet for codelet in plan.codelets if codelet.has_slot]
        self._say(f"codir_open_frame({_HEADER}, sizeof *codir_f);")
        for codelet in slots:
            self._open_slot(codelet)
        for codelet in slots:
            if codelet is plan.inlined or (codelet.count is not None and codelet.count > 0):
                continue
            slot = f"codir_counter_slot(&{_field(codelet)})"
            if codelet.indexed:
                slot = f"codir_member_slot({_HEADER}, {_field(codelet)}.members + codir_k)"
            release = f"codir_let_go({slot}, {self._count(codelet)}, {self._reset(codelet)});"
            self._say(*([self._loop(codelet), f"    {release}"] if codelet.indexed else [release]))

    @staticmethod
    def _loop(family: Codelet) -> str:
        return f"for (int codir_k = 0, codir_n = {_field(family)}.size; codir_k < codir_n; codir_k++)"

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
            member = f"{_field(codelet)}.members + codir_k"
            self._say(f"codir_open_member({_HEADER}, {member}, {task}, codir_k, {state});", "}")
        elif codelet is self.plan.inlined:
            self._say(f"codir_open_firing({_HEADER}, &{_field(codelet)}, {task}, {reset} == 0);")
        else:
            self._say(f"codir_open_counter({_HEADER}, &{_field(codelet)}, {task}, {state});")
