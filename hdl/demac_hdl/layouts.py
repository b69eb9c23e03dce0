"""The layouts and signatures that blocks share."""

from typing import Any

from amaranth import Cat, Const, Shape, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga import records
from demac_runtime.fpga.addresses import GLOBAL_BITS, SCRATCHPAD_BITS
from demac_runtime.fpga.records import LINE_BYTES, RUN_BITS, Bits


def struct(bits: Bits) -> data.StructLayout:
    """The layout of a word that software also reads or writes."""
    return data.StructLayout(dict(bits.widths))


def pack(layout: data.StructLayout, **fields: Any) -> Value:
    """A value of a layout. Fields are truncated or padded with zeros to fit, and those left out are zero."""
    parts = []
    for name, field in layout:
        value, width = Value.cast(fields.pop(name, 0)), Shape.cast(field.shape).width
        parts.append(value[:width] if len(value) >= width else Cat(value, Const(0, width - len(value))))
    assert not fields, f"{layout} has no fields {list(fields)}"
    return Cat(parts)


HEADER = struct(records.HEADER)
SLOT_STATE = struct(records.SLOT_STATE)
START = struct(records.START)
NOTE = struct(records.NOTE)
END_FLAGS = struct(records.END_FLAGS)
TASK = struct(records.TASK)

OP_BITS = STOP_BITS = FAULT_BITS = 5
UNIT_BITS = 3

COMMAND = data.StructLayout({"address": 32, "data": 32, "op": OP_BITS, "run": RUN_BITS})
"""An operation for a scheduler slice."""

SENDER = data.StructLayout({"stop": STOP_BITS, "unit": UNIT_BITS, "posted": 1})
"""Whom a reply goes back to. A `posted` request is not waited for, and a tile does not even answer one."""

REQUEST = data.StructLayout(
    {
        "address": 32,
        "data": 32,
        "op": OP_BITS,
        "run": RUN_BITS,
        "mask": 4,
        "stop": STOP_BITS,
        "sender": SENDER,
    }
)
"""A request gets one reply, except that a LINE or CODE gets one for each part of the line."""

REPLY = data.StructLayout({"low": 32, "high": 32, "error": 1, "to": SENDER})
"""A word is in `low`. From global memory, an even word's neighbour is in `high`."""

LINE_BITS = LINE_BYTES.bit_length() - 1
POSTED_STORES = 7
"""How many stores any one unit may have on their way to global memory."""

UNIT_STORES = 15
"""How many an accelerator may have. They last a round trip at one a cycle."""
MERGED_BITS = 2
"""So many low bits of the reply to an accelerator's store count further stores that it also answers."""
UNIT_REQUESTS = 4
"""How many requests an accelerator's socket may have outstanding at a tile, or at the control unit."""
MANAGER_REQUESTS = 4
"""How many the node manager may have outstanding anywhere."""

LIMITS = data.StructLayout({"lines": GLOBAL_BITS - LINE_BITS + 1, "constant_lines": GLOBAL_BITS - LINE_BITS})
"""The size of global memory, and of the part at its start that may not be written."""

SETTINGS = data.StructLayout(
    {**dict.fromkeys(("cell", "cells_start", "stack_top"), SCRATCHPAD_BITS), "limits": LIMITS}
)
"""What the driver sets while the machine is disabled."""

ACTIVITY = data.StructLayout({"notes": NOTE, "working": 1, "stalled": 1})
"""What a core did in a cycle. It is `stalled` when it waits for memory or the network."""

TRACE_EVENT = data.StructLayout({name: records.TRACE_RECORD.widths[name] for name in ("word", "mark")})
"""Something for a trace unit to record."""

FAULT = data.StructLayout({"detail": 32, "cause": FAULT_BITS})


def flow(shape: object) -> stream.Signature:
    """A stream that cannot be held up."""
    return stream.Signature(shape, always_ready=True)


PORT = wiring.Signature({"request": Out(stream.Signature(REQUEST)), "reply": In(flow(REPLY))})
"""A requester on the network. Its tile fills in `sender.stop` and `sender.unit`."""

TARGET = wiring.Signature({"request": In(flow(REQUEST)), "reply": Out(stream.Signature(REPLY))})
"""What answers requests. It has room for all that can be outstanding, so the network never blocks."""

RAM_PORT = wiring.Signature(
    {"address": Out(SCRATCHPAD_BITS), "mask": Out(4), "write": Out(32), "read": In(32)}
)
"""A scratchpad port. `address` is in bytes, `mask` selects those to write, and `read` lags a cycle."""

WORD_ACCESS = data.StructLayout({"address": 32, "data": 32, "write": 1, "frees": 1})
WORD_PORT = wiring.Signature({"access": Out(stream.Signature(WORD_ACCESS)), "word": In(flow(32))})
"""Accesses that take effect in order, with one read at a time. Only reads are answered.

A write that `frees` is the last to its frame.
"""
