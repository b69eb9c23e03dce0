"""`print`, with f-strings. A call is one `printf`, so lines from different cores never mix."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass

from ..diagnostics import c_string
from . import conversions, mixing
from .body import Body
from .numeric import F32, F64, FLOAT, I64, U64, Type
from .source import Refusal
from .values import NONE, Mixed, Number, Scalar, Static, Tuple, Value, describe, options, tag_of

_SPEC = re.compile(
    r"(?P<align>[<>]?)(?P<sign>[+ ]?)(?P<zero>0?)(?P<width>\d{0,2})"
    r"(?P<digits>(?:\.\d\d?)?)(?P<kind>[dxXobfeEgG%s]?)"
)
_BASES = {"": 10, "d": 10, "x": 16, "X": 16, "o": 8, "b": 2}


@dataclass(frozen=True)
class _Piece:
    """A value to print. `spec` is Python's, or None for what `str` gives. An `affix` spells only its type."""

    value: Value
    spec: str | None = None
    affix: Callable[[Type], str] | None = None


def write(body: Body, call: ast.Call) -> Value:
    words = [_pieces(body, argument) for argument in call.args]
    settings = {"sep": " ", "end": "\n"}
    for keyword in call.keywords:
        value = body.evaluate(keyword.value)
        if keyword.arg in settings and isinstance(value, Static) and isinstance(value.subject, str):
            settings[keyword.arg] = value.subject
        elif keyword.arg != "flush":
            raise Refusal(
                "`print` takes only `sep`, `end` and `flush`, and the first two are constant strings"
            )
    pieces = [piece for word in words for piece in (_Piece(Static(settings["sep"])), *word)][1:]
    with body.code.braces(""):
        made = [_format(body, piece) for piece in (*pieces, _Piece(Static(settings["end"])))]
        arguments = [c_string("".join(text for text, _ in made)), *(each for _, each in made if each)]
        body.code.emit(f"printf({', '.join(arguments)});")
    return NONE


def _pieces(body: Body, node: ast.expr) -> list[_Piece]:
    if isinstance(node, ast.JoinedStr):
        return [piece for part in node.values for piece in _pieces(body, part)]
    if not isinstance(node, ast.FormattedValue):
        return _spelt(body.code.settled(body.evaluate(node)))
    value, spec = body.code.settled(body.evaluate(node.value)), getattr(node.format_spec, "values", [])
    if not all(isinstance(part, ast.Constant) for part in spec):
        raise Refusal("a format must be constant")
    if node.conversion != -1 and spec:
        raise Refusal("a conversion such as `!r` cannot be combined with a format")
    if node.conversion not in (-1, ord("s")):
        return _represented(value)
    is_formatted = node.conversion == -1 and (spec or isinstance(value, Number))
    return [_Piece(value, "".join(part.value for part in spec))] if is_formatted else _spelt(value)


def _spelt(value: Value) -> list[_Piece]:
    if not isinstance(value, Tuple):
        return [_Piece(value)]
    inner = [piece for item in value.items for piece in (_Piece(Static(", ")), *_represented(item))][1:]
    opener, closer = "[]" if value.is_list else ("(", ",)" if len(value.items) == 1 else ")")
    return [_Piece(Static(opener)), *inner, _Piece(Static(closer))]


def _represented(value: Value) -> list[_Piece]:
    if isinstance(value, Static) and isinstance(value.subject, str):
        return [_Piece(Static(repr(value.subject)))]
    if not isinstance(value, Number):
        return _spelt(value)
    return [_Piece(value, affix=_opener), _Piece(value), _Piece(value, affix=_closer)]


def _opener(of: Type) -> str:
    return "" if of.weak else "np." if of.kind == "b" else f"np.{of.dtype}("


def _closer(of: Type) -> str:
    return "" if of.weak else "_" if of.kind == "b" else ")"


def _by_type(number: Number, text: Callable[[Scalar], str]) -> str:
    *others, last = options(number)
    tag = number.tag if isinstance(number, Mixed) else ""
    return "".join(f"{tag} == {tag_of(each)} ? {text(each)} : " for each in others) + text(last)


def _format(body: Body, piece: _Piece) -> tuple[str, str]:
    """C's format for a piece, and its argument if it has one."""
    value, spec = piece.value, _SPEC.fullmatch(piece.spec or "")
    if isinstance(value, Static) and isinstance(value.subject, str | None):
        try:
            text = format(value.subject, piece.spec or "")
        except (TypeError, ValueError) as error:
            raise Refusal(str(error)) from None
        if "\0" in text:
            raise Refusal("a zero byte cannot be printed")
        return text.encode(errors="backslashreplace").decode().replace("%", "%%"), ""
    if not isinstance(value, Number):
        raise Refusal(f"`print` takes numbers, strings and tuples, not {describe(value)}; print each item")
    if affix := piece.affix:
        return "%s", _by_type(value, lambda each: c_string(affix(each.type)))
    if not spec or spec["kind"] == "s" or (spec["zero"] and spec["align"]):
        raise Refusal(f"the format `{piece.spec}` is not supported")
    flags = "-" * (spec["align"] == "<")
    if spec["kind"] not in _BASES:
        real, kind, width = mixing.cast(body.code, value, FLOAT).c(F64), spec["kind"], spec["width"]
        if kind == "%":
            if flags:
                raise Refusal(f"the format `{piece.spec}` is not supported")
            real, kind, width = f"100 * {real}", "f%%", width and str(int(width) - 1 or "")
        return (
            f"%{flags}{spec['sign']}{spec['zero']}{width}{spec['digits']}{kind}",
            f"codir_py_printable({real})",
        )
    buffer = body.code.declare("text", "char", "[104]")
    return f"%{flags}{spec['width']}s", _by_type(value, lambda each: _text(each, piece, spec, buffer))


def _text(number: Scalar, piece: _Piece, spec: re.Match[str], buffer: str) -> str:
    if spec["digits"] or (number.type.is_float and (spec["kind"] or spec["sign"] or spec["zero"])):
        raise Refusal(
            f"the format `{piece.spec}` is not supported for `{number.type}`; end it with `f`, `e` or `g`"
        )
    if number.type.is_float:
        return f"codir_py_repr({buffer}, {number.c(F64)}, {int(number.type is F32 and piece.spec is None)})"
    if number.type.kind == "b" and not piece.spec:
        return f'({number.code} ? "True" : "False")'
    if number.constant is not None:
        return c_string(format(int(number.constant), piece.spec or ""))
    sign, magnitude = c_string(spec["sign"]), number.c(U64)
    if number.span.low < 0:
        code = conversions.signed(number).c(I64)
        sign, magnitude = f'{code} < 0 ? "-" : {sign}', f"codir_py_magnitude({code})"
    digits = c_string("0123456789" + ("ABCDEF" if spec["kind"] == "X" else "abcdef"))
    width = spec["width"] if spec["zero"] and spec["width"] else 0
    return f"codir_py_digits({buffer}, {sign}, {magnitude}, {digits}, {_BASES[spec['kind']]}, {int(width)})"
