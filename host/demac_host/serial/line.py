"""`Line`: frames over a serial port, through pyserial."""

from __future__ import annotations

import errno
import os
import select
import termios
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from demac_runtime.errors import BoardError, TargetError, listing
from demac_runtime.wire import ESCAPE, FLAG, TWIST

_FLAG, _ESCAPE = bytes([FLAG]), bytes([ESCAPE])
_ESCAPED = {byte: bytes([ESCAPE, byte[0] ^ TWIST]) for byte in (_ESCAPE, _FLAG)}
_CRC_BYTES, _LONGEST_FRAME = 4, 1 << 12
_STUCK_SECONDS = 3.0
_FT231X = 0x0403, 0x6015


def framed(payload: bytes) -> bytes:
    data = payload + zlib.crc32(payload).to_bytes(_CRC_BYTES, "little")
    for byte, escaped in _ESCAPED.items():
        data = data.replace(byte, escaped)
    return _FLAG + data + _FLAG


def unframed(data: bytes) -> bytes:
    """The payload of what lay between two flags, or nothing if it is damaged."""
    for byte, escaped in reversed(_ESCAPED.items()):
        data = data.replace(escaped, byte)
    payload, check = data[:-_CRC_BYTES], data[-_CRC_BYTES:]
    return payload if zlib.crc32(payload).to_bytes(_CRC_BYTES, "little") == check else b""


def boards() -> list[str]:
    """The ports whose USB chip says that it is on a ULX3S. None is opened."""
    from serial.tools import list_ports

    return sorted(
        port.device
        for port in list_ports.comports()
        if (port.vid, port.pid) == _FT231X and "ULX3S" in (port.product or "")
    )


def serial_number(name: str) -> str | None:
    """That of a port's USB chip."""
    from serial.tools import list_ports

    return next((p.serial_number for p in list_ports.comports() if p.device == os.path.realpath(name)), None)


def only_board() -> str:
    if len(found := boards()) != 1:
        what = f"there are several: {listing(found)}" if found else "no ULX3S is plugged in"
        raise TargetError(f"target `serial` needs a `port`, as in `serial:port=/dev/ttyUSB0`, since {what}")
    return found[0]


class Line:
    """It has the port to itself. `has_heard` says whether any byte has ever come."""

    def __init__(self, name: str, baud: int) -> None:
        import serial

        self.name, self.baud, self.has_heard = name, baud, False
        self._rest = b""
        try:
            self._port = serial.Serial(name, baud, timeout=0, write_timeout=_STUCK_SECONDS, exclusive=True)
        except (OSError, ValueError, termios.error) as error:
            raise BoardError(_why_not(name, baud, error)) from None
        # Without this, an FTDI chip holds back each short answer for 16 ms. Other ports do not have it.
        with suppress(OSError, ValueError, NotImplementedError):
            self._port.set_low_latency_mode(True)
        self._arrivals = select.poll()
        self._arrivals.register(self._port.fileno(), select.POLLIN)

    def send(self, data: bytes) -> None:
        with self._explained():
            self._port.write(data)

    def receive(self, seconds: float) -> list[bytes] | None:
        """The payloads of the frames that the next bytes complete, or None if none come in time.

        That of a damaged frame is empty.
        """
        with self._explained():
            if not self._arrivals.poll(1000 * seconds):
                return None
            data = self._port.read(1 << 16)
        self.has_heard |= bool(data)
        *whole, self._rest = (self._rest[-_LONGEST_FRAME:] + data).split(_FLAG)
        return [unframed(each) for each in whole if each]

    def close(self) -> None:
        """What has not been sent is dropped, since closing would wait for it."""
        with suppress(OSError, termios.error):
            self._port.reset_output_buffer()
        self._port.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise BoardError(
                f"the board on {self.name} has gone ({error}). Check its cable; if it has lost power, load "
                "it again with `demac flash`"
            ) from None


def _why_not(name: str, baud: int, error: Exception) -> str:
    number = getattr(error, "errno", None)
    if not os.path.lexists(name) or number in (errno.ENOENT, errno.ENODEV, errno.ENXIO):
        others = f" A ULX3S is on {listing(found)}." if (found := boards()) else ""
        return f"there is no serial port {name}.{others} Check the cable; `demac doctor` lists the boards"
    if number in (errno.EACCES, errno.EPERM):
        return (
            f"you may not open {name}. Join the group that owns it, as with `sudo usermod -aG dialout "
            "$USER`, and log in again"
        )
    if number in (errno.EAGAIN, errno.EBUSY):
        return f"another program, or another connection, is using {name}. Close that one first"
    return f"{name} is no serial port that can do {baud:,} baud: {error}"
