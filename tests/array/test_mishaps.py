"""What goes wrong on another board, or between two, is reported by name, and the array goes on working."""

import pytest

import demac
from demac_host.fpga.machine import FpgaMachine
from demac_runtime.errors import TargetError
from demac_runtime.targets import parse_target
from demac_runtime.topology import End, Port, Topology
from demac_sim import array, model
from demac_sim.bridge import VerilatorBridge
from demac_sim.machine import config_of
from tests.array.conftest import EXAMPLES
from tests.patience import PATIENCE, eventually, timeout_after_printing

NULL_POINTER, ASSERTION, STUCK, SPIN, OVERRUN, BAD_REF, BAD_SLOT = range(7)


def assert_still_works(machine, abroad):
    assert machine.run(abroad.relay, board=3, last=3).printed == "3 of 4\nback on 3\n"


@pytest.mark.parametrize(
    ("how", "message"),
    [
        (
            NULL_POINTER,
            r"on board 3: null pointer .* at \S*abroad.c:\d+ in codelet `act` of procedure `culprit`",
        ),
        (ASSERTION, r"on board 3: failed assertion .*`culprit`.*`how != ASSERTION`"),
        (OVERRUN, r"on board 1: slot overrun in codelet `once` of procedure `accomplice`"),
        (BAD_REF, r"on board 3: null pointer .*`culprit`"),
        (BAD_SLOT, r"on board 3: signal to a null or bad slot address 0xf8000000 .*`culprit`"),
    ],
)
def test_a_fault_names_its_board(square, abroad, how, message):
    with pytest.raises(demac.FaultError, match=message) as failure:
        square.run(abroad.accomplice, how=how)

    assert failure.value.printed == "acting\n"


def test_a_deadlock_lists_every_board_that_waits(square, abroad):
    for _ in range(2):  # the second must not see the first one's frames
        with pytest.raises(demac.DeadlockError) as failure:
            square.run(abroad.accomplice, how=STUCK)

        _, never, end, once = str(failure.value).splitlines()
        assert "`never` in `culprit` still waits for 3" in never and never.endswith("on board `3`")
        assert end.endswith("(in accomplice(how=2)) on board `1`") and "`once`" in once


def test_a_timeout_says_what_another_board_was_running(square, abroad):
    error = timeout_after_printing(lambda seconds: square.run(abroad.accomplice, how=SPIN, timeout=seconds))

    assert "codelet `act` of procedure `culprit`" in str(error)
    assert_still_works(square, abroad)


@pytest.mark.parametrize(
    ("n", "address", "error", "message"),
    [
        (
            900_000,
            0x4000_0000,
            demac.OutOfMemoryError,
            r"on board 1: memory exhausted: procedure `greedy`.*`memory`",
        ),
        (10, 0x100, demac.FaultError, r"on board 1: a section that cannot be copied .* procedure `greedy`"),
    ],
)
def test_a_placed_invoke_that_cannot_travel_fails_by_name(square, abroad, n, address, error, message):
    with pytest.raises(error, match=message):
        square.run(abroad.overreach, n=n, address=address)


def test_a_fault_on_another_board_leaves_a_concurrent_run_alone(square, abroad):
    background = square.submit(abroad.accomplice, how=SPIN)
    for how in (OVERRUN, NULL_POINTER):
        with pytest.raises(demac.FaultError, match="on board"):
            square.run(abroad.accomplice, how=how)
    assert_still_works(square, abroad)

    assert not background.done() and background.cancel()


def set_cable(machine, plugged, then_wait=0):
    """The one between boards 1 and 3. Only the driver's thread may touch the simulator."""
    device = machine._machine._driver.device

    def act():
        device.bridge.rig.unplug(End(3, Port(1, 0)), -plugged)
        device.post.pause(then_wait)

    machine._machine._ask(act)


def test_a_dead_link_ends_the_run_and_is_named_until_it_is_mended(fib):
    named = r"the link between board 1 \(port y\) and board 3 \(port y\)"
    with demac.connect("sim:cores=2,boards=2x2,link_cut=3y@3000") as machine:
        with pytest.raises(demac.LinkError, match=named + " is down"):
            machine.run(fib, n=40)
        with pytest.raises(demac.BoardError, match=named + " does not come up"):
            machine.run(fib, n=5)

        set_cable(machine, plugged=True)
        run = machine.run(fib, n=16)

    assert (run.outputs["result"], run.stats.tps) == (987, 3193)
    assert all(board.codelets for board in run.stats.boards)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("boards=2,link_cut=0x@0", r"board 0 \(port x\) and board 1 \(port x\) is down"),
        ("boards=2x2x2,link_cut=7x@9000", r"board 6 \(port x\) and board 7 \(port x\) is down"),
        ("boards=2,link_errors=0.5", r"board 0 \(port x\) and board 1 \(port x\) does not come up"),
        ("boards=2,link_errors=0.02", r"board 0 \(port x\) (and|to) board 1 \(port x\)"),
    ],
)
def test_any_link_can_die(fib, keys, message):
    with pytest.raises(demac.LinkError, match=message), demac.connect(f"sim:cores=2,{keys}") as machine:
        machine.run(fib, n=40)


@pytest.mark.slow
def test_a_link_that_was_down_between_runs_fails_none(abroad):
    with demac.connect("sim:cores=2,boards=2x2") as machine:
        assert_still_works(machine, abroad)
        for plugged in (False, True):
            set_cable(machine, plugged, then_wait=12_000)

        assert_still_works(machine, abroad)


def test_a_long_load_can_be_cancelled(square, abroad, tmp_path):
    text = (EXAMPLES / "fib.c").read_text().replace("SYNC(n,", "SYNC(table[n],")
    (tmp_path / "heavy.c").write_text("static const int table[200000] = {0, 1, [199999] = 1};\n" + text)
    device = square._machine._driver.device

    future = square.submit(demac.load(tmp_path / "heavy.c").fib, n=3)
    eventually(lambda: device.joined and not device.known)
    assert future.cancel()

    assert square.submit(abroad.relay, board=3, last=3).result(PATIENCE).printed == "3 of 4\nback on 3\n"
    assert len(device.known) < 100_000


class Twisted(Topology):
    """A 2x2x2 in which two cables have changed places at one end."""

    def cables(self):
        swapped = (End(4, Port(0, 0)), End(6, Port(0, 0)))
        return [(a, End(12 - b.board, b.port) if a in swapped else b) for a, b in super().cables()]


def opened(target, wired, asked):
    target = parse_target(target)
    rig = array.Rig(target, wired)
    bridge = VerilatorBridge(model.library(config_of(target)), memory=target.memory, latency=20, rig=rig)
    return FpgaMachine(bridge, target="rig", memory=target.memory, topology=asked)


@pytest.mark.slow
def test_cables_in_the_wrong_place_are_found():
    with pytest.raises(demac.LinkError, match=r"Check the cables against the wiring table of a 2x2x2 mesh"):
        opened("sim:cores=2,boards=2x2x2", Twisted((2, 2, 2), False, (1, 1, 1)), Topology.of("2x2x2"))


def test_boards_without_the_ports_for_an_array_are_refused():
    with pytest.raises(TargetError, match=r"lacks the links for `boards=3`.*demac build .* --boards 3"):
        opened("sim:cores=2,boards=2", Topology((2, 1, 1), False, (1, 1, 1)), Topology.of("3"))
