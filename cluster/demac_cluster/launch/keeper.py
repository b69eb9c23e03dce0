"""`up` and `down`: starting and stopping a standing cluster's nodes, and keeping its state true."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from demac_host.pynq.design import Design
from demac_runtime.bundles import Bundle
from demac_runtime.errors import BoardError, Error, RequestError, ToolError
from demac_runtime.targets import CpuTarget, PynqTarget, SerialTarget, SimTarget, parse_target

from ..communicators.zeromq import Keys
from ..messages import Stop
from . import archive, census, description, network
from .board import LOAD_SECONDS
from .census import Condition, Sighting
from .courier import Courier, hostname_of
from .description import Node
from .local import ENVIRONMENT
from .network import Place
from .settings import Settings
from .state import Record, State, Step, Store

_START_SECONDS, _END_SECONDS, _GRACE_SECONDS = 120.0, 60.0, 5.0
_BUILD_SECONDS = 1200.0
"""A node may have to build a simulator."""

_BOARD_NEEDS = {PynqTarget: {"pynq": "pynq"}, SerialTarget: {"serial": "pyserial"}}

Flasher = Callable[[Bundle, str | None], object]
"""Loads a bundle on the ECP5 board at a port of this computer."""


@dataclass(frozen=True)
class Outcome:
    """The names of the nodes that were started, or stopped, and why others were not."""

    changed: tuple[str, ...] = ()
    failures: tuple[Error, ...] = ()
    forgotten: tuple[str, ...] = ()


def up(
    store: Store, opener: str, prepare: Callable[[list[Node]], None], flash: Flasher, step: Step
) -> Outcome:
    """Starts the file's nodes that do not answer. `prepare` is first given those that will run here."""
    nodes = description.read(store.file)
    with store.locked(step):
        keeper = _Keeper(store, store.load() or State(Keys.new()), step, nodes)
        with step("Looking for the nodes"):
            running = keeper.running()
            found = keeper.courier.each(keeper.place_of, nodes)
        places = {
            node.name: place for node, place in zip(nodes, found, strict=True) if isinstance(place, Place)
        }
        for mistake in found:
            if isinstance(mistake, RequestError):
                raise mistake
        network.check(nodes, places)
        lost = [
            e
            for node, e in zip(nodes, found, strict=True)
            if isinstance(e, Error) and node.name not in running
        ]
        due = [node for node in nodes if node.name in places and node.name not in running]
        bundles = {node.name: _bundle_of(node) for node in due}
        prepare([node for node in due if not node.host])
        # All end before any starts, since one may be given another's port.
        stale = [record for name, record in keeper.records.items() if name not in running]
        stuck = _outcome(keeper.courier.each(keeper.end, stale)).failures
        due = [node for node in due if node.name not in keeper.records]
        started = _outcome(
            keeper.courier.each(
                lambda node: keeper.start(node, places, opener, bundles[node.name], flash), due
            )
        )
        return replace(started, failures=(*lost, *stuck, *started.failures))


def down(store: Store, names: Sequence[str], step: Step, *, forget: bool = False) -> Outcome:
    """Stops the named nodes, or all. One that cannot be stopped keeps its record, unless `forget` is set."""
    if not store.folder.exists():
        census.check_names(store, names, [node.name for node in description.read(store.file)])
        return Outcome()
    with store.locked(step):
        if (state := store.load()) is None:
            return Outcome()
        nodes = []
        with suppress(RequestError):
            nodes = description.read(store.file)
        census.check_names(
            store, names, list(dict.fromkeys([*state.records, *(node.name for node in nodes)]))
        )
        keeper = _Keeper(store, state, step, nodes)
        records = [record for name, record in sorted(keeper.records.items()) if name in names or not names]
        with step("Stopping the nodes"):
            # A node that stays may have been given the port of a dead one, and must not hear its `Stop`.
            staying = {record.endpoint for record in keeper.records.values() if record not in records}
            asked = census.call(
                state.keys, [each for each in records if each.endpoint not in staying], Stop()
            )
        told = {seen.node.name for seen in asked if seen.about}
        outcome = _outcome(
            keeper.courier.each(lambda record: keeper.end(record, was_told=record.node.name in told), records)
        )
        if not forget:
            return outcome
        forgotten = tuple(record.node.name for record in records if record.node.name not in outcome.changed)
        for name in forgotten:
            keeper.note(name, None)
        return Outcome(outcome.changed, forgotten=forgotten)


class _Keeper:
    """It saves each change as it happens, so whatever stops it, the state has every node that runs."""

    def __init__(self, store: Store, state: State, step: Step, nodes: Sequence[Node]) -> None:
        self.courier, self.records = Courier(), dict(state.records)
        self._store, self._keys, self._step = store, state.keys, step
        self._nodes = {node.name: node for node in nodes}
        self._lock = threading.Lock()

    def running(self) -> set[str]:
        """Those to leave alone. A silent node is asked twice, since it may only have been busy."""
        seen = census.call(self._keys, list(self.records.values()))
        seen += census.call(
            self._keys, [self.records[s.node.name] for s in seen if s.condition is Condition.SILENT]
        )
        return {each.node.name for each in seen if self._stays(each)}

    def place_of(self, node: Node) -> Place:
        return network.place_of(node, hostname_of(node))

    def start(
        self,
        node: Node,
        places: Mapping[str, Place],
        opener: str,
        bundle: Bundle | Design | None,
        flash: Flasher,
    ) -> str:
        place, board = places[node.name], node.board
        beside = [self._nodes[name] for name, other in places.items() if other.computer == place.computer]
        settings = Settings(
            node.name,
            [_without_bundle(text) for text in node.machines],
            asdict(self._keys),
            opener,
            place.bind,
            node.port,
            is_standing=True,
            neighbours=len(beside),
            sharers=max(1, sum(map(_shares_cores, beside))),
            host=node.host,
            design=bundle.pack() if isinstance(bundle, Design) else None,
        )
        simulates = any(isinstance(parse_target(text), SimTarget) for text in node.machines)
        is_installed = simulates or not (node.host or node.python or node.needs_root)
        visit = self.courier.visit(
            node,
            _BUILD_SECONDS if simulates else LOAD_SECONDS if node.needs_root else _START_SECONDS,
            errand="start",
            settings=asdict(settings),
            log=self._store.log_of(node.name),
            archive="" if is_installed else archive.text(),
            folder="" if node.host else str(self._store.resolved.parent),
            environment=ENVIRONMENT,
            needs=_BOARD_NEEDS[type(board)] if board else {},
        )
        try:
            if isinstance(bundle, Bundle) and isinstance(board, SerialTarget) and not node.host:
                flash(bundle, board.port)
            with self._step(f"Starting {node.name}"), visit as answer:
                record = Record(node, place.endpoint(answer.pop("port")), **answer)
                if (about := census.greet(self._keys, record)) is None:
                    raise ToolError(
                        f"it listened, but the head could not reach it at {record.endpoint}. Check its "
                        "`address` and `bind`; behind a firewall, give it a `port` that is open"
                    )
                if words := census.other_build(node, about):
                    raise BoardError(f"its board {words}. Run `demac flash` on that computer")
                self.note(node.name, record)
        except Error as error:
            raise type(error)(f"{_title(node)} cannot start: {error}") from None
        return node.name

    def end(self, record: Record, *, was_told: bool = False) -> str:
        """Sees that the node's process has gone. One that `was_told` to stop is given time to."""
        node, now = record.node, self._nodes.get(record.node.name)
        if now and now.host == node.host:  # the way to log in may have been put right since
            node = replace(now, machines=node.machines)
        grace = _GRACE_SECONDS if was_told else 0
        try:
            with self._step(f"Stopping {node.name}"):
                self.courier.ask(
                    node if node.host else Node(node.name, node.machines),
                    _END_SECONDS,
                    errand="end",
                    pid=record.pid,
                    stamp=record.stamp,
                    grace=grace,
                )
        except Error as error:
            if not (was_told and _closes(record)):
                raise ToolError(
                    f"{_title(node)} may still run, as process {record.pid}: {error}. If its computer "
                    f"has gone for good, use {self._store.command('down', node.name, '--forget')}"
                ) from None
        self.note(node.name, None)
        return node.name

    def note(self, name: str, record: Record | None) -> None:
        with self._lock:
            records = {key: each for key, each in (self.records | {name: record}).items() if each}
            self._store.save(State(self._keys, records))
            self.records = records

    def _stays(self, seen: Sighting) -> bool:
        """It is not for `up` to end a node that has left the file."""
        has_left = seen.node.name not in self._nodes
        return seen.condition is Condition.UP or (has_left and seen.condition is Condition.SILENT)


def _bundle_of(node: Node) -> Bundle | Design | None:
    if not (node.board and node.board.bundle):
        return None
    folder = Path(node.board.bundle)
    try:
        return Design.open(folder) if node.needs_root else Bundle.open(folder, flow="ecp5")
    except RequestError as error:
        raise type(error)(f"{_title(node)}: {error}") from None


def _without_bundle(text: str) -> str:
    """A bundle is on the head's computer, so the head sends it, or compares it with what the node finds."""
    target = parse_target(text)
    return str(replace(target, bundle=None)) if isinstance(target, PynqTarget | SerialTarget) else text


def _closes(record: Record) -> bool:
    """Whether a node that ssh cannot look at is seen to stop listening."""
    until = time.monotonic() + _GRACE_SECONDS
    while not (has_closed := network.refuses(record.endpoint)) and time.monotonic() < until:
        time.sleep(0.1)
    return has_closed


def _shares_cores(node: Node) -> bool:
    return any(isinstance(parse_target(text), CpuTarget) and "workers" not in text for text in node.machines)


def _title(node: Node) -> str:
    return f"node `{node.name}`" + f" on {node.host}" * bool(node.host)


def _outcome(results: Sequence[str | Error]) -> Outcome:
    return Outcome(
        tuple(each for each in results if isinstance(each, str)),
        tuple(each for each in results if isinstance(each, Error)),
    )
