"""A simulated machine that records its waveform until it is closed."""

import ctypes
import os
import sys
from pathlib import Path
from typing import Any

from demac_host.fpga.machine import FpgaMachine
from demac_runtime.errors import Error, size_text
from demac_runtime.keys import GB

from .bridge import VerilatorBridge
from .waveform import Waveform

MOST_BYTES = GB
"""Recording stops once the file has grown to this."""


class RecordingBridge(VerilatorBridge):
    """It needs a model built for the waveform's format. Closing it publishes the file, or sets `failure`."""

    def __init__(self, model: Path, waveform: Waveform, **options: Any) -> None:
        self.failure: Error | None = None
        self._waveform, self._told, self._has_run = waveform, False, False
        super().__init__(model, **options)

    def _open(self, model: Path) -> None:
        """A file holds the signals of one machine, so it starts again with another."""
        if self._board:
            self._library.waves_stop(self._board)
        if self._has_run:
            print(
                f"demac: the waveform {self._waveform.name} starts again, since this program has other "
                "accelerators than the last",
                file=sys.stderr,
            )
        super()._open(model)
        self._told = self._has_run = False
        library, pointer, u64 = self._library, ctypes.c_void_p, ctypes.c_uint64
        for function, result, arguments in (
            (library.waves_start, None, (pointer, ctypes.c_char_p, u64, ctypes.c_uint)),
            (library.waves_cut_at, u64, (pointer,)),
            (library.waves_stop, ctypes.c_bool, (pointer,)),
        ):
            function.restype, function.argtypes = result, arguments
        draft = os.fsencode(self._waveform.draft)
        library.waves_start(self._board, draft, MOST_BYTES, 10**9 // self.clock_hz)

    def wait(self, seconds: float) -> bool:
        self._has_run = True
        self._tell_if_cut()
        return super().wait(seconds)

    def close(self) -> None:
        if not self._board:
            return
        written = self._library.waves_stop(self._board)
        try:
            self._waveform.publish(failed=not written)
        except Error as error:
            self.failure = error
        self._tell_if_cut()
        super().close()

    def _tell_if_cut(self) -> None:
        if not self._told and (cycles := self._library.waves_cut_at(self._board)):
            self._told = True
            print(
                f"demac: the waveform {self._waveform.name} has reached the limit of {size_text(MOST_BYTES)}"
                f", so it ends after {cycles:,} cycles",
                file=sys.stderr,
            )


class RecordingMachine(FpgaMachine):
    """Closing it raises if the waveform could not be written, unless that would hide another exception."""

    def __init__(self, bridge: RecordingBridge, **options: Any) -> None:
        self._recording = bridge
        super().__init__(bridge, **options)

    def close(self) -> None:
        super().close()
        failure, self._recording.failure = self._recording.failure, None
        if failure and sys.exc_info()[1]:
            print(f"demac: {failure}", file=sys.stderr)
        elif failure:
            raise failure
