"""`demac learn`: measuring the predictor's data set, and training on it."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Annotated, Any

import typer

from demac_runtime.errors import RequestError, listing, suggest

from .. import files
from . import options, progress

_Writer = Callable[[IO[bytes]], object]

app = typer.Typer(help="Measure the predictor's data set, or train it.")


@app.command()
def measure(
    data: Annotated[str, typer.Argument(metavar="DATA.csv", show_default=False)],
    place: Annotated[
        list[str] | None, typer.Option("--place", metavar="PLACE", help="Only host, cores or accelerator.")
    ] = None,
    kernel: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this kernel.")] = None,
    as_json: options.Json = False,
) -> None:
    """Measure every variant of every kernel that the file lacks. It can be stopped, and started again."""
    from demac_mapper.prediction.cases import PLACES
    from demac_mapper.prediction.learning import corpus, dataset, measuring

    from ..mapped import opened_for

    for what, given, known in (("place", place, PLACES), ("kernel", kernel, [*corpus.subjects()])):
        if wrong := next((name for name in given or () if name not in known), None):
            raise RequestError(
                f"there is no {what} `{wrong}`; there are {listing(known)}.{suggest(wrong, known)}"
            )
    with progress.shown():
        added = measuring.measure(
            Path(data), opened_for, place or PLACES, [*dict.fromkeys(kernel or corpus.subjects())]
        )
    points = len(dataset.read(Path(data)))
    print(
        json.dumps({"path": data, "points": points, "added": added})
        if as_json
        else f"{data} has {points:,} points, {added:,} of them new."
    )


_Data = Annotated[str | None, typer.Argument(metavar="[DATA.csv]", help="The shipped one by default.")]
_Output = Annotated[
    str | None, typer.Option("-o", metavar="FILE.npz", help="By default, where predictions will find it.")
]


@app.command()
def train(data: _Data = None, output: _Output = None, as_json: options.Json = False) -> None:
    """Train the network and the trees that predict times. This needs the extra `learn`."""
    from demac_mapper.prediction import model

    def trained(points: list[Any]) -> _Writer:
        from demac_mapper.prediction.learning import training

        return training.train(points).save

    _train(trained, data, output, model.SHIPPED, as_json)


@app.command()
def devices(data: _Data = None, output: _Output = None, as_json: options.Json = False) -> None:
    """Train the networks that predict a cluster's device. This needs the extra `learn`."""
    from demac_mapper.execution.devices import model

    def trained(points: list[Any]) -> _Writer:
        from demac_mapper.execution.devices import labels, training

        return partial(model.save, training.train(labels.labelled(points)))

    _train(trained, data, output, model.SHIPPED, as_json)


def _train(
    trained: Callable[[list[Any]], _Writer],
    data: str | None,
    output: str | None,
    shipped: Path,
    as_json: bool,
) -> None:
    from demac_mapper.prediction import weights
    from demac_mapper.prediction.learning import dataset

    points = dataset.read(Path(data) if data else dataset.SHIPPED)
    path = Path(output) if output else weights.own_path(shipped)
    if output:
        files.check_file(path, "-o", [data] if data else [])
    try:
        with progress.shown():
            write = trained(points)
    except ImportError as error:
        raise RequestError(
            f"training needs `{error.name}`. Install demac with its extra: pip install '.[learn]'"
        ) from None
    files.write_all({path: write})
    print(
        json.dumps({"path": str(path), "points": len(points)})
        if as_json
        else f"Wrote {path}, trained on {len(points):,} points."
    )
