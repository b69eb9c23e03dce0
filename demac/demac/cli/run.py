"""`demac run`."""

import json
import math
import statistics
import sys
from contextlib import ExitStack, redirect_stdout
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from demac_compiler import build
from demac_runtime.calls import prepare
from demac_runtime.errors import RequestError, RunError, size_text
from demac_runtime.image import Image, Procedure
from demac_runtime.results import Run
from demac_runtime.targets import ClusterTarget, CpuTarget, MpiTarget, SimTarget, Target, parse_target
from demac_toolchain.progress import step

from .. import files, reports
from ..machine import architecture_of, is_cluster, synthesis_of
from ..mapped import opened, opened_for
from ..program import default_entry, for_run, sources_of
from ..recorder import Watched, recorder_for
from . import options, progress
from .words import parse, split


def command(
    words: Annotated[
        list[str], typer.Argument(metavar="SOURCE... [ENTRY] [name=value...] [-- ARGS]", show_default=False)
    ],
    on: options.On = "cpu",
    out: Annotated[str | None, typer.Option(metavar="DIR", help="Save each output as DIR/NAME.npy.")] = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Stop a run that takes longer.")
    ] = None,
    repeat: Annotated[
        int, typer.Option(metavar="N", min=1, help="Run N times, and give the median time.")
    ] = 1,
    trace: Annotated[str | None, typer.Option(metavar="FILE", help="Write a trace for Perfetto.")] = None,
    report: Annotated[
        str | None, typer.Option(metavar="FILE.html", help="Write a page that explains the run.")
    ] = None,
    no_record: Annotated[
        bool, typer.Option("--no-record", help="Keep the run out of the knowledge base.")
    ] = False,
    include: options.Include = None,
    defines: options.Defines = None,
    libraries: options.Libraries = None,
    folders: options.LibraryFolders = None,
    as_json: options.Json = False,
) -> None:
    """Compile a program and run it. A value is a number, a list such as [1,2,3], or a .npy file."""
    if on.partition(":")[0].strip() == "mpi":  # first, so that only one rank finds fault with the command
        from ..clusters import join_ranks

        join_ranks()
    target = parse_target(on)
    before, after = split(words)
    request = parse(before)
    if timeout is not None and not timeout > 0:
        raise RequestError(f"--timeout must be a number of seconds above zero, not {timeout:g}")
    if out is not None:
        files.check_folder(Path(out))
    for option, path in (("--trace", trace), ("--report", report)):
        if path is not None:
            files.check_file(Path(path), option, request.sources)
            if not isinstance(target, CpuTarget | SimTarget | ClusterTarget | MpiTarget):
                raise RequestError(f"{option} needs trace units, and a board has none; use `--on sim`")
            target = replace(target, trace="on")
    if trace is not None and report is not None and Path(trace).resolve() == Path(report).resolve():
        raise RequestError(f"--trace and --report both name {trace}")
    sources = sources_of(request.sources, include or (), defines or (), libraries or (), folders or ())

    with progress.shown():
        sources, entry = for_run(sources, request.entry, request.arguments)
        image = None
        if not sources.host:
            sources, image, procedure = _built(sources, entry, target)
        is_main = image is None or procedure.origin == "main"
        if after and not is_main:
            raise RequestError(f"the words after `--` are for a `main`, and the entry is `{procedure.name}`")
        if is_main and request.arguments:
            raise RequestError("`main` takes its arguments after `--`, as in `demac run prog.c -- 10 -v`")
        if is_main:
            request = replace(request, arguments={"argv": after})
        if image is None:
            if (trace or report) and not (isinstance(target, CpuTarget) and not target.emulate):
                option = "--trace" if trace else "--report"
                raise RequestError(
                    f"{option} follows host code and its kernels only on cpu, where they are one run"
                )
            opening = opened(sources, target)
        else:
            prepare(image, procedure, request.arguments)  # a mistake should not wait for a simulator's build
            opening = opened_for(sources, target, image)
        times, recorder = [], None if no_record else recorder_for(target)
        try:
            with ExitStack() as stack:
                machine, image = stack.enter_context(opening)
                procedure = image.procedure("main" if sources.host else procedure.name)
                if recorder:
                    watched = Watched.of(sources, procedure)
                    recorder.advise(machine, lambda *_: watched)
                    stack.callback(recorder.close)
                with step(f"Running {procedure.name} on {target}"):
                    for _ in range(repeat):
                        run = machine.run(image, procedure.name, request.arguments, timeout=timeout)
                        times.append(run.stats.seconds)
                        if recorder:
                            recorder.note(watched, watched.sizes(request.arguments), run)
        except RunError as error:
            _explain(error, trace, report)
            raise
        _explain(run, trace, report)

    saved = {} if out is None else _save(run, procedure, Path(out))
    stats = {name: value for name, value in asdict(run.stats).items() if value is not None}
    stats |= {"seconds": statistics.median(times)} | ({"repeats": times} if repeat > 1 else {})
    if as_json:
        outputs = {name: saved.get(name) or _plain(value) for name, value in run.outputs.items()}
        origin = {"target": run.target, "version": run.version} | (
            {"build_id": run.build_id} if run.build_id else {}
        )
        print(json.dumps({"outputs": outputs, "printed": run.printed, "stats": stats, **origin}))
    else:
        _summarise(run, procedure, saved, stats)
    if is_main:
        raise typer.Exit(run.outputs["return"] & 0xFF)


def _built(
    sources: build.Sources, entry: str | None, target: Target
) -> tuple[build.Sources, Image, Procedure]:
    """The sources as they are built for the entry, their image, and the procedure to start."""
    kind = architecture_of(target), target.watch, synthesis_of(target)
    image = build.build(sources, *kind)
    entry = entry or default_entry(image)
    if entry in image.functions and all(each.name != entry for each in image.procedures):
        sources = replace(sources, entry=entry)
        image = build.build(sources, *kind)
    procedure = image.procedure(entry)
    if is_cluster(str(target)):
        build.warn_of_fixed_tasks(image.procedures)
    return sources, image, procedure


def _explain(outcome: Run | RunError, trace: str | None, report: str | None) -> None:
    if outcome.trace is None:
        return
    for save, path in ((reports.save_trace, trace), (reports.save_report, report)):
        if path is not None:
            with step(f"Writing {path}"):
                save(outcome, path)
    if outcome.trace.capped:
        tasks = len(outcome.trace.tasks)
        print(f"demac: the trace is capped, and holds the first {tasks:,} tasks", file=sys.stderr)


def _typed(run: Run, procedure: Procedure) -> dict[str, np.ndarray]:
    """The outputs in their C types. A run gives a single number as one of Python's."""
    types = {parameter.name: parameter.type.dtype.base for parameter in procedure.parameters}
    return {name: np.asarray(value, types[name]) for name, value in run.outputs.items()}


def _save(run: Run, procedure: Procedure, folder: Path) -> dict[str, str]:
    """Saves every output, and gives the paths of the arrays."""
    arrays = _typed(run, procedure)
    paths = {name: folder / f"{stem}.npy" for name, stem in files.stems(arrays).items()}
    files.write_all({paths[name]: partial(np.save, arr=array) for name, array in arrays.items()})
    return {name: str(paths[name]) for name, array in arrays.items() if array.ndim}


def _plain(value: Any) -> Any:
    """A value as JSON has it. Arrays are flat lists, and what is not finite is a string."""
    if isinstance(value, np.ndarray):
        exact = value.dtype.kind in "biu" or (value.dtype.kind == "f" and np.isfinite(value).all())
        return value.ravel().tolist() if exact else [_plain(item) for item in value.ravel()]
    if isinstance(value, np.void):
        return (
            {name: _plain(value[name]) for name in value.dtype.names}
            if value.dtype.names
            else value.tobytes().hex()
        )
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, complex):
        return [_plain(value.real), _plain(value.imag)]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _summarise(run: Run, procedure: Procedure, saved: dict[str, str], stats: dict[str, Any]) -> None:
    if procedure.origin == "main":  # standard output is the program's alone
        sys.stdout.write(run.printed)
        sys.stdout.flush()
        with redirect_stdout(sys.stderr):
            _show_stats(run, stats)
        return
    sys.stdout.write(run.printed + "\n" * (run.printed[-1:] not in ("", "\n")))
    for name, array in _typed(run, procedure).items():
        value: Any = array[()]
        if isinstance(value, np.ndarray):
            items = value.ravel()
            ends = (
                [*map(str, items)]
                if len(items) <= 16
                else [*map(str, items[:6]), "...", *map(str, items[-3:])]
            )
            value = f"[{', '.join(ends)}]" + f" ({len(items):,} elements)" * (len(items) > 16)
        elif isinstance(value, np.void):
            value = json.dumps(_plain(value))
        print(f"{name} = {value!s}" + (f", saved in {saved[name]}" if name in saved else ""))
    _show_stats(run, stats)


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.2f} ms"


def _show_stats(run: Run, stats: dict[str, Any]) -> None:
    counts = [
        (stats.get(key), word)
        for key, word in (("tps", "procedure"), ("codelets", "codelet"), ("cycles", "cycle"))
    ]
    parts = [f"{count:,} {word}{'s' * (count != 1)}" for count, word in counts if count is not None]
    parts.append(_duration(stats["seconds"]))
    median = f" (median of {len(stats['repeats'])})" if "repeats" in stats else ""
    print(f"{', '.join(parts)}{median} on {run.target}")
    if nodes := stats.get("nodes"):
        shares = (f"{node['name']} {node['tps'] / stats['tps']:.0%}" for node in nodes[:16])
        sent = size_text(sum(node["bytes_sent"] for node in nodes))
        print(f"nodes: {', '.join(shares)}{', ...' * (len(nodes) > 16)} of the procedures; {sent} sent")
    if lost := stats.get("lost"):
        print(f"lost: {', '.join(lost)}")
    for kernel in run.stats.kernels or ():
        cost = _duration(kernel.seconds) if kernel.cycles is None else f"{kernel.cycles:,} cycles"
        moved = f"; {size_text(kernel.bytes_in)} in, {size_text(kernel.bytes_out)} out"
        calls = f"{kernel.calls:,} call{'s' * (kernel.calls != 1)}"
        print(f"kernel {kernel.name}: {calls}, {cost}{moved * bool(kernel.bytes_in or kernel.bytes_out)}")
    if cores := stats.get("cores"):
        total = {name: sum(core[name] for core in cores) for name in cores[0]}
        states = ("busy", "stalled", "idle")
        shares = (
            f"{total[name] / max(1, sum(map(total.__getitem__, states))):.0%} {name}" for name in states
        )
        print(f"cores: {', '.join(shares)}; steals {total['steals']:,}, spills {total['spills']:,}")
    if (boards := run.stats.boards) and (links := run.stats.links):
        shares = (f"{board.codelets / max(1, run.stats.codelets):.0%}" for board in boards[:16])
        moved = f"{sum(board.borrowed for board in boards):,} invokes stolen"
        print(f"boards: {', '.join(shares)}{', ...' * (len(boards) > 16)} of the codelets; {moved}")
        size, damaged = (sum(getattr(link, name) for link in links) for name in ("bytes_sent", "damaged"))
        print(f"links: {size_text(size)} sent; damaged frames {damaged:,}")
    for each in run.stats.accelerators or ():
        calls = f"{each.calls:,} call{'s' * (each.calls != 1)}" + f" on {each.copies} copies" * (
            each.copies > 1
        )
        overlaps = f"; {each.overlaps:,} more ran on the cores" * bool(each.overlaps)
        print(
            f"accelerator {each.name}: {calls}, {each.busy:,} cycles busy, {each.stalled:,} stalled{overlaps}"
        )
