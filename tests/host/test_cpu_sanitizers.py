"""The runtime under ThreadSanitizer and AddressSanitizer, built with GCC, and its memory over many runs."""

import gc
import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import demac_runtime
from demac.machine import open_target
from demac_compiler.build import Sources, build, emit
from demac_runtime import cpu
from demac_runtime.errors import RunError
from demac_runtime.image import Architecture
from demac_runtime.targets import parse_target
from demac_toolchain import process
from tests.host.cpu_programs import image, machine, source
from tests.host.test_cpu_nesting import bush
from tests.host.test_cpu_scheduling import SEED, stress
from tests.patience import PATIENCE

RACY = """
#include <codir.h>
#include <stdlib.h>
#pragma codir tp
void racy(codir_slot done)
{
    volatile int *block = malloc(1000 * sizeof *block);
    _Atomic int arrived = 0;
    #pragma codir cod id(write) each(i, 2) dep(0, 0)
    {
        for (arrived++; arrived < 2;) {}
        for (int k = 0; k <= 1000; k++) /* a race on one word is missed if both write it at the same moment */
            block[k] = i;
        SIGNAL(join);
    }
    #pragma codir cod id(join) dep(2, 0)
    { SIGNAL(done); }
}
"""


@pytest.fixture(scope="module", params=["thread", "address"])
def sanitized(request, tmp_path_factory):
    """Gives a function that builds a program's image with the sanitiser."""
    folder = tmp_path_factory.mktemp(request.param)
    gcc = ["gcc", "-O1", "-g", "-w", "-no-pie", f"-fsanitize={request.param}"]
    gcc += [f"-I{cpu.INCLUDE}", f"-I{demac_runtime.INCLUDE}"]
    process.run([*gcc, "-c", *cpu.SOURCES.glob("*.c")], cwd=folder)

    def build_with_gcc(path):
        sources = Sources((path,))
        (folder / "unit.c").write_text(emit(sources, Architecture.host(), "c"))
        process.run([*gcc, "unit.c", *folder.glob("*.o"), "-lm", "-o", "program"], cwd=folder)
        return replace(build(sources, Architecture.host()), code=(folder / "program").read_bytes())

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TSAN_OPTIONS", "halt_on_error=1")
        # The runtime has a stack of its own for its fault handlers.
        patch.setenv("ASAN_OPTIONS", "detect_leaks=0:use_sigaltstack=0")
        yield build_with_gcc


def test_the_sanitiser_is_at_work(sanitized, tmp_path, capfd):
    (tmp_path / "racy.c").write_text(RACY)
    with machine(2) as on, pytest.raises(RunError):
        on.run(sanitized(tmp_path / "racy.c"), "racy", {}, timeout=PATIENCE)
    assert "Sanitizer" in capfd.readouterr().err


def test_stealing_and_remote_signals_are_clean(sanitized, capfd):
    program = sanitized(source("stress"))
    with machine(4) as on:
        stress(on, program, SEED)
    assert not capfd.readouterr().err


def test_nested_procedures_are_clean(sanitized, capfd):
    program = sanitized(source("nesting"))
    with machine(4) as on:
        for seed in range(8):
            found = on.run(program, "bushes", {"seed": seed, "depth": 11, "mistake": 0}, timeout=PATIENCE)
            assert found.outputs["sum"] == bush(seed, 11)[0] % 2**32
            arguments = {"depth": 300, "width": 5000, "cells": np.zeros(5000, np.uint32)}
            found = on.run(program, "comb", arguments, timeout=PATIENCE)
            assert found.outputs["sum"] == sum(range(301)) + sum(range(5000))
    assert not capfd.readouterr().err


@pytest.mark.slow
def test_guests_of_a_cluster_are_clean(sanitized, capfd):
    sources = Path(__file__).parents[1] / "cluster" / "sources"
    nesting, moving, placed = map(sanitized, (source("nesting"), sources / "moving.c", sources / "placed.c"))
    on = open_target(parse_target("cluster:nodes=2,each=[cpu:workers=3]"), lambda image, *_: image)
    try:
        for seed in range(4):
            found = on.run(nesting, "bushes", {"seed": seed, "depth": 13, "mistake": 0})
            assert found.outputs["sum"] == bush(seed, 13)[0] % 2**32
            assert on.run(placed, "hop", {"n": 10}).outputs["result"] == 55
            assert on.run(moving, "family", {"n": 60}).stats.tps == 61
            found = on.run(moving, "tree", {"first": 0, "end": 2000, "microseconds": 20})
            assert (found.outputs["sum"], found.stats.tps) == (1999000, 3999)
    finally:
        on.close()
    assert not capfd.readouterr().err


@pytest.mark.slow
def test_memory_is_flat_over_ten_thousand_runs():
    def children():
        threads = Path(f"/proc/{os.getpid()}/task").iterdir()
        return {pid for thread in threads for pid in (thread / "children").read_text().split()}

    def after(runs):
        for _ in range(runs):
            assert on.run(image("fib"), "fib", {"n": 12}).outputs == {"result": 144}
        gc.collect()
        (child,) = children() - others
        pages = int(Path(f"/proc/{child}/statm").read_text().split()[1])
        return child, pages, sys.getallocatedblocks()

    image("fib")
    others = children()
    with machine(2) as on:
        (child, pages, blocks), (same_child, later_pages, later_blocks) = after(1000), after(10_000)
    assert child == same_child
    assert later_pages - pages < 64 and later_blocks - blocks < 1000
