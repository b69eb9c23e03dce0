"""What section buffers fetch, and what it costs, with a memory that is slow to answer but then keeps up."""

import random

import cocotb

from demac_hdl.accelerators.interface import LINES_IN_FLIGHT
from demac_runtime.fpga.records import LINE_BYTES
from tests.hdl.accelerators.backing import Access
from tests.hdl.accelerators.designs import BUFFERS
from tests.hdl.accelerators.engines import Datapath

LATENCY = 35
MISS = LATENCY + 17
START = 0x4000_1000
FIRST = START // LINE_BYTES
SIZE = BUFFERS["window"][0].size


async def start(dut, name):
    datapath = await Datapath(dut, name, BUFFERS[name][0]).start(dut)
    datapath.memory.steady(LATENCY)
    await datapath.call([])
    return datapath


def plain(span):
    return {"start": START, "span": span, "run": span, "stride": 0}


def alone(offsets):
    return [[Access(offset, 4), None, None] for offset in offsets]


@cocotb.test()
async def a_long_stream_stalls_only_at_the_start_of_each_pass(dut):
    datapath, span = await start(dut, "window"), 8 * SIZE
    words = span // 4

    log = await datapath.call(alone([*range(0, span, 4), *range(0, SIZE, 4)]), plain(span))

    dut._log.info(f"stalls by step: {dict(log.stalls)}; closing: {log.closing}")
    assert log.fetched[: span // LINE_BYTES] == list(range(FIRST, FIRST + span // LINE_BYTES))
    assert log.stalls.pop(2) <= MISS
    assert all(words <= step < words + 3 * 16 for step in log.stalls)
    assert log.stalls.total() <= 2 * MISS + 8


@cocotb.test()
async def a_stream_that_goes_backwards_is_fetched_ahead_too(dut):
    datapath, span = await start(dut, "window"), 8 * SIZE

    log = await datapath.call(alone(reversed(range(0, span, 4))), plain(span))

    dut._log.info(f"stalls by step: {dict(log.stalls)}")
    assert max(log.stalls) < SIZE // 4, "only the lines that opening fetched may be in its way"


@cocotb.test()
async def a_sliding_window_fetches_each_line_once(dut):
    datapath, row, rows = await start(dut, "window"), 328, 16
    steps = [[Access(at + n * row, 8) for n in range(3)] for at in range(0, (rows - 2) * row - 4, 4)]

    log = await datapath.call(steps, plain(rows * row))

    assert sorted(log.fetched) == list(range(FIRST, FIRST + rows * row // LINE_BYTES))
    assert max(log.stalls) < row // 4


@cocotb.test()
async def a_gather_fetches_only_what_it_reads(dut):
    datapath, lines = await start(dut, "loose"), random.sample(range(FIRST, FIRST + 1000, 2), 10)

    log = await datapath.call([[Access(line * LINE_BYTES + 8, 4), None] for line in lines])

    dut._log.info(f"stalls by step: {dict(log.stalls)}; closing: {log.closing}")
    assert log.fetched == lines


@cocotb.test()
async def opening_fetches_a_tiles_runs_until_the_buffer_is_full(dut):
    datapath = await start(dut, "window")
    for skew, run, stride, rows in [(60, 8, 256, 5), (0, 128, SIZE, 8), (4, 8, 24, 20), (32, 64, 128, 99)]:
        section = {"start": START + skew, "span": (rows - 1) * stride + run, "run": run, "stride": stride}
        lines = sorted(
            {(START + skew + r * stride + n) // LINE_BYTES for r in range(rows) for n in range(run)}
        )

        log = await datapath.call([], section, delay=LATENCY + 8 * min(len(lines), SIZE // LINE_BYTES))

        assert log.fetched == lines[: SIZE // LINE_BYTES]
    assert datapath.memory.reached["saturated"], f"there were never {LINES_IN_FLIGHT} lines in flight"
    assert (await datapath.call([], plain(0), delay=20)).fetched == []


@cocotb.test()
async def closing_takes_time_for_the_lines_that_were_used(dut):
    reader = await start(dut, "window")

    assert (await reader.call(alone([0]), plain(4))).closing <= 3


@cocotb.test()
async def closing_writes_back_nearly_a_word_a_cycle(dut):
    writer, size = await start(dut, "whole"), BUFFERS["whole"][0].size
    for span, limit in [(4, 16), (size, size // LINE_BYTES * 20 + 5)]:
        steps = [[None, Access(at, 4, at, 0xF)] for at in range(0, span, 4)]

        log = await writer.call([*steps, [Access(0, 4), None]], plain(span))

        dut._log.info(f"{span} bytes: stalls {log.stalls.total()}; closing: {log.closing}")
        assert len(log.words) == span // 4
        assert log.closing <= limit


@cocotb.test()
async def closing_waits_for_a_write_in_the_calls_last_cycle(dut):
    writer = await start(dut, "loose")
    for writer.rate in (1, 0.5):
        log = await writer.call([[None, Access(START, 4, 0x04030201, 0xF)]])

        assert [changes for _, changes in log.words] == [{START + n: n + 1 for n in range(4)}]
