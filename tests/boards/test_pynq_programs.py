"""The program suite through the real pynq package, by a program on the board itself."""

import pytest

import demac
from tests.boards.pynq_rig.board import IMAGES, powered
from tests.boards.pynq_rig.bundles import BUILD_ID
from tests.suite.test_programs import annotated, check, examples, program

CASES = [*examples(), *annotated()]
QUICK = ("fib", "matmul", "heat", "wavefront", "coherence", "heap", "sections")
MATMUL = next(case for case in CASES if case.entry == "matmul")


def cases():
    for case in CASES:
        stem = case.sources[0].stem
        marks = [] if stem in QUICK else [pytest.mark.slow]
        yield pytest.param(case, id=f"{stem}-{case.entry}", marks=marks)


@pytest.fixture(scope="module", params=IMAGES)
def rig(request, tmp_path_factory):
    with powered(request.param) as board, board.console() as console:
        console("flash", board.bundle(tmp_path_factory.mktemp("build") / "bundle"))
        yield board, console


@pytest.fixture
def console(rig):
    board, console = rig
    board.report()
    yield console
    console("close")
    left = board.report()
    assert not left["running"] and not left["allocated"]


@pytest.mark.parametrize("case", list(cases()))
def test_program_gives_its_known_answer(console, case):
    assert console("connect", "pynq") == BUILD_ID
    check(console, case)


def test_the_board_has_the_versions_of_its_image(rig, console):
    python, numpy, pynq = console("versions")
    image = rig[0].image
    assert (
        python.startswith(f"3.{image.minor}.") and numpy.startswith("1.") and f"pynq=={pynq}" in image.sources
    )


@pytest.mark.parametrize("sync", ["flush", "invalidate"])
def test_a_bridge_without_a_sync_fails_the_suite(console, sync):
    console("connect", "pynq")
    console("skip", sync)
    with pytest.raises((AssertionError, demac.RunError)):
        check(console, MATMUL)


def test_only_the_ranges_that_a_run_uses_are_synced(rig, console):
    console("connect", "pynq")
    check(console, MATMUL)
    assert 0 < rig[0].report()["largest sync"] < 1 << 16


@pytest.mark.parametrize("way", ["interrupt", "off", "no UIO device"])
def test_a_run_ends_by_interrupt_or_else_by_polling(rig, console, way):
    board, fib = rig[0], program(CASES[0].sources).fib
    name = board.folder / "sys/class/uio/uio0/name"
    name.write_text("audio" if way == "no UIO device" else "fabric")
    try:
        console("connect", "pynq:interrupts=off" if way == "off" else "pynq")
    finally:
        name.write_text("fabric")
    # A run that ends between two waits needs no interrupt, so there are several.
    assert [console.run(fib, {"n": 12}).outputs for _ in range(12)] == [{"result": 144}] * 12
    interrupts = board.report()["interrupts"]
    assert 2 <= interrupts <= 12 if way == "interrupt" else not interrupts


def test_a_timeout_and_a_deadlock_leave_the_machine_working(console):
    fib = program(CASES[0].sources).fib
    console("connect", "pynq")
    with pytest.raises(demac.RunTimeoutError):
        console.run(fib, {"n": 40}, timeout=0.05)
    with pytest.raises(demac.DeadlockError, match="still waits for 1 of 3 signals"):
        console.run(program((CASES[0].sources[0].with_name("stuck.c"),)).stuck, {"n": 2})
    check(console, MATMUL)
