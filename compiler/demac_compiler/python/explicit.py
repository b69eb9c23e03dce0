"""The explicit form: a procedure's statements set up its frame, and its inner functions are codelets."""

from __future__ import annotations

import ast
import inspect
from contextlib import suppress
from dataclasses import dataclass

from . import calls, markers, mixing, syntax
from .body import CAPTURED
from .code import Block, Line, is_free_in_c, renamed, words
from .flow import Unreachable
from .memory import Memory
from .numeric import I64
from .shapes import admit, cells, contents, general, has_lists
from .source import Definition, Refusal
from .statements import Translator
from .values import NONE, ZERO, Cell, Number, Slot, Static, describe, integer


@dataclass(frozen=True)
class _Codelet:
    definition: Definition
    slot: str
    index: str
    clauses: str


def write(body: Translator, opening: Block, parameters: list[str]) -> list[Line]:
    definition, code = body.definition, body.code
    if definition.is_async:
        raise definition.error(
            definition.node, "a procedure with a `done` parameter never awaits; write `def`"
        )
    nodes = [node for node in definition.node.body if _decorator(body, node)]
    setting = [node for node in definition.node.body if node not in nodes]
    if not nodes:
        body.variables["done"], body.frame = Slot("done"), Memory(code, ())
        _fire(body, opening, ())
        return code.finished(code.block)
    for node in setting:
        if node.lineno > nodes[0].lineno and not isinstance(node, ast.FunctionDef):
            raise definition.error(node, "only codelets and functions can follow the first codelet")
    try:
        body.execute(setting)
    except Unreachable:
        nodes = []
    if body.exits or not nodes:
        place = next(iter(body.exits), definition.node)
        raise definition.error(place, "the statements above the first codelet must run to their end")
    codelets = [_declare(body, node) for node in nodes]
    _share(body)
    chains = body.memory.finish(opening, set())
    body.variables |= {each.definition.name: Slot(each.slot, bool(each.index)) for each in codelets}
    lines = _frame(body)
    for codelet in codelets:
        lines += _codelet(body, codelet, chains)
    taken = words(*parameters, *(line.text for line in lines))
    names = {each.definition.name: each.slot for each in codelets if each.definition.name not in taken}
    return renamed(lines, {slot: name for name, slot in names.items() if is_free_in_c(name)})


def _decorator(body: Translator, node: ast.stmt) -> ast.expr | None:
    if not isinstance(node, ast.FunctionDef) or len(node.decorator_list) != 1:
        return None
    decorator = node.decorator_list[0]
    is_codelet = body.evaluate(decorator.func if isinstance(decorator, ast.Call) else decorator)
    return decorator if is_codelet == Static(markers.codelet) else None


def _declare(body: Translator, node: ast.stmt) -> _Codelet:
    assert isinstance(node, ast.FunctionDef)
    decorator = node.decorator_list[0]
    code, definition = body.code, body.definition.inner(node)
    with body.at(decorator):
        named = {str(each.arg): each.value for each in getattr(decorator, "keywords", ())}
        try:
            given = (
                inspect.signature(markers.codelet).bind(*getattr(decorator, "args", ()), **named).arguments
            )
        except TypeError as error:
            raise Refusal(f"`codelet` takes `count`, `reset` and `each`: {error}") from None
        if len(definition.parameters) != ("each" in given):
            raise Refusal("a codelet with `each` has one parameter, its index, and any other has none")
        slot = code.name(node.name)
        index = code.name(definition.parameters[0].arg) if "each" in given else ""
        count, reset = (_count(body, given.get(name), index) for name in ("count", "reset"))
        family = f" each({index}, {_count(body, given['each'], '')})" if index else ""
    return _Codelet(definition, slot, index, f"id({slot}) dep({count}, {reset}){family}")


def _count(body: Translator, node: ast.expr | None, index: str) -> str:
    """A count as C over the frame. That of an `each` may be a function of the index."""
    code, value = body.code, ZERO if node is None else body.evaluate(node)
    function = calls.definition_of(body.unit, value.subject) if isinstance(value, Static) and index else None
    if not function:
        return mixing.whole(code, value, "a count").code
    frame, code.declarations = code.declarations, {}
    with code.into(Block()) as block:
        result = calls.call_helper(body, function, calls.bound(body, function, [integer(index)], {}))
        code.emit(f"{mixing.whole(code, result, 'a count').c(I64)};")
    lines, code.declarations = code.finished(block), frame
    return f"({{ {' '.join(line.text for line in lines)} }})"


def _share(body: Translator) -> None:
    """Gives each variable that a codelet assigns one place in the frame."""
    for name in dict.fromkeys(syntax.nonlocals(body.definition.node)):
        with body.at(body.definition.node):
            if name not in body.variables:
                body.assign(ast.copy_location(ast.Name(name, ast.Store()), body.definition.node), ZERO)
            if not isinstance(value := body.look_up(name), Number):
                raise Refusal(f"a codelet can assign only numbers, and `{name}` is {describe(value)}")
        holder = body.unit.holder((body.definition.node, name))
        shape = admit(holder, general(value))
        names = (
            body.code.let(name, *pair) for pair in zip(cells(shape), contents(shape, value), strict=True)
        )
        body.variables[name] = Cell(holder, shape, tuple(names))


def _frame(body: Translator) -> list[Line]:
    """A frame has only declarations, so each run of other statements is an initialiser."""
    code, frame, run, depth = body.code, list[Line](), list[Line](), 0

    def end_run() -> None:
        if run:
            number, names = (
                run[0].number,
                sorted(words(*(line.text for line in run)) & code.declarations.keys()),
            )
            frame.extend(Line(f"{code.declarations.pop(name)};", number) for name in names)
            frame.extend(
                [
                    Line(f"int {code.name('ready')} = ({{", number),
                    *run,
                    Line("0;", number),
                    Line("});", number),
                ]
            )
            run.clear()

    for line in code.finished(code.block, declares=False):
        name, *others = line.text.split(" = ", 1)
        if not depth and name in code.declarations and name not in words(*(each.text for each in run)):
            end_run()
            used = sorted(words(*others) & code.declarations.keys())
            frame.extend(Line(f"{code.declarations.pop(each)};", line.number) for each in used)
            frame.append(Line(f"{code.declarations.pop(name)} = {others[0]}", line.number))
        else:
            run.append(line)
        depth += line.text.endswith("{") - line.text.startswith("}")
    end_run()
    return frame


def _codelet(frame: Translator, codelet: _Codelet, chains: tuple[str, ...]) -> list[Line]:
    code, definition = frame.code, codelet.definition
    body = Translator(frame.unit, definition, code)
    body.frame, body.written, body.fetched = frame.memory, frame.written, frame.fetched
    body.declared = {name: of for name, of in frame.declared.items() if name not in definition.locals}
    body.variables = {
        CAPTURED + name: value for name, value in (frame.variables | {"done": Slot("done")}).items()
    }
    if codelet.index:
        body.variables[definition.parameters[0].arg] = integer(codelet.index)
    with code.into(Block()) as block:
        code.number = number = definition.node.lineno
        _fire(body, code.hole(), chains)
    if body.memory.has_any(body.memory.pinned) and any(map(has_lists, frame.variables.values())):
        raise definition.error(
            definition.node, "a codelet cannot put its own arrays or lists in the frame's lists"
        )
    opening = [Line(f"#pragma codir cod {codelet.clauses}", number), Line("{", number)]
    return [*opening, *code.finished(block), Line("}", definition.node.end_lineno or number)]


def _fire(body: Translator, opening: Block, chains: tuple[str, ...]) -> None:
    """One firing. That which gives `done` frees the `chains` of the frame as it ends."""
    code = body.code
    body.gave_done = code.let("gave", "_Bool", "0") if chains else ""
    with suppress(Unreachable):
        body.execute(body.definition.node.body)
        body.leave(NONE)
    own = body.memory.finish(opening, set())
    for exit in body.exits.values():
        if exit.value != NONE:
            raise body.definition.error(
                exit.node, "a codelet returns nothing; write the result to an `Out` array"
            )
        with code.into(exit.hole):
            for chain in own:
                body.memory.collect(chain, ())
            code.emit(*(f"if ({body.gave_done}) codir_py_sweep({chain});" for chain in chains), "return;")
