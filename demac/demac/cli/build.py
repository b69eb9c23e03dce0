"""`demac build`."""

import json
import shlex
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demac_compiler import build as compiler
from demac_runtime.bundles import Bundle
from demac_runtime.errors import RequestError, TargetError
from demac_runtime.fitting import fit
from demac_runtime.targets import SimTarget, key_value

from .. import files
from ..machine import architecture_of
from ..program import for_run, kernels_of, sources_of
from . import options, progress

if TYPE_CHECKING:
    from demac_hdl.boards.description import Board
    from demac_hdl.boards.flow import Design
    from demac_hdl.config import Config


def command(
    sources: Annotated[list[str] | None, typer.Argument(metavar="[SOURCE...]", show_default=False)] = None,
    board: Annotated[
        str | None,
        typer.Option(
            "--board", metavar="NAME", help="ulx3s-85f, pynq-z2, kv260, parallella, or a .toml file."
        ),
    ] = None,
    output: Annotated[str | None, typer.Option("-o", metavar="DIR", help="The bundle's folder.")] = None,
    cores: options.Cores = None,
    scratchpad: options.Scratchpad = None,
    cache: options.Cache = None,
    queue: options.Queue = None,
    fpu: options.Fpu = None,
    scheduler: options.Scheduler = None,
    copies: Annotated[
        str | None,
        typer.Option("--copies", metavar="N|NAME:N+...", help="How many of each accelerator; 1."),
    ] = None,
    boards: Annotated[
        str | None,
        typer.Option(
            "--boards", metavar="2x2x2", help="Add the links for such an array, and print its wiring."
        ),
    ] = None,
    topology: Annotated[
        str | None,
        typer.Option("--topology", metavar="mesh|torus", help="Whether its sides are rings; mesh."),
    ] = None,
    only_wiring: Annotated[
        bool, typer.Option("--wiring", help="Print the array's wiring, and build nothing.")
    ] = False,
    include: options.Include = None,
    defines: options.Defines = None,
    clock: Annotated[
        float | None, typer.Option("--clock", metavar="MHZ", help="The clock; the board's own by default.")
    ] = None,
    seeds: Annotated[
        int, typer.Option("--seeds", metavar="N", min=1, help="How many placements an ECP5 build may try.")
    ] = 8,
    finish: Annotated[
        str | None,
        typer.Option("--finish", metavar="DIR", help="Complete a bundle in which you have run Vivado."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Build a bundle for a board: the bitstream, its manifest and reports. Sources add their accelerators."""
    from demac_hdl.boards import build, description
    from demac_hdl.boards.flow import Design
    from demac_hdl.boards.zynq import by_hand
    from demac_sim.machine import config_of

    keys = {"scratchpad": scratchpad, "cache": cache, "queue": queue, "fpu": fpu, "scheduler": scheduler}
    keys |= {"copies": copies, "boards": boards, "topology": topology}
    if finish is not None:
        others = (
            board,
            output,
            cores,
            clock,
            sources or None,
            include or defines or only_wiring or None,
            *keys.values(),
        )
        if not finish or any(each is not None for each in others):
            raise RequestError("`--finish` takes a bundle's folder, and no other option but `--json`")
        show(by_hand.finish(Path(finish)), {}, as_json=as_json)
        return
    if not board or not (output or only_wiring):
        missing = "-o DIR" if board else "--board NAME"
        raise RequestError(f"`{missing}` is missing, as in: demac build --board ulx3s-85f -o build/ulx3s")
    if clock is not None and not 1 <= clock <= 1000:
        raise RequestError(f"--clock must be from 1 to 1000 MHz, not {clock:g}")
    if not sources and (copies or include or defines):
        raise RequestError(
            "`--copies`, `-I` and `-D` are for a program's accelerators, and no SOURCE is given"
        )
    found = description.find(board)
    machine = machine_of(cores=cores or str(found.cores), **keys)
    config, table, wires = _with_links(config_of(machine), found, machine)
    if only_wiring or not output:
        if not wires:
            raise RequestError("`--wiring` needs an array, as in: --boards 2x2")
        print(json.dumps({"wiring": wires}) if as_json else table.rstrip())
        return
    files.check_folder(Path(output).parent)
    by_hand.claim_leftovers(Path(output))
    named = board if board in description.known() else str(Path(board).absolute())
    given = {"board": named, "cores": config.cores, **keys, "clock": clock}
    words = [str(Path(source).absolute()) for source in sources or ()]
    words += [f"-I{Path(folder).absolute()}" for folder in include or ()]
    words += [f"-D{define}" for define in defines or ()]
    words += [word for key, value in given.items() if value for word in (f"--{key}", str(value))]
    design = Design(
        found, config, clock or found.clock_mhz, seeds, tuple(filter(str.isprintable, words)), wiring=table
    )
    with progress.shown():
        if sources:
            design = _with_program(design, sources_of(sources, include or (), defines or ()), machine)
        bundle = build.build(design, Path(output))
    show(bundle, asdict(found.capacity), as_json=as_json, wires=wires)
    print(table * (not as_json), end="")


def _with_links(
    config: "Config", board: "Board", machine: SimTarget
) -> tuple["Config", str, list[dict[str, object]]]:
    """The machine with just the ports that its array needs, and the wiring as a table and as a list."""
    from demac_hdl.boards.ecp5 import headers

    if (array := machine.array) is None:
        return config, "", []
    if board.ecp5 is None:
        raise RequestError(f"links are built only for ECP5 boards, and `{board.name}` is a Zynq")
    free = board.ecp5.headers
    lanes = headers.lanes_for(free, len(array.ports), board.name)
    wires = [asdict(wire) for wire in headers.wires(free, lanes, array)]
    return replace(config, ports=array.counts, lanes=lanes), headers.table(free, lanes, array), wires


def _with_program(design: "Design", sources: compiler.Sources, machine: SimTarget) -> "Design":
    from demac_report import accelerators as report

    if not machine.scheduled:
        raise RequestError("accelerators need the hardware scheduler; leave out the sources or `--scheduler`")
    sources = replace(for_run(kernels_of(sources), None, None)[0], entry=None)
    image = compiler.build(sources, architecture_of(machine), synthesis=design.synthesis)
    try:
        fittings = fit(image.accelerators, machine.copies, image.copies)
    except TargetError as error:
        raise RequestError(str(error).replace("`copies`", "`--copies`")) from None
    if not fittings:
        print("demac: no procedure of the sources is `on(accelerator)`, so they add nothing", file=sys.stderr)
    config = replace(design.config, accelerators=fittings)
    return replace(design, config=config, report=report.text(image.accelerators))


def machine_of(**given: str | None) -> SimTarget:
    """The options that shape a machine mean what `sim`'s keys do."""
    try:
        return SimTarget(**{key: key_value(SimTarget, key, text) for key, text in given.items() if text})
    except TargetError as error:
        raise RequestError(str(error).replace("target key `", "`--")) from None


def show(bundle: Bundle, capacity: dict[str, int], *, as_json: bool, wires: Sequence[object] = ()) -> None:
    manifest, folder = bundle.manifest, shlex.quote(str(bundle.folder))
    if as_json:
        keys = ("fmax_mhz", "clock_mhz", "resources", "board", "build_id", "config", "tools", "accelerators")
        bitstream = str(bundle.bitstream) if manifest.bitstream else None
        values = {"bitstream": bitstream, **{key: getattr(manifest, key) for key in keys}}
        print(json.dumps({**values, "bundle": str(bundle.folder), **({"wiring": wires} if wires else {})}))
        return
    cores = manifest.config["cores"]
    print(f"{manifest.board}: {cores} core{'s' * (cores > 1)}, build ID {manifest.build_id}")
    if links := sum(count for name, count in manifest.config.items() if name.endswith("_ports")):
        print(f"  {links} link{'s' * (links > 1)} of {manifest.config['lanes']} lanes")
    for each in manifest.accelerators:
        print(f"  accelerator {each['name']}" + f", {each['copies']} copies" * (each["copies"] > 1))
    for name, used in manifest.resources.items():
        share = f" of {capacity[name]:,}" if name in capacity else ""
        print(f"  {name:12}{used:>9,g}{share}")
    if manifest.bitstream is None:
        print(f"  {'clock':12}{manifest.clock_mhz:>9g} MHz")
        print("The counts are Yosys's estimates. Vivado is not on PATH, so there is no bitstream yet. Run:")
        print(f"  (cd {folder} && vivado -mode batch -source build.tcl)\n  demac build --finish {folder}")
    else:
        print(f"  {'clock':12}{manifest.clock_mhz:>9g} MHz; timing is met up to {manifest.fmax_mhz:.1f}")
        print(f"Wrote {bundle.bitstream}")
