"""Bundles in which the user has run `build.tcl`."""

import re
import shlex
import shutil
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path

from demac_runtime.bundles import BITSTREAM, HANDOFF, REPORTS, Bundle, digest_of
from demac_runtime.errors import BundleError, Error, RequestError, ToolError

from . import project, results, vivado

_LOG = re.compile(r"vivado(_\d+\.backup)?\.(log|jou)")
_BANNER = re.compile(rb"#-+\s+# Vivado v")


def finish(folder: Path) -> Bundle:
    """Enters the bitstream in the manifest, if it is of this design and met timing."""
    bundle = Bundle.read(folder)
    manifest = bundle.manifest
    if manifest.flow != "zynq":
        raise RequestError(f"{folder} is for a `{manifest.board}`, and only Vivado's builds need `--finish`")
    for name in project.DESIGN_FILES:
        if name not in manifest.files:
            raise BundleError(f"the bundle {folder} has no {name}. Rebuild it with {bundle.rebuild}")
        bundle.contents(name)
    if not (folder / results.RECEIPT).exists():
        raise RequestError(
            f"{folder} has no {results.RECEIPT}, so Vivado has not built it. Run "
            f"`(cd {shlex.quote(str(folder))} && vivado -mode batch -source {project.SCRIPT})` first"
        )
    try:
        result = results.read(
            folder, build_id=manifest.build_id, part=manifest.part, clock_mhz=manifest.clock_mhz
        )
        finished = replace(
            manifest,
            bitstream=BITSTREAM,
            fmax_mhz=result.fmax_mhz,
            resources=asdict(result.resources),
            tools={**manifest.tools, "vivado": result.vivado},
            # A script keeps the digest that it was written with, so that no later build deletes an edit.
            files={
                **{name: digest for name, digest in manifest.files.items() if (folder / name).is_file()},
                **_digests(folder, _gather(bundle)),
            },
        )
        finished.write(folder)
    except ToolError as error:
        raise ToolError(f"{folder}: {error}") from None
    except OSError as error:
        raise Error(f"cannot finish {folder}: {error.strerror or error}") from None
    return Bundle(folder, finished)


def claim_leftovers(folder: Path) -> None:
    """Lists what Vivado left in a bundle as the bundle's, so that a new build may replace it.

    That is for a run that failed or was never finished. Any other folder is left alone.
    """
    try:
        bundle = Bundle.read(folder)
    except BundleError:
        return
    manifest = bundle.manifest
    try:
        if manifest.flow == "zynq" and (new := set(_gather(bundle)) - set(manifest.files)):
            replace(manifest, files={**manifest.files, **_digests(folder, new)}).write(folder)
    except OSError as error:
        raise Error(f"cannot write {folder}: {error.strerror or error}") from None


def _gather(bundle: Bundle) -> list[str]:
    """Names the files that Vivado and the script wrote, after moving the logs in among the reports."""
    folder, names = bundle.folder, list[str]()
    if (folder / results.RECEIPT).is_file():
        names += results.REPORT_FILES
        if results.failure(folder) is None:
            names += [BITSTREAM, HANDOFF]
    for path in filter(_is_log, sorted(folder.iterdir())):
        name = REPORTS + path.name
        if name in bundle.manifest.files or not (folder / name).exists():
            (folder / REPORTS).mkdir(exist_ok=True)
            path.replace(folder / name)
            names.append(name)
    for scratch in (folder / vivado.SCRATCH).glob("Vivado-[0-9]*"):
        shutil.rmtree(scratch, ignore_errors=True)
    return names


def _is_log(path: Path) -> bool:
    if not _LOG.fullmatch(path.name) or not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_BANNER.match(file.read(256)))


def _digests(folder: Path, names: Iterable[str]) -> dict[str, str]:
    present = (name for name in sorted(names) if (folder / name).is_file())
    return {name: digest_of((folder / name).read_bytes()) for name in present}
