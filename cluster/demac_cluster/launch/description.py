"""A cluster's file, in TOML or as a hostfile: the nodes that it lists."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from demac_runtime.errors import LimitError, RequestError, TargetError, listing, suggest
from demac_runtime.targets import CpuTarget, PynqTarget, SerialTarget, node_target, parse_target

from . import hostfile

VERSION = 1
MAX_NODES = 1024
_MAX_BYTES, _MAX_NAME_BYTES = 1 << 20, 64
_TOP_KEYS = ("version", "defaults", "node")
_SSH_KEYS = ("ssh_port", "ssh_identity", "ssh_config", "ssh_options")
_SHARED_KEYS = ("machine", "port", "bind", "python", *_SSH_KEYS)
_NODE_KEYS = ("name", "host", "address", *_SHARED_KEYS)
_TOML_LINE = re.compile(r"""^[ \t]*(\[\[|\[[a-z]+\][ \t]*$|["']?\w+["']?[ \t]*=)""", re.MULTILINE)
_HOST_NAME = re.compile(r"\w[\w.-]*")
_USER = re.compile(r"\w[\w.@+-]*")


@dataclass(frozen=True)
class Node:
    """What the file says of a node. What it leaves out is empty, or 0.

    `machines` are in the user's own words, since a plain `cpu` means the cores of the node's computer. But a
    board's `bundle` is a whole path. `ssh` has the options that go before `host` in the command.
    """

    name: str
    machines: tuple[str, ...] = ("cpu",)
    host: str = ""
    address: str = ""
    bind: str = ""
    port: int = 0
    python: str = ""
    ssh: tuple[str, ...] = ()

    @property
    def board(self) -> PynqTarget | SerialTarget | None:
        targets = map(parse_target, self.machines)
        return next((each for each in targets if isinstance(each, PynqTarget | SerialTarget)), None)

    @property
    def needs_root(self) -> bool:
        """It parses nothing, so that a node that another version of demac started can be stopped."""
        return any(text.partition(":")[0].strip() == "pynq" for text in self.machines)


def read(path: Path) -> list[Node]:
    """The nodes, in the file's order. There is at least one."""
    text = _text_of(path)
    with _within(str(path)):
        if "\0" in text:
            raise TargetError("it is not UTF-8 text; save it as UTF-8")
        is_toml = path.suffix.lower() == ".toml" or _TOML_LINE.search(text)
        tables = _toml_tables(text) if is_toml else hostfile.tables(text)
        if not tables:
            raise TargetError("it lists no node; add " + ("a [[node]] table" if is_toml else "a host"))
        if len(tables) > MAX_NODES:
            raise LimitError(f"it lists {len(tables):,} nodes, and the limit is {MAX_NODES:,}")
        nodes = []
        for place, table in tables.items():
            with _within(place):
                nodes.append(node_of(table, path.resolve().parent))
        name, count = Counter(node.name for node in nodes).most_common(1)[0]
        if count > 1:
            raise TargetError(f"{count} nodes are called `{name}`; give each its own `name`")
    return nodes


def _text_of(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:  # a comment may be in Latin-1
            text = file.read(_MAX_BYTES + 1)
    except FileNotFoundError:
        nearby = (other.name for other in path.parent.glob("*"))
        raise TargetError(f"{path} does not exist.{suggest(path.name, nearby)}") from None
    except OSError as error:
        raise TargetError(f"cannot read {path}: {error.strerror}") from None
    if len(text) > _MAX_BYTES:
        raise LimitError(f"{path} is larger than a cluster's file may be, which is 1 MB")
    return text


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except RequestError as error:
        raise type(error)(f"{place}: {error}") from None


def _toml_tables(text: str) -> dict[str, dict[str, Any]]:
    """Each node's keys, with the defaults, under the words that say where it is."""
    import tomllib  # Python 3.10 has none, and only the head reads the file

    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise TargetError(f"it is not valid TOML: {error}") from None
    version = document.get("version", VERSION)
    if type(version) is not int or version < 1:
        raise _wrong("version", str(VERSION), version)
    if version > VERSION:
        raise TargetError(f"it has `version = {version}`, and this demac reads {VERSION}; upgrade demac")
    if misplaced := [key for key in document if key in _NODE_KEYS]:
        raise TargetError(f"`{misplaced[0]}` belongs under a [[node]]")
    _check_keys(document, _TOP_KEYS)
    defaults, tables = document.get("defaults", {}), document.get("node", [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise TargetError("each node is a table under [[node]], with two brackets on each side")
    if not isinstance(defaults, dict):
        raise TargetError("the defaults are one table, under [defaults]")
    with _within("[defaults]"):
        _check_keys(defaults, _SHARED_KEYS)
        node_of({"name": "any", "host": "any", **defaults}, Path())
    local = {key: value for key, value in defaults.items() if key not in ("python", *_SSH_KEYS)}
    return {
        f"[[node]] {number}": (defaults if "host" in table else local) | table
        for number, table in enumerate(tables, 1)
    }


def node_of(table: Mapping[str, Any], folder: Path) -> Node:
    """The paths of this computer in `table` count from `folder`."""
    _check_keys(table, _NODE_KEYS)
    name, host, python = (_text(table, key) for key in ("name", "host", "python"))
    if not name:
        raise TargetError('it has no name; add one, as in `name = "a"`')
    if len(name.encode()) > _MAX_NAME_BYTES:
        raise LimitError(f"its name is longer than the limit of {_MAX_NAME_BYTES} bytes")
    user, at, computer = host.rpartition("@")
    if host and not (_is_computer(computer) and (not at or _USER.fullmatch(user))):
        raise _wrong("host", "a name or an address, with or without `user@` (`ssh_port` gives a port)", host)
    if not host and (key := next((key for key in _SSH_KEYS if key in table), None)):
        raise TargetError(f"`{key}` is for a node that has a `host`")
    if python.startswith("-"):
        raise _wrong("python", "a command's name or path", python)
    if not host and "/" in python:
        python = _beside(folder, python)
    address, bind = _text(table, "address"), _text(table, "bind")
    bind = "0.0.0.0" if bind == "*" else bind
    for key, value in (("address", address), ("bind", bind)):
        if value and not _is_computer(value):
            raise _wrong(key, "a host's name or an IP address (`port` gives a port)", value)
    machines = tuple(_anchored(text, folder) for text in _machines(table))
    return Node(name, machines, host, address, bind, _port(table, "port"), python, _ssh(table, folder))


def _machines(table: Mapping[str, Any]) -> tuple[str, ...]:
    given = table.get("machine", "cpu")
    texts = given if isinstance(given, list) else [given]
    if not texts or not all(isinstance(text, str) for text in texts):
        raise _wrong("machine", 'a target such as "cpu:workers=2", or a list of a CPU and an FPGA', given)
    sides = [isinstance(parse_target(node_target(text)), CpuTarget) for text in texts]
    if len(set(sides)) < len(sides):
        raise _wrong("machine", "at most one CPU and one FPGA", given)
    return tuple(text.strip() for text in texts)


def _anchored(text: str, folder: Path) -> str:
    target = parse_target(text)
    if isinstance(target, PynqTarget | SerialTarget) and target.bundle:
        return str(replace(target, bundle=_beside(folder, target.bundle)))
    return text


def _ssh(table: Mapping[str, Any], folder: Path) -> tuple[str, ...]:
    """Each value is the argument of an option of ours, so that it cannot be taken for another option."""
    words = ["-p", str(port)] if (port := _port(table, "ssh_port")) else []
    for key, option in (("ssh_identity", "-i"), ("ssh_config", "-F")):
        if path := _text(table, key):
            words += [option, _beside(folder, path)]
    options = table.get("ssh_options", [])
    for each in options if isinstance(options, list) else [options]:
        if not (isinstance(each, str) and each.isprintable() and re.fullmatch(r"[A-Za-z]\w*[ =].+", each)):
            raise _wrong("ssh_options", 'a list such as ["ProxyJump=gate"], without `-o`', each)
        words += ["-o", each]
    return tuple(words)


def _beside(folder: Path, text: str) -> str:
    try:
        return str(folder / Path(text).expanduser())
    except RuntimeError:
        raise TargetError(f"`{text}` starts with the home of an unknown user") from None


def _is_computer(text: str) -> bool:
    try:
        return "%" not in str(ip_address(text))
    except ValueError:
        return bool(_HOST_NAME.fullmatch(text))


def _text(table: Mapping[str, Any], key: str) -> str:
    value = table.get(key, "")
    if key in table and not (isinstance(value, str) and value.strip() and value.isprintable()):
        raise _wrong(key, "a line of text in quotes", value)
    if "\ufffd" in value:
        raise TargetError(f"`{key}` is not UTF-8 text; save the file as UTF-8")
    return value.strip()


def _port(table: Mapping[str, Any], key: str) -> int:
    value = table.get(key, 0)
    if type(value) is not int or not 0 <= value < 1 << 16:
        raise _wrong(key, "a whole number up to 65535", value)
    return value


def _check_keys(table: Mapping[str, Any], known: Sequence[str]) -> None:
    for key in table:
        if key not in known:
            hint = ' Write `machine = "cpu:workers=N"`.' if key == "workers" else suggest(key, known)
            raise TargetError(f"unknown key `{key}`; expected one of {listing(known)}.{hint}")


def _wrong(key: str, expected: str, value: object) -> TargetError:
    return TargetError(f"`{key}` must be {expected}, not {value!r:.80}")
