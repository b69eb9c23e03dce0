"""The C that lists an invoke's sections on another board than its own, from the bounds in the image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from demac_runtime.bounds import Expression
from demac_runtime.image import Access, Parameter, Procedure
from demac_runtime.types import Array, Scalar, Struct, ValueType

_FIRST_FETCH = 128
_LOST = "(trip->lost = 1, 0)"
_ACCESS = {Access.IN: "CODIR_READS", Access.OUT: "CODIR_WRITES", Access.INOUT: "CODIR_READS | CODIR_WRITES"}
_DEFAULT_BOUNDS = ("0", "1", "1", "0")
_TYPES = {
    **{f"i{bits // 8}": f"int{bits}_t" for bits in (8, 16, 32, 64)},
    **{f"u{bits // 8}": f"uint{bits}_t" for bits in (8, 16, 32, 64)},
    **{"b1": "_Bool", "f4": "float", "f8": "double"},
}


class _Unknown(Exception):
    """A bound that only its own board could evaluate."""


@dataclass(frozen=True)
class _Place:
    """An object so many bytes into the frame, or at an address `at_home`."""

    offset: str
    type: ValueType
    at_home: bool = False


def source(procedures: Sequence[Procedure]) -> str:
    """A file that defines `codir_travellers`."""
    travellers = [procedure for procedure in procedures if procedure.stealable or procedure.node is not None]
    lines = ["#include <codir_abi.h>", "#include <stdint.h>"]
    for procedure in travellers:
        lines += [f"static void list_{procedure.task}(codir_trip *trip) {{", *_Lister(procedure).lines(), "}"]
    rows = map(_row, travellers)
    fetched = min(_FIRST_FETCH, max((procedure.arguments_end for procedure in travellers), default=0))
    lines += ["const codir_traveller codir_travellers[] = {", *rows, "{0}};"]
    return "\n".join([*lines, f"const unsigned codir_first_fetch = {fetched};", ""])


def _row(procedure: Procedure) -> str:
    task, sections = procedure.task, sum(len(parameter.sections) for parameter in procedure.parameters)
    # Only with a slot of another's can a callee outlive its caller, and every task of that one.
    lends_on = int(not procedure.movable and bool(procedure.invokes))
    offsets = f"{procedure.done_offset}, {procedure.arguments_end}"
    return f"{{list_{task}, {task}, {offsets}, {sections}, {lends_on}}},"


def _literal(value: object) -> str:
    if isinstance(value, int):
        return f"(long long){value % 2**64}ull" if value < 0 else f"{int(value)}ull"
    if isinstance(value, float) and math.isfinite(value):
        return value.hex()
    raise _Unknown


class _Lister:
    """No bound may fault: on its own board it is never evaluated, and the invoke might run well."""

    def __init__(self, procedure: Procedure) -> None:
        self._names = (f"v{number}" for number in count())
        self._parameters = {parameter.name: parameter for parameter in procedure.parameters}

    def lines(self) -> list[str]:
        try:
            return [
                line for each in self._parameters.values() if each.pointer for line in self._sections(each)
            ]
        except _Unknown:
            return ["trip->lost = 1;"]

    def _sections(self, parameter: Parameter) -> list[str]:
        lines = []
        for section in parameter.sections:
            given = zip(
                (section.first, section.length, section.rows, section.stride), _DEFAULT_BOUNDS, strict=True
            )
            bounds = ", ".join(default if bound is None else self._value(bound) for bound, default in given)
            about = f"{parameter.offset}, {_ACCESS[section.access]}, {parameter.type.dtype.itemsize}"
            lines.append(f"if ({self._pointer(parameter)}) codir_list(trip, {about}, {bounds});")
        return lines

    def _pointer(self, parameter: Parameter) -> str:
        return f"*(const uint32_t *)(trip->frame + {parameter.offset})"

    def _value(self, node: Expression) -> str:
        if node.type is None or node.type.code not in _TYPES:
            raise _Unknown
        return f"({_TYPES[node.type.code]})({self._uncast(node)})"

    def _uncast(self, node: Expression) -> str:
        if node.op == "constant":
            return _literal(node.value)
        if node.op == "nodes":
            return "codir_nodes()"
        if node.op in ("parameter", "load", "member", "index"):
            return self._read(node)
        if node.op in ("unknown", "table"):
            raise _Unknown
        operands = [self._value(operand) for operand in node.operands]
        if node.op == "?:":
            return "{} ? {} : {}".format(*operands)
        if len(operands) == 1:
            return operands[0] if node.op == "cast" else node.op + operands[0]
        if node.op in ("/", "%") and node.type and node.type.code[0] != "f":
            by = next(self._names)
            return f"({{ __auto_type {by} = {operands[1]}; {by} ? {operands[0]} {node.op} {by} : {_LOST}; }})"
        return f" {node.op} ".join(operands)

    def _read(self, node: Expression) -> str:
        if (chosen := self._from_table(node)) is not None:
            return chosen
        place = self._place(node)
        if not isinstance(place.type, Scalar) or place.type.code not in _TYPES:
            raise _Unknown
        it, frame = next(self._names), "(const char *)__builtin_assume_aligned(trip->frame, 16)"
        copy = f"codir_peek(trip, {place.offset}, &{it}, sizeof {it})"
        if not place.at_home:
            copy = f"__builtin_memcpy(&{it}, {frame} + {place.offset}, sizeof {it})"
        return f"({{ {_TYPES[place.type.code]} {it}; {copy}; {it}; }})"

    def _from_table(self, node: Expression) -> str | None:
        """An element of a constant array, of any number of dimensions."""
        indices: list[Expression] = []
        while node.op == "index":
            indices.insert(0, node.operands[1])
            node = node.operands[0]
        return self._choice(node, indices) if node.op == "table" else None

    def _choice(self, table: Expression, indices: Sequence[Expression]) -> str:
        if not indices:
            return self._value(table)
        if table.op != "table":
            raise _Unknown
        at, items = next(self._names), (self._choice(item, indices[1:]) for item in table.operands)
        cases = "".join(f"{at} == {number} ? {item} : " for number, item in enumerate(items))
        return f"({{ long long {at} = {self._value(indices[0])}; {cases}{_LOST}; }})"

    def _place(self, node: Expression) -> _Place:
        if node.op == "parameter":
            parameter = self._parameters[str(node.value)]
            return _Place(str(parameter.offset), parameter.type)
        if node.op == "load":
            parameter = self._parameters[str(node.value)]
            step = f"(uint32_t){self._value(node.operands[0])} * {parameter.type.dtype.itemsize}"
            return _Place(f"{self._pointer(parameter)} + {step}", parameter.type, at_home=True)
        if node.op not in ("member", "index"):
            raise _Unknown
        whole = self._place(node.operands[0])
        if node.op == "member" and isinstance(whole.type, Struct):
            for field in whole.type.fields:
                if field.name == node.value:
                    return _Place(f"{whole.offset} + {field.offset}", field.type, whole.at_home)
        if node.op == "index" and isinstance(whole.type, Array):
            at, index = next(self._names), self._value(node.operands[1])
            checked = (
                f"({{ uint64_t {at} = {index}; {at} < {whole.type.length} ? (uint32_t){at} : {_LOST}; }})"
            )
            element = whole.type.element
            return _Place(f"{whole.offset} + {checked} * {element.dtype.itemsize}", element, whole.at_home)
        raise _Unknown
