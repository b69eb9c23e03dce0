"""A procedure that forks and joins, as a C function that calls its callees, over <codir_nesting.h>."""

from collections.abc import Mapping

from xdsl.ir import Operation

from ..codir import dialect as ir
from ..codir.structure import callee, definer, invokes, location, mentions, mentions_in
from ..codir.writer import PlainSpeller, Writer, stub
from . import base_case
from .frame import argument_list, arguments_end, frame_type, parameter_list, store_arguments
from .function import Function
from .nesting import Nest
from .plan import Plan

_NEST = "&codir_n"


def write(
    writer: Writer, plan: Plan, nest: Nest, plans: Mapping[ir.ProcedureOp, Plan], *, movable: bool
) -> None:
    writer.lines("", "#if CODIR_NESTS")
    _write_invokers(writer, plan, nest, movable=movable)
    _Nested(writer, plan, nest, plans).write_function()
    writer.lines("#endif")
    writer.forget_line()


def call_from_start(plan: Plan) -> str:
    """Runs the instance whose frame is `codir_f`, and is true if its `done` is still to be signalled."""
    return f"codir_nested_{plan.task}(codir_self.offers, codir_ladder(), {argument_list(plan, 'codir_f->')})"


def _signature(plan: Plan) -> str:
    place = "codir_offer *codir_base, codir_frame *codir_outer"
    return f"static _Bool codir_nested_{plan.task}({place}, {parameter_list(plan)})"


def _write_invokers(writer: Writer, plan: Plan, nest: Nest, *, movable: bool) -> None:
    """`codir_call` runs an invoke now. `codir_fork` does that, or else offers it to thieves."""
    number, frame, at, arguments = plan.task, frame_type(plan), location(plan.op), argument_list(plan)
    end = arguments_end(plan)
    layout = f"sizeof({frame}), __builtin_offsetof({frame}, done), {end}"
    writer.lines(
        f'_Static_assert({end} <= sizeof(codir_offer), "an offer holds the arguments");',
        *[f'_Static_assert(sizeof({frame}) <= {nest.frame_bytes}, "a rung holds the frame");']
        * bool(nest.join),
        f"static const codir_callee codir_callee_{number} =",
        f"    {{{plan.tasks[number]}, {layout}, {int(movable)}}};",
    )
    writer.put(at, f"{_signature(plan)};", indent=0)

    writer.put(
        at,
        f"CODIR_SUPPORT _Bool codir_call_{number}(codir_nest *codir_n, {parameter_list(plan)}) {{",
        indent=0,
    )
    writer.lines(
        "    if (codir_may_nest(codir_n->rung))",
        f"        return codir_nested_{number}(codir_n->top, codir_n->rung, {arguments});",
        "    codir_refuse_nesting();",
        f"    {stub(plan.function)}({arguments});",
        "    return 0;",
        "}",
    )
    how = "codir_nest *codir_n, _Bool codir_peels, _Bool codir_calls"
    writer.put(at, f"CODIR_SUPPORT void codir_fork_{number}({how}, {parameter_list(plan)}) {{", indent=0)
    writer.lines("    codir_nest_fork(codir_n);")
    if case := base_case.find(plan):
        stored = _stored(case.act, [PlainSpeller().value(value) for value in case.act.operands[:-1]])
        peeled = (
            f"if (codir_peels && {case.condition}) {{ {stored}; codir_nest_return(codir_n, 1); return; }}"
        )
        writer.put(location(case.act), peeled, indent=4)
    writer.lines(
        "    if (codir_calls) {",
        f"        codir_nest_return(codir_n, codir_call_{number}(codir_n, {arguments}));",
        "        return;",
        "    }",
        f"    {frame} *codir_f = (void *)codir_n->top;",
        *store_arguments(plan),
        f"    codir_publish(codir_n, &codir_callee_{number});",
        "}",
    )


def _stored(act: Operation, operands: list[str]) -> str:
    """What an act does before it signals."""
    if isinstance(act, ir.SyncOp):
        return "(void)(*({1}) = ({0}))".format(*operands)
    if isinstance(act, ir.SyncCopyOp):
        return "(void)__builtin_memmove({1}, {0}, (__SIZE_TYPE__)({2}) * sizeof *({0}))".format(
            *(f"({operand})" for operand in operands)
        )
    return "(void)0"


class _Nested(Function):
    """`codir_n` is the instance's `codir_nest`. Without a join, the frame is a local variable."""

    def __init__(self, writer: Writer, plan: Plan, nest: Nest, plans: Mapping[ir.ProcedureOp, Plan]) -> None:
        super().__init__(writer, plan)
        self._nest, self._plans, self._label = nest, plans, ""

    def leave(self) -> str:
        return f"goto {self._label}"

    def piece(self, op: Operation) -> str:
        if isinstance(op, ir.ExpectOp):
            return f"codir_nest_expect({_NEST}, ({self.value(op.count)}))"
        if not isinstance(op, ir.Signalling):
            return super().piece(op)
        operands, gives = (
            [self.value(value) for value in op.operands[:-1]],
            isinstance(definer(op.slot), ir.DoneOp),
        )
        if not isinstance(op, ir.InvokeOp):
            signal = f"codir_nest_give({_NEST}, 1)" if gives else f"codir_nest_signal({_NEST})"
            return f"({_stored(op, operands)}, {signal})"
        target, given = self._callee(op), "".join(f"({operand}), " for operand in operands)
        if gives:
            call = f"codir_call_{target.task}({_NEST}, {given}codir_f->done)"
            return f"(codir_nest_give({_NEST}, 0), codir_n.invoked++, codir_n.paid = {call})"
        # Only its own base case, so that a fault still names the right codelet.
        how = f"{int(target is self.plan)}, {int(op in self._nest.in_place)}"
        return f"codir_fork_{target.task}({_NEST}, {how}, {given}codir_nest_slot({_NEST}))"

    def _callee(self, invoke: ir.InvokeOp) -> Plan:
        target = callee(invoke)
        assert target is not None
        return self._plans[target]

    def write_function(self) -> None:
        plan, join, frame = self.plan, self._nest.join, frame_type(self.plan)
        start = plan.tasks[plan.task]
        firing = plan.tasks[join.task] if join and join.task is not None else "0"
        self._begin(plan.op, _signature(plan))
        self._say(f"codir_nest codir_n = codir_begin_nest(codir_base, codir_outer, {start}, {firing});")
        if join:
            self._say(f"{frame} *const codir_f = (void *)codir_n.rung;")
        else:
            self._say(f"{frame} codir_local, *const codir_f = &codir_local;")
        self.writer.lines(*store_arguments(plan))

        self._say("{")
        clauses = [*([join.op.count] if join else []), *(op.value for op in plan.initialisers.values())]
        self._initialise({*mentions(clauses), *mentions_in(self._nest.first)})
        if join:
            self._say_at(join.op, f"codir_n.owed = codir_checked_count(({self.value(join.op.count)}));")
            self._say("codir_n.owed *= codir_n.owed > 0;", f"codir_n.reset = {join.reset};")
        self._code(self._nest.first, "codir_forked")
        if not join:
            self._say(
                f"codir_count_nested({_NEST});",
                "if (!codir_n.gave)",
                f"    codir_strand(&codir_callee_{plan.task}, codir_f);",
            )
            self._say("return codir_n.paid;")
        else:
            end = f"return codir_end_nest({_NEST}, {start}, &codir_f->done, {{}});"
            self._say("if (codir_n.gave)", f"    {end.format(0)}", f"codir_count_nested({_NEST});")
            self._drain()
            self._say(f"if (!codir_nest_joins({_NEST}))", f"    {end.format(0)}", "{")
            self._copies.clear()
            self._load(join.op)
            self._code(join.op, "codir_joined")
            self._say(end.format(1))
        self.writer.lines("}")

    def _code(self, body: ir.Body, label: str) -> None:
        self._label = label
        self.write(self.writer, body.body.block.ops)
        self.writer.lines("    }", f"{label}: __attribute__((unused));")

    def _drain(self) -> None:
        """Calls the invokes that are still on offer, newest first."""
        offered = [op for op in invokes(self._nest.first) if op not in self._nest.in_place]
        targets = list({plan.task: plan for plan in map(self._callee, offered)}.values())
        if not targets:
            return
        # Said outright, so that the C compiler need not make a loop for a single offer.
        most = "" if self._nest.loops else f"codir_i++ < {len(offered)} && "
        self._say("const codir_callee *codir_c;")
        self._say(f"for (__attribute__((unused)) int codir_i = 0; {most}(codir_c = codir_reclaim({_NEST}));)")
        for target in targets:
            test = "" if target is targets[-1] else f"if (codir_c == &codir_callee_{target.task}) "
            arguments = argument_list(
                target, f"(({frame_type(target)} *)codir_n.top)->", f"codir_nest_slot({_NEST})"
            )
            call = f"codir_nest_return({_NEST}, codir_call_{target.task}({_NEST}, {arguments}));"
            self._say(f"    {'else ' * (target is not targets[0])}{test}{call}")
