"""How a standing cluster's nodes are: what they answer, and what their logs say."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from demac_runtime import __version__
from demac_runtime.bundles import Bundle
from demac_runtime.errors import Error, RequestError, ToolError, listing, suggest

from ..communicators.zeromq import Keys, ZeroMq
from ..head.contacts import Listed, survey
from ..messages import About, Message
from . import description, network
from .courier import Courier
from .description import Node
from .state import Record, State, Store

_READ_SECONDS = 60.0
_KNOCKS_AT_ONCE = 128


class Condition(Enum):
    UP = "up"
    DOWN = "down"
    SILENT = "not answering"


@dataclass(frozen=True)
class Sighting:
    """`node` is as it was started, if it has a `record`. One that is up has said what it is, in `about`."""

    node: Node
    condition: Condition
    record: Record | None = None
    about: About | None = None


@dataclass(frozen=True)
class Census:
    """`notes` say where the nodes differ from the file."""

    nodes: tuple[Sighting, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Log:
    """`text` is None where there is no such file."""

    name: str
    path: str
    text: str | None


def call(keys: Keys, records: Sequence[Record], message: Message | None = None) -> list[Sighting]:
    """Asks every node at once. Those that answer are then sent `message`."""
    listed = [Listed(each.node.name, "" if each.has_ended_here else each.endpoint) for each in records]
    with closing(ZeroMq(keys)) as communicator:
        answers = survey(communicator, listed, message)
    with ThreadPoolExecutor(_KNOCKS_AT_ONCE) as pool:
        return list(pool.map(_sighting, records, answers))


def greet(keys: Keys, record: Record) -> About | None:
    """What a node that has just started says of itself. It is asked twice, since it may only be slow."""
    return call(keys, [record])[0].about or call(keys, [record])[0].about


def other_build(node: Node, about: About) -> str:
    """Words for a board that does not hold its node's bundle as that is now, or else nothing."""
    if node.board and node.board.bundle:
        with suppress(RequestError):
            wanted = Bundle.read(Path(node.board.bundle)).manifest.build_id
            for held in {machine.build_id for machine in about.machines} - {"", wanted}:
                return f"holds build {held}, and the bundle {node.board.bundle} is build {wanted}"
    return ""


def take(store: Store) -> Census:
    """The file's nodes, then any others that were started. It does without a file that cannot be read."""
    state, notes = store.load(), []
    try:
        wanted = {node.name: node for node in description.read(store.file)}
    except RequestError as error:
        if state is None:
            raise
        wanted, notes = {name: record.node for name, record in state.records.items()}, [str(error)]
    seen = call(state.keys, list(state.records.values())) if state else []
    found = {name: Sighting(node, Condition.DOWN) for name, node in wanted.items()}
    for each in sorted(seen, key=lambda each: each.node.name):
        found[each.node.name] = each
        if each.condition is not Condition.DOWN and (note := _difference(store, each, wanted)):
            notes.append(note)
    return Census(tuple(found.values()), tuple(notes))


def logs(store: Store, names: Sequence[str], lines: int) -> list[Log | Error]:
    """The last lines of the named nodes' logs, or of all. Logs outlast the nodes, and a damaged state."""
    state: State | None = None
    with suppress(ToolError):
        state = store.load()
    nodes = {name: record.node for name, record in state.records.items()} if state else {}
    try:
        nodes = {node.name: node for node in description.read(store.file)} | nodes
    except RequestError:
        if not nodes:
            raise
    check_names(store, names, list(nodes))
    courier = Courier()

    def fetch(name: str) -> Log:
        try:
            answer = courier.ask(
                nodes[name], _READ_SECONDS, errand="read", log=store.log_of(name), lines=lines
            )
        except Error as error:
            raise ToolError(f"cannot read the log of node `{name}`: {error}") from None
        return Log(name, answer["path"], answer["text"])

    return courier.each(fetch, names or list(nodes))


def check_names(store: Store, names: Sequence[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            raise RequestError(
                f"{store.file} has no node `{name}`; it has {listing(known)}.{suggest(name, known)}"
            )


def _sighting(record: Record, about: About | None) -> Sighting:
    if about and about.name == record.node.name:
        return Sighting(record.node, Condition.UP, record, about)
    # If another node answered, it has been given the port that this one had.
    is_down = about or (network.refuses(record.endpoint) if record.node.host else record.has_ended_here)
    return Sighting(record.node, Condition.DOWN if is_down else Condition.SILENT, record)


def _difference(store: Store, seen: Sighting, wanted: dict[str, Node]) -> str:
    old, new = seen.node, wanted.get(seen.node.name)
    down = store.command("down", old.name)
    if new is None:
        return f"node `{old.name}` has left the file, and gets no new runs; {down} stops it"
    renewal = f"{down} and `up` renew it"
    if seen.about and seen.about.version != __version__:
        return f"node `{old.name}` runs demac {seen.about.version}, and this is {__version__}; {renewal}"
    if old.machines != new.machines:
        has, listed = listing(old.machines), listing(new.machines)
        return f"node `{old.name}` has {has}, and the file says {listed}; {renewal}"
    if seen.about and (words := other_build(new, seen.about)):
        return f"node `{old.name}` {words}; {renewal}"
    keys = ("host", "address", "bind", "port", "python")
    if changed := [key for key in keys if getattr(old, key) != getattr(new, key)]:
        return f"node `{old.name}` was started before {listing(changed)} changed in the file; {renewal}"
    return ""
