"""`demac kb`: shows, queries, draws, exports, imports and prunes the knowledge base."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from demac_mapper.knowledge import Kernel, KnowledgeBase, KnowledgeError, Model, user_path
from demac_mapper.knowledge.records import checked_numbers
from demac_mapper.knowledge.store import Unusable
from demac_runtime.errors import RequestError, TargetError, suggest

from .. import files, recording
from . import options
from .words import parse_value

app = typer.Typer(rich_markup_mode=None)

Base = Annotated[str | None, typer.Option("--base", metavar="FILE", help="A base other than your own.")]
Output = Annotated[str | None, typer.Option("-o", metavar="FILE", help="Write it here.")]
Target = Annotated[str | None, typer.Option("--on", metavar="TARGET", help="Only this configuration.")]

_MOST_SHOWN = 40


@app.callback(invoke_without_command=True)
def _default(context: typer.Context, file: Base = None, as_json: options.Json = False) -> None:
    """Show what demac has learnt from its runs, and plan workflows with it."""
    if context.invoked_subcommand is None:
        show(file, as_json)
    elif file or as_json:
        raise RequestError(
            f"options go after the subcommand, as in `demac kb {context.invoked_subcommand} --json`"
        )


@app.command()
def show(file: Base = None, as_json: options.Json = False) -> None:
    """List the steps, the kernels and the configurations."""
    with _opened(file) as base:
        steps, kernels, configurations = base.steps(), base.kernels(), base.configurations()
        runs = {k.key: {name: model.runs for name, model in base.models(k.key).items()} for k in kernels}
    place = file or user_path()
    if as_json:
        described = [asdict(kernel) | {"runs": runs[kernel.key]} for kernel in kernels]
        nodes = {"steps": [*map(asdict, steps)], "configurations": [*map(asdict, configurations)]}
        print(json.dumps({"path": place and str(place), "kernels": described, **nodes}))
        return
    counts = (len(steps), "step"), (len(kernels), "kernel"), (len(configurations), "configuration")
    print(f"{place or 'DEMAC_KB=off'}: {', '.join(counted(*each) for each in counts)}")
    names = {kernel.key: kernel.name for kernel in kernels}
    ways = [(s.name, way, parts) for s in steps for way, parts in s.decompositions.items()]
    table(
        ("step", "decomposition", "kernels"),
        [(step, way, ", ".join(names.get(p.kernel, "?") for p in parts)) for step, way, parts in ways],
    )
    table(
        ("kernel", "key", "runs"),
        [(k.name, k.key[:8], "; ".join(f"{n:,} on {c}" for c, n in runs[k.key].items())) for k in kernels],
    )
    costs = [
        (c.name, f"{c.reconfiguration:.3g} s" if c.reconfiguration else "not known") for c in configurations
    ]
    table(("configuration", "reconfiguration"), costs)


@app.command()
def query(
    name: Annotated[str, typer.Argument(metavar="STEP|KERNEL", help="A name, or the start of a key.")],
    words: Annotated[list[str] | None, typer.Argument(metavar="[size=value]...", show_default=False)] = None,
    on: Target = None,
    file: Base = None,
    as_json: options.Json = False,
) -> None:
    """Give a step's kernels, or a kernel's models, and with sizes their estimates."""
    sizes = dict(map(_size, words or ()))
    with _opened(file) as base:
        if ways := base.kernels_of(name):
            if sizes or on:
                raise RequestError(f"`{name}` is a step, and sizes and --on are for a kernel")
            named = {
                way: [base.kernel(key) or Kernel(key, key) for key in keys] for way, keys in ways.items()
            }
            found = {way: [{"key": k.key, "name": k.name} for k in own] for way, own in named.items()}
            lines = [f"{way}: {', '.join(map(_label, own))}" for way, own in named.items()]
            print(json.dumps({"step": name, "decompositions": found}) if as_json else "\n".join(lines))
            return
        wanted = on and _configuration(base, on)
        models = [
            _described(kernel, model, sizes)
            for kernel in _kernels(base, name)
            for model in base.models(kernel.key).values()
            if wanted in (None, model.configuration)
        ]
    if as_json:
        print(json.dumps({"models": models}))
        return
    for each in models:
        print(
            f"{each['name']} {each['kernel'][:8]} on {each['configuration']}: {counted(each['runs'], 'run')}"
        )
        print(f"  {each['law'] or 'no law yet: that takes three sizes'}")
        if sizes:
            print(f"  {_estimate_text(each['estimate'], each['points'][-1]['sizes'])}")
    if not models:
        print(f"{name} has not run{f' on {wanted}' if wanted else ''}")


@app.command()
def merges(
    least: Annotated[int, typer.Option(metavar="N", min=1, help="How often a pair must have occurred.")] = 3,
    file: Base = None,
    as_json: options.Json = False,
) -> None:
    """List the kernels that so often follow one another that they may be worth merging."""
    with _opened(file) as base:
        found = base.merges(least)
    if as_json:
        print(json.dumps({"merges": [*map(asdict, found)]}))
    elif found:
        rows = [(_label(m.first), _label(m.second), f"{m.times:,.0f}", f"{m.share:.0%}") for m in found]
        table(("first", "then", "times", "share"), rows, start="")
    else:
        print("no kernels follow one another often")


@app.command()
def draw(
    output: Output = None,
    form: Annotated[
        str | None, typer.Option("--format", metavar="svg|dot", help="Else by the suffix.")
    ] = None,
    file: Base = None,
    as_json: options.Json = False,
) -> None:
    """Draw the graph, as SVG or as DOT."""
    from demac_mapper.knowledge import drawing

    suffix = Path(output or "").suffix.lower().removeprefix(".")
    form = form or {"gv": "dot", "": "svg"}.get(suffix, suffix)
    if form not in ("svg", "dot"):
        raise RequestError(f"a drawing is `svg` or `dot`, not `{form}`")
    with _opened(file) as base:
        _deliver((drawing.svg if form == "svg" else drawing.dot)(base).encode(), form, output, base, as_json)


@app.command()
def export(output: Output = None, file: Base = None, as_json: options.Json = False) -> None:
    """Write all of it as GraphML."""
    from demac_mapper.knowledge import graphml

    with _opened(file) as base:
        _deliver(graphml.exported(base), "graphml", output, base, as_json)


@app.command("import")
def import_(
    source: Annotated[str, typer.Argument(metavar="FILE.graphml", show_default=False)],
    file: Base = None,
    as_json: options.Json = False,
) -> None:
    """Add what an exported file holds. Nothing that the base has is lost."""
    from demac_mapper.knowledge import graphml

    try:
        with Path(source).open("rb") as stream:
            data = stream.read(graphml.MOST_BYTES + 1)
    except OSError as error:
        raise RequestError(f"cannot read {source}: {error.strerror}") from None
    with _opened(file, writes=True) as base:
        try:
            counts = graphml.import_into(base, data)
        except RequestError as error:
            raise type(error)(f"{source}: {error}. Nothing was imported") from None
    summary = ", ".join(counted(count, kind[:-1]) for kind, count in counts.items())
    print(json.dumps({"imported": counts}) if as_json else f"imported {summary}")


@app.command()
def forget(
    name: Annotated[str | None, typer.Argument(metavar="[STEP|KERNEL]", show_default=False)] = None,
    on: Annotated[str | None, typer.Option("--on", metavar="TARGET", help="Forget this machine.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Forget everything.")] = False,
    file: Base = None,
    as_json: options.Json = False,
) -> None:
    """Remove a step, the kernels of a name, a configuration, or everything."""
    if [bool(name), bool(on), everything].count(True) != 1:
        raise RequestError("say what to forget: one step or kernel, or --on TARGET, or --all")
    with _opened(file) as base:
        if everything:
            base.forget_all()
            gone = ["everything"]
        elif on:
            gone = [_configuration(base, on)]
            if gone[0] not in (each.name for each in base.configurations()):
                raise RequestError(f"the knowledge base has no configuration `{gone[0]}`")
            base.forget(configuration=gone[0])
        elif name and any(step.name == name for step in base.steps()):
            base.forget(step=name)
            gone = [name]
        else:
            kernels = _kernels(base, name or "")
            for kernel in kernels:
                base.forget(kernel=kernel.key)
            gone = [*map(_label, kernels)]
    print(json.dumps({"forgotten": gone}) if as_json else f"forgot {', '.join(gone)}")


@contextmanager
def _opened(file: str | None, *, writes: bool = False) -> Iterator[KnowledgeBase]:
    """Strictly, since here the base is what was asked for. Only what `writes` makes a file."""
    path = Path(file) if file else user_path()
    if writes and path is None:
        raise RequestError("DEMAC_KB=off turns the knowledge base off; unset it, or give --base FILE")
    if file and not writes and not Path(file).exists():
        raise RequestError(f"{file} does not exist")
    try:
        with KnowledgeBase(path if path and (writes or path.exists()) else None) as base:
            yield base
    except Unusable as error:
        raise KnowledgeError(f"cannot use the knowledge base {path}: {error}") from None


def _deliver(data: bytes, form: str, output: str | None, base: KnowledgeBase, as_json: bool) -> None:
    if output is None and as_json:
        print(json.dumps({form: data.decode()}))
    elif output is None:
        sys.stdout.buffer.write(data)
    else:
        files.check_file(Path(output), "-o", [base.path] if base.path else [])
        files.write_all({Path(output): lambda stream: stream.write(data)})
        print(json.dumps({"path": output}) if as_json else f"wrote {output}")


def _kernels(base: KnowledgeBase, name: str) -> list[Kernel]:
    """Each version of a program's text is a kernel of its own, with the same name."""
    known = base.kernels()
    found = [kernel for kernel in known if name in (kernel.name, kernel.key)]
    if found := found or [kernel for kernel in known if len(name) >= 4 and kernel.key.startswith(name)]:
        return found
    names = [*(kernel.name for kernel in known), *(step.name for step in base.steps())]
    raise RequestError(f"the knowledge base has no step or kernel `{name}`.{suggest(name, names)}")


def _configuration(base: KnowledgeBase, text: str) -> str:
    """One that was imported need not be a target that this computer could open."""
    try:
        return recording.configuration(text)
    except TargetError:
        if any(each.name == text for each in base.configurations()):
            return text
        raise


def _size(word: str) -> tuple[str, float]:
    name, _, text = word.partition("=")
    if (
        not name
        or not text
        or isinstance(value := parse_value(name, text), bool)
        or not isinstance(value, int | float)
    ):
        raise RequestError(f"a size is written as n=20 or 'len(a)=4096', not `{word}`")
    return name, value


def _described(kernel: Kernel, model: Model, sizes: dict[str, float]) -> dict[str, Any]:
    estimate = model.estimate(checked_numbers(sizes, "the sizes")) if sizes else None
    points = [
        {
            "sizes": p.sizes,
            "runs": p.runs,
            "seconds": p.seconds,
            "cycles": p.cycles,
            "estimated_joules": p.energy,
        }
        for p in model.points
    ]
    edge = {"kernel": kernel.key, "name": kernel.name, "configuration": model.configuration}
    return edge | {
        "runs": model.runs,
        "law": model.law,
        "points": points,
        "estimate": estimate and asdict(estimate),
    }


def _estimate_text(estimate: dict[str, Any] | None, latest: dict[str, float]) -> str:
    if estimate is None:
        sizes = " ".join(f"{name}={value:.15g}" for name, value in latest.items()) or "no sizes"
        return f"no estimate at these sizes; the latest run had {sizes}"
    parts = [f"{estimate['seconds']:.3g} s ({estimate['low']:.3g} to {estimate['high']:.3g})"]
    parts += [f"{estimate['cycles']:,} cycles"] if estimate["cycles"] else []
    parts += [f"an estimated {estimate['energy']:.2g} J"] if estimate["energy"] else []
    return f"{estimate['basis']}: {', '.join(parts)}"


def _label(kernel: Kernel) -> str:
    return f"{kernel.name} {kernel.key[:8]}"


def counted(count: int, word: str) -> str:
    return f"{count:,} {word}{'s' * (count != 1)}"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], start: str = "\n") -> None:
    shown = [headings, *rows]
    if len(shown) > 1:
        more, shown = len(shown) - 1 - _MOST_SHOWN, shown[: _MOST_SHOWN + 1]
        widths = [max(len(row[n]) for row in shown) for n in range(len(headings))]
        print(start + "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in shown))
        if more > 0:
            print(f"and {more:,} more, which --json lists")
