"""A user's program on the board itself. Each line of input calls a function here, and gets an answer."""

import json
import os
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np

from demac_host.pynq import bridge, machine
from demac_host.pynq.design import Design
from demac_runtime.errors import Error
from demac_runtime.image import Image
from demac_runtime.targets import parse_target

_open = []


def connect(target):
    _open.append(machine.open_board(parse_target(target)))
    return _open[-1].description.build_id


def close():
    while _open:
        _open.pop().close()


def submit(image, entry, arguments):
    _open[-1].submit(Image.from_json(image), entry, arguments)


def run(image, entry, arguments, timeout):
    ended = _open[-1].run(Image.from_json(image), entry, arguments, timeout=timeout)
    outputs = {name: np.asarray(value) for name, value in ended.outputs.items()}
    plain = {name: (v.ravel() if v.ndim else v).tolist() for name, v in outputs.items()}
    return {"outputs": plain, "printed": ended.printed, "stats": asdict(ended.stats)}


def flash(folder):
    machine.flash(Design.open(Path(folder)))


def describe(memory):
    return machine.describe(None, memory)


def skip(sync):
    """Takes `flush` or `invalidate` out of the bridge, for as long as the machine is open."""
    buffer = _open[-1]._driver.device._buffer
    assert isinstance(buffer, bridge._Buffer) and hasattr(buffer, sync)
    setattr(buffer, sync, lambda start, stop: None)


def load_overlay(bitstream):
    """What a notebook does."""
    os.environ["XILINX_XRT"] = "/usr"
    import pynq

    pynq.Overlay(bitstream)
    Path("loaded.xclbin").unlink()


def versions():
    import pynq

    return [sys.version, np.__version__, pynq.__version__]


if __name__ == "__main__":
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        try:
            answer = {"result": globals()[name](*arguments)}
        except Error as error:
            answer = {"error": type(error).__name__, "message": str(error)}
        print(json.dumps(answer, default=repr), file=answers, flush=True)
