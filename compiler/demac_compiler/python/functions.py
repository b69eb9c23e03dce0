"""Whole functions: a helper becomes a C function, and a procedure one that may wait."""

from __future__ import annotations

from contextlib import suppress

from . import creation, elementwise, explicit, hints, results, syntax
from .body import Body
from .code import Block, Code
from .flow import Unreachable
from .formulas import formula
from .numeric import Type
from .parameters import PARAMETER, Parameters
from .shapes import cells, contents, general, has_lists, join, pointers
from .source import Refusal
from .statements import Translator
from .unit import Form, Request, Summary, Unit
from .values import NONE, ZERO, Static, Tuple, Value, scalar


def guess(request: Request) -> Summary:
    """What a recursive call takes a function to return before its body is known."""

    def shape(kind: hints.Kind) -> Value | None:
        if isinstance(kind, tuple):
            items = [item for each in kind if (item := shape(each))]
            return Tuple(tuple(items)) if len(items) == len(kind) else None
        return scalar(kind, "") if isinstance(kind, Type) else kind if isinstance(kind, Static) else None

    definition = request.definition
    return Summary(shape(hints.result_kind(definition)) if syntax.returns_values(definition.node) else NONE)


def write(unit: Unit, form: Form) -> None:
    request, definition = form.request, form.request.definition
    code = Code(definition.node.lineno)
    body = Translator(unit, definition, code)
    parameters = Parameters(body, request)
    parameters.declare()
    opening, outputs = code.hole(), dict(body.variables)
    if definition.is_explicit:
        form.lines = explicit.write(body, opening, parameters.declared)
        form.summary = Summary(NONE, _parameters(body.written), _parameters(body.fetched))
    else:
        with suppress(Unreachable):
            body.execute(definition.node.body)
            _fall_off(body)
        form.summary = _summary(body, form.summary, request)
        with code.into(opening):
            for name in request.unsized:  # one that is read starts as zeros
                if name in form.summary.fetched:
                    elementwise.fill(body, creation.as_array(outputs[name]), ZERO)
        (_end_procedure if request.is_procedure else _end_helper)(body, form, parameters, opening)
        form.lines = code.finished(code.block)
    if request.is_procedure:
        form.head = f"void {form.name}({', '.join([*parameters.declared, 'codir_slot done'])})"
        form.clauses = [*_placement(parameters), *parameters.sections(form.summary)]
        form.entry_clauses = parameters.entry_clauses


def _fall_off(body: Translator) -> None:
    definition = body.definition
    if any(exit.value != NONE for exit in body.exits.values()) or hints.result_kind(definition) not in (
        None,
        NONE,
    ):
        if not syntax.returns_values(definition.node):
            raise definition.error(
                definition.node, f"`{definition.name}` is annotated with a result, and returns none"
            )
        body.code.number = definition.node.body[-1].lineno
        body.fail(f"TypeError: {definition.name} ended without returning a value")
    body.code.number = definition.node.end_lineno or 1
    body.leave(NONE)


def _parameters(owners: set[str]) -> frozenset[str]:
    return frozenset(owner.removeprefix(PARAMETER) for owner in owners if owner.startswith(PARAMETER))


def _returned(body: Body) -> set[str]:
    return {
        owner for pointer in pointers(*(e.value for e in body.exits.values())) for owner in pointer.owners
    }


def _summary(body: Body, assumed: Summary, request: Request) -> Summary:
    result = assumed.result
    for exit in body.exits.values():
        with body.definition.blaming(exit.node):
            try:
                result = join(result, general(exit.value)) if result else general(exit.value)
            except Refusal as refusal:
                raise Refusal(f"the result of `{body.definition.name}` {refusal}") from None
    memory, returned = body.memory, _returned(body)
    has_outlets = bool(pointers(result or NONE)) or any(has_lists(shape) for _, shape in request.arguments)
    links = assumed.links or (has_outlets and memory.has_any(memory.pinned))
    return Summary(
        result,
        assumed.written | _parameters(body.written),
        assumed.fetched | _parameters(body.fetched),
        assumed.pinned | _parameters(memory.pinned),
        assumed.returned | _parameters(returned),
        not request.is_procedure and (assumed.bequeaths or links or memory.has_any(returned)),
        links,
    )


def _end_helper(body: Body, form: Form, parameters: Parameters, opening: Block) -> None:
    code, summary, shape = body.code, form.summary, form.summary.result or NONE
    types = cells(shape)
    c_type = body.unit.struct(types) if types[1:] else types[0] if types else "void"
    heir = parameters.add_pointer("codir_py_block *", "heir") if summary.bequeaths else ""
    form.head = f"static {c_type} {form.name}({', '.join(parameters.declared) or 'void'})"
    chains = body.memory.finish(opening, _returned(body))
    for exit in body.exits.values():
        with code.into(exit.hole):
            code.number = exit.number
            value = code.settled(exit.value) if chains else exit.value
            for chain in chains:
                kept = [pointer.code for pointer in pointers(value) if chain in pointer.owners]
                is_linked = summary.links and chain in body.memory.pinned
                if not is_linked:
                    body.memory.collect(chain, kept)
                if is_linked or kept:
                    code.emit(f"codir_py_bequeath({chain}, {heir});")
            codes = ", ".join(contents(shape, value))
            code.emit(f"return ({c_type}){{{codes}}};" if types[1:] else f"return {codes}".strip() + ";")


def _end_procedure(body: Body, form: Form, parameters: Parameters, opening: Block) -> None:
    code = body.code
    with code.into(code_before := Block()), body.definition.blaming(body.definition.node):
        outputs = results.Outputs(body, parameters, form.summary.result or NONE)
    opening.append(code_before)
    chains = body.memory.finish(opening, set())
    for exit in body.exits.values():
        with code.into(exit.hole), body.definition.blaming(exit.node):
            code.number = exit.number
            stores = outputs.stores(exit.value)
            last = stores.pop() if stores else None
            code.emit(*(f"*{pointer} = {value};" for pointer, value in stores))
            for chain in chains:
                body.memory.collect(chain, ())
            code.emit(f"codir_return({last[1]}, {last[0]});" if last else "return;")


def _placement(parameters: Parameters) -> list[str]:
    definition = parameters.request.definition
    clauses = ["waits"] * (not definition.is_explicit)
    if (decorated := definition.decorated) and decorated.on:
        clauses.append(f"on({decorated.on})")
    if decorated and decorated.node is not None:
        with definition.blaming(definition.node):
            node = hints.parsed(decorated.node)
            clauses.append(f"node({formula(node, definition, parameters.values)})")
    return clauses
