"""Mapped folders, written by hand, run on the CPU and with their kernels on other machines."""

import json
import shutil
import signal
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest

import demac
from demac.mapped import run_folder, run_kernels
from demac_host.cpu.child import Child
from demac_mapper.folder import KernelFile, Mapped, Parameter, write
from tests.patience import PATIENCE, eventually, timeout_after_printing

PARTS = Path(__file__).with_name("mapped")
SIM = "sim:cores=4"
COMPUTED = f"1.5 7.5 0\nkernel 0\n0.5 11.5 20.5 -21 {-(2**40 + 15)}\n"


def kernel(name, **parameters):
    """A pointer's type is `*` or `const *`."""
    listed = (Parameter(n, None if "*" in t else t, "const" in t) for n, t in parameters.items())
    return KernelFile(name, (PARTS / "kernels" / f"{name}.c").read_text(), tuple(listed))


SCALE = kernel("scale", a="const *", b="*", n="int", factor="double")
CALL = kernel("call", n="int", bodies="*", fixed="const *", rows="const *", total="*", negate="_Bool")
FILES = {str(path.relative_to(PARTS / "host")): path.read_bytes() for path in PARTS.glob("host/**/*.*")}
APP = Mapped(
    FILES,
    ("lib/twice.c", "app.c"),
    ("lib",),
    ("FACTOR=1.5",),
    kernels=(SCALE, CALL, kernel("act", how="int")),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It is moved after it is written."""
    root = tmp_path_factory.mktemp("mapped")
    write(APP, root / "first")
    return (root / "first").rename(root / "é p")


@pytest.fixture(scope="module")
def main(folder):
    return demac.load(folder).main


@pytest.fixture(params=["cpu:workers=2", SIM])
def machine(request, machines):
    return machines(request.param)


def command(*words, stdin=""):
    words = [sys.executable, "-m", "demac", *map(str, words)]
    result = subprocess.run(words, input=stdin, capture_output=True, text=True, timeout=500)
    assert "Traceback" not in result.stderr and "internal error" not in result.stderr
    return result


def test_kernels_compute_with_typed_pointers_and_are_counted(machine, main):
    run = machine.run(main)
    assert (run.printed, run.outputs) == (COMPUTED, {"return": 0})
    assert (run.stats.tps, run.target) == (1 + 4 + 1 + 1, machine.description.target)
    kernels = run.stats.kernels
    assert [(each.name, each.calls) for each in kernels] == [("scale", 1), ("call", 1), ("act", 1)]
    assert 0 < sum(each.seconds for each in kernels) < run.stats.seconds
    moved = [(each.bytes_in, each.bytes_out) for each in kernels]
    if run.target == SIM:
        assert moved == [(20, 20), (48 + 72 + 72, 48 + 8), (0, 0)]
        assert run.stats.cycles == sum(each.cycles for each in kernels) > 0
        assert {core.busy + core.idle + core.stalled for core in run.stats.cores} == {run.stats.cycles}
    else:
        assert moved == [(0, 0)] * 3 and {run.stats.cycles, *(each.cycles for each in kernels)} == {None}


def test_the_hosts_state_and_names_outlast_kernel_calls(machines, main):
    run = machines("cpu:workers=2").run(main, argv=["state"])
    assert (run.printed, run.stats.kernels[0].calls) == ("0 lost, 110, 15\n", 2011)


def test_exit_runs_the_handlers_which_can_call_kernels(machine, main):
    run = machine.run(main, argv=["exit"])
    assert (run.printed, run.outputs["return"], run.stats.kernels[0].calls) == (
        "atexit 8\ndestructor\n",
        42,
        2,
    )


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["assert"], r"assert.* at app.c:\d+ in codelet `resume`"),
        (["null"], "null.* in codelet `resume`"),
        (["stack"], "stack overflow in codelet `resume`"),
        (["fork"], "child of `fork`"),
        (["act", "1"], r"assert.*act.c:10.* procedure `act`"),
    ],
)
def test_faults_say_where_they_were(machine, main, argv, message):
    with pytest.raises(demac.FaultError, match=message) as failure:
        machine.run(main, argv=argv, timeout=PATIENCE)
    assert failure.value.printed == "host\nkernel 1\n" * (argv[0] == "act")


@pytest.mark.parametrize(
    ("argv", "running"), [(["spin"], "`resume`"), (["act", "2"], "`act`"), (["calls"], "")]
)
def test_a_timeout_stops_host_code_and_kernels(machine, main, argv, running):
    given = []
    error = timeout_after_printing(lambda s: given.append(s) or machine.run(main, argv=argv, timeout=s))
    assert f"after {given[-1]:g} s" in str(error) and running in str(error)
    assert machine.run(main).printed == COMPUTED


def test_ctrl_c_stops_a_kernel_on_another_machine(machines, main, ctrl_c, monkeypatch):
    machine, futures, children, start = machines(SIM), [], [], Child.start
    submit = machine._machine.submit

    def interrupted(*arguments, **options):
        futures.append(submit(*arguments, **options))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return futures[-1]

    monkeypatch.setattr(machine._machine, "submit", interrupted)
    monkeypatch.setattr(Child, "start", lambda child, *rest: children.append(child) or start(child, *rest))
    with pytest.raises(KeyboardInterrupt):
        machine.run(main, argv=["act", "2"])
    assert futures[0].cancelled() and children[0]._process.returncode is not None
    futures.clear()
    monkeypatch.setattr(
        machine._machine, "submit", lambda *a, **k: futures.append(submit(*a, **k)) or futures[0]
    )
    whole = machine.submit(main, argv=["act", "2"])
    assert eventually(lambda: futures) and whole.cancel() and eventually(futures[0].cancelled)


def test_a_call_whose_sections_overlap_stays_on_the_host(machines, main):
    with pytest.warns(demac.AcceleratorWarning, match="`a` and `b` overlap"):
        run = machines(SIM).run(main, argv=["overlap"])
    assert (run.printed, run.stats.cycles, run.stats.tps) == ("4\n", 0, 3)


def test_a_section_of_negative_length_is_no_fault(machine, main):
    assert machine.run(main, argv=["negative"]).printed == f"{2**40}\n"


def test_captured_calls_replay_on_a_kernel_with_smaller_sections(folder):
    calls = []
    run = run_folder(folder, "cpu", [], None, lambda *call: calls.append(call))
    assert run.printed == COMPUTED and [call[0] for call in calls] == ["scale", "call", "act"]
    arguments = calls[0][1]
    assert calls[0][2].outputs["b"].tolist() == [1.5, 3, 4.5, 6, 7.5]
    text = """#include <codir.h>
        #pragma codir tp on(cores) in(a[1:n - END]) out(b[1:1])
        void NAME(const float *a, float *b, int n, double factor, codir_slot done)
        { SYNC(a[2], b + 1, done); }"""
    files = [
        replace(SCALE, name=name, text=text.replace("NAME", name).replace("END", end))
        for name, end in (("less", "2"), ("more", "0"))
    ]
    runs = run_kernels([SCALE, *files], SIM, [("scale", arguments), ("less", arguments)], PATIENCE)
    assert [each.outputs["b"].tolist() for each in runs] == [[1.5, 3, 4.5, 6, 7.5], [3]]
    with pytest.raises(demac.ArgumentError, match="`more` needs the elements 1 to 5 of `a`"):
        run_kernels([SCALE, *files], SIM, [("more", arguments)], None)


def test_the_command_gives_a_main_its_input_arguments_and_status(folder):
    result = command("run", folder, "--json", "--", "echo", "two words", stdin="21")
    answer = json.loads(result.stdout)
    assert (result.returncode, answer["printed"], answer["outputs"]) == (7, "42\n", {"return": 7})
    assert "app [two words]\n" in result.stderr and answer["stats"]["kernels"][0]["calls"] == 1
    result = command("run", folder, "--on", SIM, "-DFACTOR=2")
    assert result.stdout.startswith("2 10 0\n") and "kernel scale: 1 call, " in result.stderr
    result = command("run", folder, "--on", SIM, "--trace", folder.parent / "trace.json")
    assert result.returncode == 2 and "only on cpu" in result.stderr
    shown = command("compile", folder, "--emit", "dot").stdout
    assert "scale" in shown and "resume" not in shown


def test_edits_take_effect_and_mistakes_are_in_the_users_files(folder, machines):
    def run(name, old, new):
        path = folder / "host" / name
        before = path.read_text()
        path.write_text(before.replace(old, new))
        try:
            return run_folder(folder, "cpu", ["exit"]).printed
        finally:
            path.write_text(before)

    assert run("lib/twice.h", "int *", "#define atexit(handler) 0\nint *") == "destructor\n"
    with pytest.raises(demac.SourceError, match=r"é p/host/lib/twice.c:9:\d+: .*missing"):
        run("lib/twice.c", "1, factor", "1, missing")
    with pytest.raises(demac.SourceError, match=r"host/app.c:\d+:\d+: nothing defines `thrice`"):
        run("app.c", "twice(4)", "thrice(4)")


def test_cpp_calls_kernels_in_constructors_handlers_and_threads(tmp_path, machines):
    write(Mapped(FILES, ("objects.cpp",), kernels=(SCALE,)), tmp_path / "cpp")
    expected = "~40 with 1 in flight\ncaught 5\n10100 {0} {0}\n~4 with 0 in flight\n"
    assert machines("cpu:workers=2").run(demac.load(tmp_path / "cpp")).printed == expected.format(0)
    threaded = demac.load(tmp_path / "cpp", defines="THREADS")
    for target in ("cpu:workers=1", "cpu:workers=2"):
        assert machines(target).run(threaded, timeout=PATIENCE).printed == expected.format(10100)


def test_cpp_runs_unmapped_only_on_the_cpu(tmp_path, machines):
    sources = tmp_path / "app.cpp", tmp_path / "more.c"
    sources[0].write_text('extern "C" int more(int);\nint main(int n, char **) { return *new int(more(n)); }')
    sources[1].write_text("int more(int class) { return class == 3 ? abort(), 0 : class + 40; }")
    assert command("run", *sources, "--", "one").returncode == 42
    with pytest.raises(demac.FaultError, match=r"procedure `main` \(.*app.cpp:2:5\)"):
        machines("cpu:workers=2").run(demac.load(sources), argv=["one", "two"])
    with pytest.raises(demac.RequestError, match=r"app.cpp: C\+\+ is host code.*demac map"):
        machines(SIM).run(demac.load(sources))


def test_a_kernel_without_sections_runs_only_on_the_cpu(tmp_path, machines):
    bare = replace(SCALE, text=SCALE.text.replace(" in(a[0:n]) out(b[0:n])", ""))
    source = (
        b'#include "demac_kernels.h"\nint main() { float a = 3, b; demac_scale(&a, &b, 1, 2); return b; }'
    )
    write(Mapped({"a.c": source}, ("a.c",), kernels=(bare,)), tmp_path / "bare")
    program = demac.load(tmp_path / "bare")
    assert machines("cpu:workers=2").run(program).outputs == {"return": 6}
    with pytest.raises(demac.RequestError, match=r"`a` has no section. Map the program again .*--on sim"):
        machines(SIM).run(program)


@pytest.mark.slow
@pytest.mark.parametrize(
    "target",
    ["cpu:check=on", "cpu:trace=on", "cpu:emulate=armv7", "cluster:nodes=2", "sim:scheduler=software"],
)
def test_other_targets_give_the_same(folder, target):
    assert run_folder(folder, target).printed == COMPUTED


@pytest.mark.slow
def test_host_code_builds_with_zig_where_the_system_has_no_compiler(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CXX", raising=False)
    assert not shutil.which("g++")
    assert command("run", folder).stdout == COMPUTED
    assert command("run", folder, "--", "exit").stdout == "atexit 8\ndestructor\n"


@pytest.mark.slow
def test_the_folders_copies_apply_unless_the_target_names_its_own(tmp_path):
    text = SCALE.text.replace("on(cores)", "on(accelerator)", 1).replace("double", "float")
    parameters = (*SCALE.parameters[:3], Parameter("factor", "float"))
    kernels = (KernelFile("scale", text, parameters, {"part": 2}),)
    source = b"""#include "demac_kernels.h"
        int main() { float a[4] = {1, 2, 3, 4}, b[4];
            demac_scale(a, b, 4, 2); demac_scale(b, a, 4, 3); return a[3]; }"""
    write(Mapped({"a.c": source}, ("a.c",), kernels=kernels), tmp_path / "fast")
    with demac.connect("sim:cores=1") as machine:
        runs = [
            machine.run(demac.load(tmp_path / "fast")),
            run_folder(tmp_path / "fast", "sim:cores=1,copies=1"),
        ]
    assert [run.outputs["return"] for run in runs] == [24, 24]
    assert [(it.name, it.copies, it.calls) for run in runs for it in run.stats.accelerators] == [
        ("part", 2, 4),
        ("part", 1, 4),
    ]
    assert "part" in command("compile", tmp_path / "fast", "--emit", "report").stdout
