"""The knowledge base as GraphML. An import adds to what is there, wholly or not at all."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree as xml
from xml.parsers import expat

from demac_runtime.errors import LimitError, RequestError, size_text

from . import points
from .base import KnowledgeBase
from .records import Configuration, Kernel, Part, Step, checked_name, checked_number

VERSION = 1
MOST_BYTES = 256 << 20

_DEEPEST = 32
_NAMESPACE = "http://graphml.graphdrawing.org/xmlns"
_KEYS = {
    "graph": {"demac": "int", "notes": "string"},
    "node": {"kind": "string", "name": "string", "key": "string", "features": "string"}
    | {"reconfiguration": "double"},
    "edge": {"decomposition": "string", "position": "int", "sizes": "string", "points": "string"}
    | {"times": "double"},
}

_Fields = dict[str, str]


def exported(base: KnowledgeBase) -> bytes:
    root = xml.Element("graphml", xmlns=_NAMESPACE)
    for owner, keys in _KEYS.items():
        for name, kind in keys.items():
            xml.SubElement(root, "key", {"id": name, "for": owner, "attr.name": name, "attr.type": kind})
    graph = xml.SubElement(root, "graph", id="knowledge", edgedefault="directed")
    ids: dict[tuple[str, str], str] = {}

    def describe(element: xml.Element, **fields: Any) -> None:
        for key, value in fields.items():
            text = value if isinstance(value, str) else json.dumps(value)
            xml.SubElement(element, "data", key=key).text = text

    def node(kind: str, identity: str, **fields: Any) -> None:
        ids[kind, identity] = f"n{len(ids)}"
        describe(xml.SubElement(graph, "node", id=ids[kind, identity]), kind=kind, **fields)

    def edge(source: tuple[str, str], target: tuple[str, str], **fields: Any) -> None:
        describe(xml.SubElement(graph, "edge", source=ids[source], target=ids[target]), **fields)

    def read() -> Any:
        models = [model for kernel in base.kernels() for model in base.models(kernel.key).values()]
        return base.steps(), base.kernels(), base.configurations(), models, base.pairs(), base.notes()

    steps, kernels, configurations, models, pairs, notes = base.together(read, writes=False)
    describe(graph, demac=VERSION, notes=notes)
    for step in steps:
        node("step", step.name, name=step.name, features=step.features)
    for kernel in kernels:
        node("kernel", kernel.key, name=kernel.name, key=kernel.key, features=kernel.features)
    for each in configurations:
        node("configuration", each.name, name=each.name, reconfiguration=each.reconfiguration)
    for step in steps:
        parts = [(way, part) for way, own in step.decompositions.items() for part in own]
        for position, (way, part) in enumerate(parts):
            ends = ("step", step.name), ("kernel", part.kernel)
            edge(*ends, decomposition=way, position=position, sizes=part.sizes)
    for model in models:
        edge(("kernel", model.kernel), ("configuration", model.configuration), points=model.text)
    for (first, second), times in pairs.items():
        edge(("kernel", first), ("kernel", second), times=times)
    xml.indent(root)
    return xml.tostring(root, "utf-8", xml_declaration=True) + b"\n"


def import_into(base: KnowledgeBase, data: bytes) -> dict[str, int]:
    """Gives how many of each thing the file has. The base's own steps and costs of reconfiguration stay."""
    root = _parsed(data)
    graphs = root.findall("graph")
    if root.tag != "graphml" or len(graphs) != 1:
        raise RequestError("it is not GraphML with one graph")
    names = {key.get("id"): key.get("attr.name") for key in root.findall("key")}  # other tools renumber them

    def fields_of(element: xml.Element) -> _Fields:
        given = [(names.get(each.get("key")), (each.text or "").strip()) for each in element.findall("data")]
        fields = {name: text for name, text in given if name}
        if len(fields) < sum(bool(name) for name, _ in given):
            raise RequestError("it gives the same data twice")
        return fields

    about = fields_of(graphs[0])
    if "demac" not in about:
        raise RequestError("it is GraphML, but not from `demac kb export`")
    if about["demac"] != str(VERSION):
        raise RequestError(f"it has version {about['demac'][:20]}, and this demac reads {VERSION}")
    contents = _Contents()
    for element in graphs[0].findall("node"):
        with _within(f"node `{element.get('id')}`"):
            contents.add_node(element.attrib["id"], fields_of(element))
    for element in graphs[0].findall("edge"):
        with _within(f"the edge from `{element.get('source')}` to `{element.get('target')}`"):
            contents.add_edge(element.attrib["source"], element.attrib["target"], fields_of(element))
    with _within("the notes"):
        contents.notes = _json(about.get("notes", "{}"), dict)
    base.together(lambda: contents.write(base))
    kinds = ("steps", "kernels", "configurations", "models")
    return {kind: len(getattr(contents, kind)) for kind in kinds}


class _Contents:
    def __init__(self) -> None:
        self.steps: dict[str, tuple[Any, dict[float, tuple[str, Part]]]] = {}
        self.kernels: dict[str, Kernel] = {}
        self.configurations: dict[str, float] = {}
        self.models: list[tuple[str, str, tuple[points.Point, ...]]] = []
        self.pairs: dict[tuple[str, str], float] = {}
        self.notes: dict[str, Any] = {}
        self._nodes: dict[str, tuple[str, str]] = {}

    def add_node(self, identity: str, fields: _Fields) -> None:
        kind, name = fields["kind"], checked_name(fields["name"], "its name")
        features, key = _json(fields.get("features", "{}"), dict), fields["key"] if kind == "kernel" else name
        if kind not in ("step", "kernel", "configuration"):
            raise RequestError(f"it is a `{kind[:40]}`, and not a step, a kernel or a configuration")
        if identity in self._nodes or key in getattr(self, f"{kind}s"):
            raise RequestError("it is there twice")
        self._nodes[identity] = kind, key
        if kind == "step":
            self.steps[name] = features, {}
        elif kind == "kernel":
            self.kernels[key] = Kernel(key, name, features)
        else:
            self.configurations[name] = _number(fields, "reconfiguration")

    def add_edge(self, source: str, target: str, fields: _Fields) -> None:
        if source not in self._nodes or target not in self._nodes:
            raise RequestError("there is no such node")
        (kind, first), (other, second) = self._nodes[source], self._nodes[target]
        if (kind, other) == ("step", "kernel"):
            parts, position = self.steps[first][1], _number(fields, "position")
            if position in parts:
                raise RequestError("another edge of that step has its position")
            parts[position] = fields["decomposition"], Part(second, _json(fields.get("sizes", "{}"), dict))
        elif (kind, other) == ("kernel", "configuration"):
            self.models.append((first, second, points.from_text(fields["points"])))
        elif (kind, other) == ("kernel", "kernel"):
            self.pairs[first, second] = _number(fields, "times")
        else:
            raise RequestError(f"no edge leads from a {kind} to a {other}")

    def write(self, base: KnowledgeBase) -> None:
        for kernel in self.kernels.values():
            base.add_kernel(kernel)
        costs = {each.name: each.reconfiguration for each in base.configurations()}
        for name, cost in self.configurations.items():
            base.add_configuration(Configuration(name, costs.get(name) or cost))
        for name, (features, parts) in self.steps.items():
            ways: dict[str, list[Part]] = {}
            for _, (way, part) in sorted(parts.items()):
                ways.setdefault(way, []).append(part)
            if not base.kernels_of(name):
                base.add_step(Step(name, {way: tuple(own) for way, own in ways.items()}, features))
        for model in self.models:
            base.unite(*model)
        base.add_pairs(self.pairs, unite=True)
        base.remember_all({key: value for key, value in self.notes.items() if base.recall(key) is None})


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except KeyError as missing:
        raise RequestError(f"{place} has no `{missing.args[0]}`") from None
    except RequestError as error:
        raise RequestError(f"{place}: {error}") from None


def _json(text: str, kind: type | None = None) -> Any:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        raise RequestError(f"`{text[:40]}` is not JSON") from None
    if kind and not isinstance(value, kind):
        raise RequestError(f"`{text[:40]}` is not a JSON object")
    return value


def _number(fields: _Fields, name: str) -> float:
    try:
        return checked_number(float(fields[name]), f"`{name}`")
    except ValueError:
        raise RequestError(f"`{name}` must be a number, not `{fields[name][:40]}`") from None


def _parsed(data: bytes) -> xml.Element:
    """Tags lose their namespaces. With no document type, no entity can grow or reach for a file."""
    if len(data) > MOST_BYTES:
        raise LimitError(f"it is larger than the limit of {size_text(MOST_BYTES)}")
    builder, parser, depth = xml.TreeBuilder(), expat.ParserCreate(namespace_separator=" "), 0

    def refuse_type(*_: object) -> None:
        raise RequestError("it declares a document type, which GraphML has no need of")

    def tags(step: int, handle: Callable[..., object]) -> Callable[..., None]:
        def handler(name: str, *attributes: object) -> None:
            nonlocal depth
            if (depth := depth + step) > _DEEPEST:
                raise RequestError(f"its elements are nested more than {_DEEPEST} deep")
            handle(name.rpartition(" ")[2], *attributes)

        return handler

    parser.StartDoctypeDeclHandler, parser.CharacterDataHandler = refuse_type, builder.data
    parser.StartElementHandler, parser.EndElementHandler = tags(1, builder.start), tags(-1, builder.end)
    parser.buffer_text = True
    try:
        parser.Parse(data, True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise RequestError(f"it is not well-formed XML: {error}") from None
    return builder.close()
