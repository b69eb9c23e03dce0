"""`demac export-ip`."""

import json
from contextlib import suppress
from operator import methodcaller
from pathlib import Path
from typing import Annotated

import typer

from demac_runtime.errors import RequestError
from demac_runtime.fpga.registers import ADDRESS_BITS

from .. import files
from . import options, progress
from .build import machine_of


def command(
    output: Annotated[str | None, typer.Option("-o", metavar="DIR", help="The folder to write to.")] = None,
    cores: options.Cores = None,
    scratchpad: options.Scratchpad = None,
    cache: options.Cache = None,
    queue: options.Queue = None,
    fpu: options.Fpu = None,
    scheduler: options.Scheduler = None,
    base: Annotated[
        str, typer.Option("--base", metavar="ADDRESS", help="The registers' address, for the SVD.")
    ] = "0x40000000",
    as_json: options.Json = False,
) -> None:
    """Export the machine as IP: Verilog, a C header, SVD and a FuseSoC core file."""
    from demac_hdl.identity import build_id
    from demac_hdl.ip import package
    from demac_sim.machine import config_of

    if not output:
        raise RequestError("`-o DIR` is missing, as in: demac export-ip --cores 4 -o build/ip")
    address, folder = _address(base), Path(output)
    config = config_of(
        machine_of(cores=cores, scratchpad=scratchpad, cache=cache, queue=queue, fpu=fpu, scheduler=scheduler)
    )
    files.check_folder(folder)
    paths = {kind: folder / name for kind, name in package.NAMES.items()}
    for path in paths.values():
        if path.is_dir():
            raise RequestError(f"cannot write {path}: it is a folder")
    with progress.shown():
        texts = package.contents(config, address)
    files.write_all({folder / name: methodcaller("write", text.encode()) for name, text in texts.items()})

    identity = f"{build_id(config):08x}"
    if as_json:
        written = {kind: str(path) for kind, path in paths.items()}
        print(json.dumps({**written, "build_id": identity, "config": config.numbers}))
    else:
        print(f"{config.cores} core{'s' * (config.cores > 1)}, build ID {identity}")
        print("\n".join(f"Wrote {path}" for path in paths.values()))


def _address(text: str) -> int:
    span = 1 << ADDRESS_BITS
    with suppress(ValueError):
        if 0 <= (address := int(text, 0)) < 1 << 64 and address % span == 0:
            return address
    raise RequestError(f"--base must be a multiple of {span:#x}, such as 0x40000000, not `{text}`")
