"""At each of its limits the FPGA machine says what was needed, and which key raises it."""

from pathlib import Path

import pytest

import demac

SMALL = "sim:cores=4,memory=256K"
CRAMPED = "sim:cores=3,queue=2,scratchpad=4K,cache=256,latency=3"


@pytest.fixture(scope="module")
def limits():
    return demac.load(Path(__file__).with_name("limits.c"))


def test_stack_overflow_names_the_scratchpad(machines, limits):
    with pytest.raises(
        demac.FaultError, match=r"stack overflow.* 7.8 KB of stack, and 2 KB are.*`scratchpad`"
    ):
        machines(CRAMPED).run(limits.deep_stack)

    assert machines(SMALL).run(limits.deep_stack).outputs == {"sum": 2006}


def test_printing_too_much_keeps_what_fitted(machines, limits):
    with pytest.raises(
        demac.OutOfMemoryError, match=r"print more than the 1 KB available.*`memory`"
    ) as failure:
        machines(SMALL).run(limits.chatter, lines=200)

    assert failure.value.printed == "123456789\n" * 102


def test_family_too_large_for_the_heap(machines, limits):
    with pytest.raises(demac.OutOfMemoryError, match=r"`family`.* needs 1.9 MB more.*`memory`"):
        machines(SMALL).run(limits.family, size=100_000, count=1)


def test_more_enabled_codelets_than_the_pool_holds(machines, limits):
    with pytest.raises(demac.OutOfMemoryError, match=r"more tasks are queued than the \d+ places.*`memory`"):
        machines("sim:cores=1,memory=256K").run(limits.backlog, codelets=7300, procedures=900)

    result = machines("sim:cores=1,memory=256K").run(limits.backlog, codelets=1000, procedures=900)
    assert result.stats.codelets == 1902


def test_malloc_gives_null_and_freed_blocks_merge(machines, limits):
    outputs = machines(SMALL).run(limits.fill_heap).outputs

    assert 100 < outputs["blocks"] < 256
    assert outputs["merged"] == 1


def test_freeing_twice_is_a_fault(machines, limits):
    with pytest.raises(demac.FaultError, match=r"free\(\) of a bad address .* `free_twice`"):
        machines(SMALL).run(limits.free_twice)


def test_misaligned_access_is_a_fault_with_its_line(machines, limits):
    with pytest.raises(
        demac.FaultError, match=r"not aligned for its type at \S*limits.c:\d+ in .*`misaligned`"
    ):
        machines(SMALL).run(limits.misaligned, offset=2)


def test_arguments_too_large_for_memory(machines, limits):
    with pytest.raises(demac.OutOfMemoryError, match=r"needs 4[\d.]+ KB .* 256 KB are available.*`memory`"):
        machines(SMALL).run(limits.roomy, n=100_000)


def test_runs_that_do_not_fit_together_take_turns(machines, limits):
    futures = [machines(SMALL).submit(limits.roomy, n=40_000 + i) for i in range(3)]

    assert [future.result().outputs["values"][-1] for future in futures] == [40_000, 40_001, 40_002]


@pytest.mark.slow
def test_code_is_not_limited_by_the_instruction_cache_but_by_memory(machines, tmp_path):
    source = tmp_path / "long.c"
    steps = "".join(f"x = x * 3 + {i};" for i in range(4000))
    source.write_text(
        "#include <codir.h>\n#pragma codir tp out(r)\n"
        f"void f(unsigned *r, codir_slot done) {{ volatile unsigned x = 0; {steps} SYNC(x, r, done); }}\n"
    )
    expected = 0
    for i in range(4000):
        expected = (expected * 3 + i) % 2**32

    assert machines(SMALL).run(demac.load(source)).outputs == {"r": expected}
    with pytest.raises(demac.OutOfMemoryError, match=r"KB of code and globals.*64 KB are available"):
        machines("sim:cores=4,memory=64K").run(demac.load(source))


@pytest.mark.parametrize(
    ("above", "parameter", "body", "message"),
    [
        ("_Thread_local int mine;", "", "*r = ++mine;", "no thread-local variables"),
        ("int x; __attribute__((constructor)) void g(void) { x = rand(); }", "", "*r = x;", "constructors"),
        ("typedef struct { char b[1 << 20]; } Big;", "Big big,", "*r = big.b[1];", "1 MB for a frame of `f`"),
        ("char vast[1500 << 20];", "", "*r = vast[*r]++;", "1.5 GB for code and globals.* limit is 1 GB"),
        ("#include <unistd.h>", "", "*r = close(3);", r"program.c:5:\d+: .*`close`"),
        ("#include <stdio.h>", "", '*r = !fopen("a", "r");', r"program.c:5:\d+: .*`fopen`"),
    ],
)
def test_what_the_cores_cannot_run_is_refused_before_the_run(
    machines, tmp_path, above, parameter, body, message
):
    source = tmp_path / "program.c"
    source.write_text(
        f"#include <codir.h>\n#include <stdlib.h>\n{above}\n#pragma codir tp out(r)\n"
        f"void f({parameter} int *r, codir_slot done) {{ {body} SIGNAL(done); }}\n"
    )

    with pytest.raises(demac.RequestError, match=message):
        demac.load(source).f.image(machines(SMALL).description.architecture)
