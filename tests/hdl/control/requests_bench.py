"""The control unit on the network: the host's requests, and what cores tell the host."""

import random

import cocotb

from demac_hdl.layouts import REPLY, REQUEST
from demac_runtime.fpga import addresses, registers
from demac_runtime.fpga.records import CONTROL_STOP, RUNS, START, Op
from demac_runtime.fpga.registers import STATUS, Register
from tests.hdl.control.host import start
from tests.hdl.harness import packed
from tests.hdl.ports import EFFORT


async def enabled(dut, name="control"):
    host = await start(dut, name)
    await host.write(Register.ENABLE, 1)
    return host


async def send(host, **fields):
    await host.pulse(target__request__valid=1, target__request__payload=packed(REQUEST, **fields))


@cocotb.test()
async def makes_one_request_at_a_time_and_keeps_its_reply(dut):
    host = await enabled(dut)
    for op in [Op.LOAD, Op.STORE, Op.LAUNCH, Op.RESUME, Op.SIGNAL, Op.FLUSH] * EFFORT:
        address, data, low = (random.getrandbits(32) for _ in range(3))
        order, error = {"op": op, "stop": random.randrange(19), "run": random.randrange(RUNS)}, op % 2
        await host.write(Register.REQUEST_ADDRESS, address)
        await host.write(Register.REQUEST_DATA, data)
        await host.write(Register.REQUEST, registers.REQUEST.pack(**order))
        request = packed(REQUEST, **order, address=address, data=data, mask=15, sender={"stop": CONTROL_STOP})
        for expected in (request, None):
            await host.write(Register.REQUEST, registers.REQUEST.pack(op=Op.STEAL))
            assert STATUS.unpack(await host.read(Register.STATUS))["request_busy"]
            assert (host.ports.offered("port.request"), host.ports.offered("victim")) == (expected, None)
            await host.pulse(port__request__ready=1)
        await host.pulse(port__reply__valid=1, port__reply__payload=packed(REPLY, low=low, error=error))
        assert await host.read(Register.STATUS) == STATUS.pack(request_error=error)
        assert await host.read(Register.REPLY_LOW) == low
        assert await host.read(Register.REQUEST) == registers.REQUEST.pack(**order)


@cocotb.test()
async def steals_through_the_matchmaker(dut):
    host = await enabled(dut)
    for answer in (Op.GIFT, Op.NOTHING, Op.GIFT):
        stop, pointer, code, run = (random.getrandbits(bits) for bits in (4, 32, 24, 4))
        await host.write(Register.REQUEST, registers.REQUEST.pack(op=Op.STEAL, stop=stop))
        assert (host.ports.offered("port.request"), host.ports.offered("victim")) == (None, stop)
        await host.pulse(victim__ready=1)
        assert host.ports.offered("victim") is None
        host.ports["target.reply.ready"] = 0
        await send(host, op=answer, address=pointer, data=code, run=run)
        assert await host.read(Register.STATUS) == STATUS.pack(request_error=answer == Op.NOTHING)
        assert not host.ports["target.reply.valid"]
        if answer == Op.GIFT:
            assert await host.read(Register.REPLY_LOW) == pointer
            assert await host.read(Register.REPLY_HIGH) == START.pack(code=code, run=run)


@cocotb.test()
async def drops_requests_while_it_is_disabled(dut):
    host = await enabled(dut)
    for op in (Op.LOAD, Op.STEAL):
        for register, word in ((Register.REQUEST, op), (Register.ENABLE, 0), (Register.REQUEST, op)):
            await host.write(register, word)
        await host.write(Register.ENABLE, 1)
        assert await host.read(Register.STATUS) == 0
        assert (host.ports.offered("port.request"), host.ports.offered("victim")) == (None, None)


@cocotb.test()
async def stamps_each_run_and_keeps_its_done_until_that_is_cleared(dut):
    host, done = await enabled(dut), 0
    for run in random.sample(range(RUNS), RUNS):
        for number, op in enumerate((Op.ADJUST, Op.SIGNAL)):
            before = host.seen["cycles"]
            await send(host, op=op, address=addresses.HOST_SLOT, data=1, run=run)
            after, stamp = host.seen["cycles"], registers.STAMPS + 16 * run + 8 * number
            assert before < await host.read(stamp) < after and await host.read(stamp + 4) == 0
            assert host.ports["timed"] == (op == Op.ADJUST) << run
        done |= 1 << run
        assert await host.read(Register.DONE) == done
        cleared = random.getrandbits(RUNS)
        await host.write(Register.DONE, cleared)
        done &= ~cleared


@cocotb.test()
async def loses_no_done_that_comes_as_others_are_cleared(dut):
    host = await start(dut, pauses=0)
    await host.write(Register.ENABLE, 1)

    async def clear_later():
        await host.wait(3)
        await host.write(Register.DONE, 1)

    for delay in range(1, 10):
        clearing = cocotb.start_soon(clear_later())
        await host.wait(delay)
        await send(host, op=Op.SIGNAL, address=addresses.HOST_SLOT, run=delay)
        await clearing
    assert await host.read(Register.DONE) == 0b11_1111_1110


@cocotb.test()
async def without_a_scheduler_is_active_from_enabling_until_the_cores_finish(dut):
    host = await start(dut, "plain_control")
    assert await host.read(Register.ACTIVE) == 0
    await host.write(Register.WATCH, 1)
    for _ in range(2):
        await host.write(Register.ENABLE, 1)
        assert await host.read(Register.ACTIVE) == 1 and not host.ports["interrupt"]
        await send(host, op=Op.STORE, address=addresses.FINISHED)
        assert await host.read(Register.ACTIVE) == 0 and host.ports["interrupt"]
        await host.write(Register.ENABLE, 0)
