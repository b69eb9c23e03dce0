"""MPI's hostfiles, in Open MPI's and MPICH's forms, as the tables that a TOML file would have."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from demac_runtime.errors import TargetError, listing, suggest

_HERE = ("localhost", "127.0.0.1", "::1")
_KEYS = ("slots", "max_slots", "user", "port", "address")
_SYNONYMS = {"max-slots": "max_slots", "cpu": "slots", "count": "slots", "username": "user"}


@dataclass(frozen=True)
class _Line:
    """`slots` and `port`, which is ssh's, are 0 where the line does not give them."""

    number: int
    host: str
    slots: int
    port: int
    address: str


def tables(text: str) -> dict[str, dict[str, Any]]:
    """One node for each host, under the words that say where it is. A host's slots add up to its workers."""
    hosts: dict[tuple[str, int], list[_Line]] = defaultdict(list)
    for number, whole in enumerate(text.split("\n"), 1):
        if words := re.sub(r"\s*=\s*", "=", whole.partition("#")[0]).split():
            try:
                line = _line(number, words)
            except TargetError as error:
                raise TargetError(f"line {number}: {error}") from None
            hosts[line.host, line.port].append(line)
    found, names = {}, Counter[str]()
    for (host, port), lines in hosts.items():
        name = host.rpartition("@")[2] or host
        names[name] += 1
        table: dict[str, Any] = {"name": name if names[name] == 1 else f"{name}#{names[name]}"}
        if host.lower() not in _HERE or port:
            table |= {"host": host, "ssh_port": port}
        if len(lines) > 1 or lines[0].slots:
            table["machine"] = f"cpu:workers={sum(line.slots or 1 for line in lines)}"
        if addresses := {line.address for line in lines} - {""}:
            if len(addresses) > 1:
                raise TargetError(f"`{host}` is given several addresses: {listing(sorted(addresses))}")
            table["address"] = addresses.pop()
        found[f"line {lines[0].number}"] = table
    return found


def _line(number: int, words: list[str]) -> _Line:
    host, *rest = words
    if match := re.fullmatch(r"([^:]*):([^:]*)", host) or re.fullmatch(r"\[(.*)\](?::(.*))?", host):
        host, rest = match[1], rest + [f"slots={match[2]}"] * (match[2] is not None)
    if not host:
        raise TargetError("it names no host")
    values: dict[str, str] = {}
    for word in rest:
        key, equals, value = word.partition("=")
        key = _SYNONYMS.get(key, key)
        if not equals or not value:
            raise TargetError(f"`{word:.80}` is not key=value; a line is `host`, `host:4` or `host slots=4`")
        if key not in _KEYS:
            raise TargetError(f"unknown key `{key}`; expected one of {listing(_KEYS)}.{suggest(key, _KEYS)}")
        if key in values:
            raise TargetError(f"`{key}` is given twice")
        if key not in ("user", "address") and not re.fullmatch(r"0*[1-9][0-9]{0,8}", value):
            raise TargetError(f"`{key}` must be a whole number above zero, not `{value:.80}`")
        values[key] = value
    slots, port = int(values.get("slots", values.get("max_slots", 0))), int(values.get("port", 0))
    host = f"{values['user']}@{host}" if "user" in values else host
    return _Line(number, host, slots, port, values.get("address", ""))
