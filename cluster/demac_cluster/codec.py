"""Envelopes as bytes: a JSON text, followed by raw buffers. What is read is checked against the types."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Callable
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

from demac_host.guests import Bytes

from .messages import LATER, Envelope

_Writer = Callable[[Any, list[Bytes]], Any]
_Reader = Callable[[Any, "_Buffers"], Any]
_dump = json.JSONEncoder(separators=(",", ":")).encode


class Malformed(Exception):
    """Bytes that are no message or frame of this protocol."""


class _Buffers:
    def __init__(self, rest: memoryview) -> None:
        self.rest = rest

    def take(self, size: Any) -> memoryview:
        if type(size) is not int or not 0 <= size <= len(self.rest):
            raise Malformed("a buffer is longer than its message")
        taken, self.rest = self.rest[:size], self.rest[size:]
        return taken


def encode(envelope: Envelope) -> list[Bytes]:
    """The parts of a message. Buffers are not copied."""
    buffers: list[Bytes] = []
    text = _dump(_codec(Envelope)[0](envelope, buffers)).encode()
    return [len(text).to_bytes(4, "little") + text, *buffers]


def decode(data: Bytes) -> Envelope:
    buffers = _Buffers(memoryview(data))
    try:
        text = buffers.take(int.from_bytes(buffers.take(4), "little"))
        envelope = _codec(Envelope)[1](json.loads(bytes(text)), buffers)
    except (ValueError, RecursionError) as error:
        raise Malformed(f"a message is not JSON: {error}") from None
    if buffers.rest:
        raise Malformed("a message is longer than its buffers")
    return envelope


def _checked(value: Any, kind: Any, length: int | None = None) -> Any:
    if type(value) is not kind or (length is not None and len(value) != length):
        raise Malformed(f"expected {kind.__name__}{f' of {length}' if length else ''}, not {str(value)[:40]}")
    return value


@cache
def _codec(hint: Any) -> tuple[_Writer, _Reader]:
    """A record is a list of its fields, a choice is its type's name and value, and a buffer is its size."""
    options = get_args(hint)
    if hint in (int, str, bool):
        return (lambda value, _: value), (lambda value, _: _checked(value, hint))
    if bytes in options:
        optional = type(None) in options
        return _write_buffer, (lambda size, rest: None if size is None and optional else rest.take(size))
    if get_origin(hint) is tuple and options[-1] is ...:
        write, read = _codec(options[0])
        return (
            lambda items, buffers: [write(item, buffers) for item in items],
            lambda items, rest: tuple([read(item, rest) for item in _checked(items, list)]),
        )
    if get_origin(hint) is tuple:
        return _record(options, lambda items: items, lambda *items: items)
    if dataclasses.is_dataclass(hint):
        hints = get_type_hints(hint)
        later = sum(field.metadata == LATER for field in dataclasses.fields(hint))
        return _record(tuple(hints.values()), lambda value: [getattr(value, n) for n in hints], hint, later)
    return _choice({option.__name__: _codec(option) for option in options})


def _write_buffer(data: Bytes | None, buffers: list[Bytes]) -> int | None:
    if data is None:
        return None
    buffers.append(data)
    return len(data)


def _record(
    hints: tuple[Any, ...], fields_of: Callable[[Any], Any], make: Any, later: int = 0
) -> tuple[_Writer, _Reader]:
    writers, readers = [_codec(hint)[0] for hint in hints], [_codec(hint)[1] for hint in hints]

    def write(value: Any, buffers: list[Bytes]) -> Any:
        return [each(field, buffers) for each, field in zip(writers, fields_of(value), strict=True)]

    def read(value: Any, rest: _Buffers) -> Any:
        is_earlier = len(_checked(value, list)) == len(readers) - later
        fields = value if is_earlier else _checked(value, list, len(readers))
        return make(*[each(field, rest) for each, field in zip(readers, fields, strict=False)])

    return write, read


def _choice(codecs: dict[str, tuple[_Writer, _Reader]]) -> tuple[_Writer, _Reader]:
    def write(value: Any, buffers: list[Bytes]) -> Any:
        return [name := type(value).__name__, codecs[name][0](value, buffers)]

    def read(value: Any, rest: _Buffers) -> Any:
        name, fields = _checked(value, list, 2)
        if _checked(name, str) not in codecs:
            raise Malformed(f"there is no message `{name[:40]}`")
        return codecs[name][1](fields, rest)

    return write, read
