"""The front end for ONNX: a model and the shapes of its inputs become one unit of codelet C."""

from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

from demac_toolchain import progress

from ..translation import Translation
from . import batching, emission, fusion, inputs, lowering, support
from .graph import Graph, load


class Model:
    """A checked model. It is translated once for each combination of shapes that it is given."""

    entries = (emission.ENTRY,)

    def __init__(self, graph: Graph) -> None:
        self._graph, self._settings = graph, support.settings(graph)
        support.check(graph, self._settings, [declared.name for declared in graph.required])
        self._by_key: dict[Hashable, Translation] = {}
        self._by_text: dict[str, Translation] = {}

    @property
    def file(self) -> str:
        return self._graph.file

    def default_entry(self) -> str:
        return emission.ENTRY

    def translate(self, entry: str, arguments: Mapping[str, Any] | None) -> Translation:
        key = None if arguments is None else inputs.key(arguments, self._settings)
        if key not in self._by_key:
            text = self._text(arguments)  # which batches of different sizes often share
            self._by_key[key] = self._by_text.setdefault(text, Translation(self.file, text, emission.ENTRY))
        return self._by_key[key]

    def _text(self, arguments: Mapping[str, Any] | None) -> str:
        graph = self._graph
        ports = inputs.ports(graph, self._settings, arguments)
        support.check(graph, self._settings, [port.name for port in ports])
        with progress.step(f"Translating {Path(self.file).name}"):
            return emission.emit(batching.grouped(fusion.fused(lowering.lower(graph, ports))))


def read(path: Path) -> Model:
    return Model(load(path))
