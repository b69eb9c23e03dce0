"""From a design to a bundle, which is complete or absent."""

import os
import shutil
import tempfile
from contextlib import suppress
from dataclasses import asdict, replace
from importlib import metadata
from pathlib import Path

from demac_runtime.bundles import LOADED, MANIFEST, REPORTS, Bundle, Manifest, files_in
from demac_runtime.errors import BundleError, Error, RequestError, ToolError, listing
from demac_toolchain import cache

from ..identity import build_id
from .flow import Design, Flow

_MOST_NAMED = 5


def flow_of(design: Design) -> Flow:
    if design.board.ecp5:
        from .ecp5.flow import Ecp5Flow

        return Ecp5Flow(design)
    from .zynq.flow import ZynqFlow

    return ZynqFlow(design)


def build(design: Design, output: Path) -> Bundle:
    """It works in a fresh folder, which replaces an earlier bundle at `output` only if all went well."""
    flow, place = flow_of(design), Path(os.path.realpath(output))
    flow.check_fit(flow.forecast(design.config), _advice(flow))
    _check_replaceable(output)
    if flow.lacks and any(output.glob("*.bit")):
        raise RequestError(
            f"{output} holds a bitstream, and {flow.lacks} is not on PATH to make a new one. Put it there, "
            "or give another `-o`"
        )
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=place.parent, prefix=".demac-") as scratch:
            draft = Path(scratch) / "new"
            draft.mkdir()
            _fill(flow, draft).write(draft)
            try:
                _check_replaceable(output)
            except RequestError as error:
                raise RequestError(f"{error}. The new bundle is in {_keep(draft, design)}") from None
            _swap(draft, place, Path(scratch) / "old")
    except OSError as error:
        raise Error(f"cannot write {output}: {error.strerror or error}") from None
    return Bundle.read(output)


def _fill(flow: Flow, draft: Path) -> Manifest:
    board, config = flow.design.board, flow.design.config
    try:
        built = flow.build(draft)
    except ToolError as error:
        if not any(draft.iterdir()):
            raise
        raise ToolError(f"{error}\nWhat the build had written is in {_keep(draft, flow.design)}") from None
    if config.accelerators:
        (draft / REPORTS).mkdir(exist_ok=True)
        (draft / REPORTS / "accelerators.txt").write_text(flow.design.report, errors="surrogateescape")
    if flow.design.wiring:
        (draft / REPORTS / "wiring.txt").write_text(flow.design.wiring)
    return Manifest(
        board=board.name,
        flow=board.flow,
        part=board.part,
        config=config.numbers,
        build_id=f"{build_id(config):08x}",
        clock_mhz=built.clock_mhz,
        fmax_mhz=built.fmax_mhz,
        resources=asdict(built.resources),
        tools={"amaranth": metadata.version("amaranth"), **built.tools},
        loading=built.loading,
        bitstream=built.bitstream,
        files=files_in(draft),
        options=flow.design.options,
        accelerators=[{"name": it.accelerator.name, **asdict(it.queue)} for it in config.accelerators],
    )


def _advice(flow: Flow) -> str:
    config = flow.design.config
    fitting = (
        n for n in range(config.cores, 0, -1) if not flow.excesses(flow.forecast(replace(config, cores=n)))
    )
    most = next(fitting, 0)
    fewer = "fewer `--copies`, less unrolling, " * bool(config.units)
    smaller = f"{fewer}a smaller `--scratchpad` or `--cache`, or `--fpu off`"
    return f"Use `--cores {most}` or fewer, {smaller}" if most else f"Use {smaller}"


def _check_replaceable(output: Path) -> None:
    """Only what a build wrote is ever deleted."""
    if output.exists() and not output.is_dir():
        raise RequestError(f"{output} is a file, and a bundle is a folder")
    if output.exists() and Path.cwd().is_relative_to(output.resolve()):
        raise RequestError(f"a build replaces its whole folder, so `-o` cannot be {output}, where you are")
    listed: set[str] = set()
    with suppress(BundleError):
        bundle = Bundle.read(output)
        listed = {MANIFEST, *(name for name in bundle.manifest.files if _is_as_built(bundle, name))}
    found = (path.relative_to(output).as_posix() for path in output.rglob("*") if not path.is_dir())
    if foreign := sorted(set(found) - listed):
        names = listing(foreign[:_MOST_NAMED]) + ", ..." * (len(foreign) > _MOST_NAMED)
        raise RequestError(
            f"{output} holds files that are edited, or not a whole bundle's ({names}), and a build replaces "
            "its folder. Move or delete them, or give another `-o`"
        )


def _is_as_built(bundle: Bundle, name: str) -> bool:
    """A damaged bitstream or report is nobody's work."""
    with suppress(BundleError):
        return name.endswith(LOADED) or name.startswith(REPORTS) or bundle.contents(name) is not None
    return False


def _swap(draft: Path, place: Path, aside: Path) -> None:
    try:
        if place.exists():
            place.rename(aside)
        draft.rename(place)
    finally:
        if aside.exists() and not place.exists():
            aside.rename(place)


def _keep(draft: Path, design: Design) -> Path:
    """The cache holds the last failure for each board."""
    kept = cache.root() / "failed-builds" / design.board.name
    shutil.rmtree(kept, ignore_errors=True)
    kept.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.move(draft, kept))
