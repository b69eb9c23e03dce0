"""The code that does what one call does: its arguments bound, and its `return`s turned into assignments."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import combinations

from ...errors import RefusedError
from ...meta.nodes import Node
from ...meta.texts import dedented
from ...meta.types import Array, Pointer, Reference, Void, is_number
from ...plain import uses
from ..support.certainty import cannot_fail
from ..support.rewriting import (
    Change,
    braced,
    indent_of,
    lines,
    one_level,
    render,
    replacing,
    require_editable,
)
from ..support.spelling import (
    Names,
    decayed_declarator,
    declarator,
    is_cpp,
    name_offset,
    operand,
    renaming,
    words,
)
from ..support.touches import is_writable_elsewhere, may_write, touches
from .bodies import followed, inside, is_last
from .callees import scope_bindings


class Expansion:
    def __init__(self, call: Node, callee: Node, names: Names) -> None:
        self.call, self.callee, self.names = call, callee, names
        self.level = one_level(call)
        self._changes: list[Change] = []
        self._spelt: dict[str, str] = {}
        self._arguments = dict(zip(callee.parameters, call.arguments, strict=True))
        for parameter, argument in self._arguments.items():
            if parameter.initialiser and (argument.start == argument.end or not argument.editable):
                raise RefusedError(call.location, f"it leaves `{parameter.name}` to its default")
            require_editable(argument)
        given = [*call.arguments, *filter(None, [call.receiver])]
        if any(touches(a).conflicts(touches(b)) for a, b in combinations(given, 2)):
            raise RefusedError(
                call.location, "the result depends on the order in which its arguments are evaluated"
            )

    def as_expression(self) -> str | None:
        """For a function that only returns something, if its arguments can stand for its parameters."""
        callee, statements = self.callee, self.callee.body.children
        value = statements[0].parts.get("expression") if len(statements) == 1 else None
        if (
            value is None
            or statements[0].kind != "Return"
            or not value.editable
            or not is_number(callee.type)
        ):
            return None
        has_comment = re.search(r"/[/*]", callee.body.text)
        if has_comment or self._uses_this() or scope_bindings(callee) or not touches(value).is_pure:
            return None
        members = (each.target for node in (value, self.call) for each in node.walk("Member"))
        if any(each is not None and each.kind == "Field" and each.cursor.is_bitfield() for each in members):
            return None  # its type is not the one that it was declared with
        changes = []
        for parameter, argument in self._arguments.items():
            mentions = uses.uses(parameter)
            is_simple = argument.is_a("Name", "Literal") or (
                len(mentions) == 1 and not any(argument.walk("Call"))
            )
            if not is_simple or not touches(argument).is_pure or not self._can_stand(parameter, argument):
                return None
            changes += [replacing(each, operand(argument)) for each in mentions]
        text = operand(value, changes)
        return text if value.type == callee.type else f"({self._result('')}){text}"

    def as_statements(self, is_used: bool) -> tuple[str, str]:
        """Code to run first, and then an expression for the result."""
        callee = self.callee
        self._rename_locals()
        head = [*scope_bindings(callee), *self._receiver(), *self._parameters()]
        is_wanted = is_used and not isinstance(callee.type, Void)
        result = self.names.fresh(f"{callee.name if callee.name.isidentifier() else 'operator'}_result")
        returns = list(callee.body.walk("Return"))
        early = [each for each in returns if not is_last(each, callee.body)]
        deep = [each for each in early if any(each.ancestors("Loop", "Switch"))]
        flag = self.names.fresh("returned") if deep else ""
        changes = [
            self._return(each, result * is_wanted, each in early, flag * (each in deep)) for each in returns
        ]
        owners = dict.fromkeys(owner for each in deep for owner in each.ancestors("Loop", "Switch"))
        changes += followed(list(owners), f"if ({flag})\n{self.level}break;")
        body = inside(callee.body, [*self._changes, *changes])
        if early:
            body = lines(f"int {flag} = 0;" * bool(flag), braced("do", body, self.level) + " while (0);")
        has_scope = head or any(each.kind == "Declare" for each in callee.body.children) or flag
        code = braced("", lines(*head, body), self.level) if has_scope else body
        if not is_wanted:
            return code, "((void)0)"
        is_pointer = isinstance(callee.type, Reference)
        zero = " = 0" * (bool(early) and (is_pointer or is_number(callee.type)))
        if is_pointer:
            self._require_lasting()
        return lines(f"{self._result(result)}{zero};", code), f"(*{result})" if is_pointer else result

    def _result(self, name: str) -> str:
        raw = self.callee.cursor.result_type
        if isinstance(self.callee.type, Reference):
            return declarator(self.call, f"*{name}", raw.get_canonical().get_pointee())
        return declarator(self.call, name, raw, mutable=True)

    def _require_lasting(self) -> None:
        for argument in (*self.call.arguments, *filter(None, [self.call.receiver])):
            is_place = argument.is_a("Name", "Index", "Member", "This") or (
                argument.operator == "*" and argument.kind == "Unary"
            )
            parameter = next((p for p, a in self._arguments.items() if a is argument), None)
            is_bound = parameter is None or isinstance(parameter.type, Reference)
            if is_bound and not (is_place and argument.type == argument.converted):
                raise RefusedError(self.call.location, "its result may refer to a temporary")

    def _can_stand(self, parameter: Node, argument: Node) -> bool:
        """Whether an argument's text has a parameter's type, and the parameter is only read."""
        mentions = uses.uses(parameter)
        if not all(each.editable for each in mentions):
            return False
        if isinstance(parameter.type, Reference):
            is_same = argument.kind == "Name" and argument.type == parameter.type.to
            # Without its `const`, a call might choose another overload.
            return is_same and (argument.type.const == parameter.type.to.const or not _in_call(mentions))
        if any(map(may_write, mentions)) or any(any(each.ancestors("Sizeof")) for each in mentions):
            return False
        c_type = Pointer(argument.type.of) if isinstance(argument.type, Array) else argument.type
        is_scalar = is_number(c_type) or isinstance(c_type, Pointer)
        is_enum = "ENUM" in {each.cursor.type.get_canonical().kind.name for each in (parameter, argument)}
        is_overloaded = is_cpp(argument) and (is_enum or isinstance(c_type, Pointer)) and _in_call(mentions)
        return is_scalar and c_type == parameter.type and not is_overloaded and not _is_variable(c_type)

    def _is_fixed(self, parameter: Node, argument: Node) -> bool:
        """Whether nothing that the callee does can change what an argument denotes."""
        if argument.value is not None:
            return argument.editable and not isinstance(parameter.type, Reference)
        if (
            argument.kind != "Name"
            or argument.target is None
            or not argument.target.is_a("Variable", "Parameter")
        ):
            return False
        is_place = isinstance(parameter.type, Reference) or isinstance(argument.type, Array)
        return is_place or not is_writable_elsewhere(argument.target)

    def _rename_locals(self) -> None:
        holder = self.call.function
        assert holder is not None
        theirs = words(holder.text) | {each.name for each in holder.walk("Name")}
        for each in self.callee.walk("Variable", "Parameter"):
            if each.name not in theirs:
                continue
            mentions = uses.uses(each)
            is_declared = each.kind == "Parameter" or name_offset(each) is not None
            if is_declared and all(use.editable for use in mentions):
                argument = self._arguments.get(each)
                if argument is None or not (
                    self._is_fixed(each, argument) and self._can_stand(each, argument)
                ):
                    self._rename(each, self.names.fresh(each.name))
            elif each.name in {name.name for name in self.call.walk("Name")}:
                raise RefusedError(
                    each.location, f"a macro hides `{each.name}`, which would capture an argument"
                )

    def _rename(self, variable: Node, text: str) -> None:
        if variable.kind == "Parameter":
            self._spelt[variable.name] = text
        else:
            self._changes.append(renaming(variable, text))
        self._changes += [replacing(each, text) for each in uses.uses(variable)]

    def _parameters(self) -> Iterator[str]:
        for parameter, argument in self._arguments.items():
            if not uses.uses(parameter):
                yield f"(void){operand(argument)};" * (not cannot_fail(argument) or argument.kind == "Name")
            elif self._is_fixed(parameter, argument) and self._can_stand(parameter, argument):
                self._rename(parameter, operand(argument))
            else:
                name = self._spelt.get(parameter.name, parameter.name)
                # The lengths of its rows may name earlier parameters.
                text = re.sub(r"\[[^]]*\]", self._in_callers_terms, decayed_declarator(parameter, name))
                value = operand(argument) if argument.operator == "," else argument.text
                yield f"{text} = {dedented(value, indent_of(argument))};"

    def _in_callers_terms(self, size: re.Match[str]) -> str:
        return re.sub(r"\w+", lambda word: self._spelt.get(word[0], word[0]), size[0])

    def _uses_this(self) -> bool:
        return any(map(_is_of_this, self.callee.body.walk("This", "Member", "Call")))

    def _receiver(self) -> Iterator[str]:
        receiver = self.call.receiver
        if receiver is None or (receiver.kind == "This" and not _is_written(receiver)):
            return
        if not self._uses_this():
            yield f"(void){operand(receiver)};"
            return
        name = self.names.fresh("self")
        is_const = self.callee.cursor.is_const_method()
        text = f"*{operand(receiver)}" if isinstance(receiver.type, Pointer) else receiver.text
        yield f"{'const auto &' if is_const else 'auto &&'}{name} = {text};"
        for each in filter(_is_of_this, self.callee.body.walk("This", "Member", "Call")):
            if each.kind == "This" and _is_written(each):
                self._changes.append(replacing(each, f"(&{name})"))
            elif each.kind != "This":
                self._changes.append(Change(replacing(each, "").start, each.start, f"{name}."))

    def _return(self, statement: Node, result: str, leaves: bool, flag: str) -> Change:
        value, parts = statement.expression, []
        if value is not None:
            text = render(statement, self._changes).removeprefix("return").removesuffix(";").strip()
            text = f"({text})" if value.operator == "," else text
            if result:
                parts.append(
                    f"{result} = {f'&({text})' if isinstance(self.callee.type, Reference) else text};"
                )
            elif isinstance(value.type, Void):
                parts.append(f"{text};")
            else:
                parts.append(f"(void){operand(value, self._changes)};" if value.kind != "Braces" else "")
        if not statement.text.startswith("return"):
            raise RefusedError(statement.location, "a macro hides this `return`")
        parts = [*filter(None, parts), *[f"{flag} = 1;"] * bool(flag), *["break;"] * leaves]
        is_alone = statement.parent is not None and statement.parent.kind != "Block"
        if is_alone and len(parts) != 1:
            return replacing(statement, "{ " + "".join(f"{part} " for part in parts) + "}")
        return replacing(statement, f"\n{indent_of(statement)}".join(parts))


def _in_call(mentions: list[Node]) -> bool:
    return any((parent := uses.whole(each).parent) is not None and parent.kind == "Call" for each in mentions)


def _is_variable(c_type: object) -> bool:
    """Whether a type has rows whose length is no constant, so that an equal type may have other rows."""
    if isinstance(c_type, Pointer):
        return _is_variable(c_type.to)
    return isinstance(c_type, Array) and (c_type.length is None or _is_variable(c_type.of))


def _is_written(this: Node) -> bool:
    return this.text == "this"


def _is_of_this(node: Node) -> bool:
    """Whether it is `this`, or a member that is named alone."""
    if node.kind == "This":
        return True
    holder = node.base if node.kind == "Member" else node.receiver
    if holder is not None:
        return holder.kind == "This" and not _is_written(holder)
    target = node.target
    is_method = (
        target is not None
        and target.cursor.kind.name == "CXX_METHOD"
        and not target.cursor.is_static_method()
    )
    return node.kind == "Member" or is_method
