"""What every generated function of a procedure does: naming the frame's variables, and initialising them."""

from collections.abc import Iterable

from xdsl.ir import Operation, SSAValue

from ..codir import dialect as ir
from ..codir.structure import children, definer, location, mentions, mentions_in
from ..codir.writer import Speller, Writer, substitute
from .frame import extension_type, slot_field, store
from .plan import FRAME_ALIGNMENT, Codelet, Plan

HEADER = "&codir_f->codir_header"


def field(codelet: Codelet) -> str:
    return f"codir_f->{slot_field(codelet.name)}"


class Function(Speller):
    """One generated function, in which `codir_f` is the frame."""

    def __init__(self, writer: Writer, plan: Plan) -> None:
        self.writer, self.plan = writer, plan
        self._copies: set[SSAValue] = set()

    def name(self, value: SSAValue) -> str:
        op = definer(value)
        if isinstance(op, ir.FamilyOp):
            return op.index_name.data
        if isinstance(op, ir.SlotOp):
            return f"codir_counter_slot(&codir_f->{slot_field(op.identifier.data)})"
        return op.identifier.data if value in self._copies else self._place(op)

    def piece(self, op: Operation) -> str:
        if isinstance(op, ir.FiringOp):
            return f"codir_fire_in_place({self.plan.tasks[self.plan.fused[op]]})"
        return super().piece(op)

    def member(self, family: ir.FamilyOp, index: str) -> str:
        return f"codir_pick({HEADER}, &codir_f->{slot_field(family.identifier.data)}, {index})"

    def _place(self, op: ir.Declaration) -> str:
        return f"{'codir_x' if op in self.plan.extension else 'codir_f'}->{op.identifier.data}"

    def _say(self, *lines: str) -> None:
        self.writer.lines(*(f"    {line}" for line in lines))

    def _say_at(self, op: Operation, line: str) -> None:
        self.writer.put(location(op), line, indent=4)

    def _begin(self, op: Operation, signature: str) -> None:
        self.writer.lines("")
        self.writer.put(location(op), f"{signature} {{", indent=0)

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
                f"{field(family)}.size = codir_checked_size(({self.value(family.op.operands[3])}));",
            )
        sizes = [own, *(f"codir_family_bytes(&{field(f)}, {f.columns})" for f in plan.families)]
        self._say(f"codir_f->codir_extension = codir_extend_by({' + '.join(sizes)});")
        room = f"(char *)codir_f->codir_extension + {own}"
        for family in plan.families:
            room = f"codir_place_family(&{field(family)}, {family.columns}, {room})"
        self._say(*[f"{room};"] * bool(plan.families))
        if plan.extension:
            self._find_extension()
