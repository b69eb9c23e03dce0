"""The MPI communicator, under a real `mpiexec`."""

import json
import re
import sys

import pytest

from tests.cluster import launcher

SCRIPT = (sys.executable, "-m", "tests.cluster.on_ranks")
DEMAC = (sys.executable, "-m", "demac", "run")


@pytest.mark.parametrize("target", ["mpi", pytest.param("mpi:each=sim", marks=pytest.mark.slow)])
def test_program_suite_passes(target):
    status, output, errors = launcher.run(3, *SCRIPT, "suite", target)

    assert status == 0, errors
    assert int(re.fullmatch(r"passed (\d+)\n", output)[1]) > 30


def test_ranks_steal_report_faults_and_serve_a_second_connection():
    status, output, errors = launcher.run(3, *SCRIPT, "work")

    assert status == 0, errors
    assert output.splitlines() == ["7140 239 ['rank0', 'rank1', 'rank2']", "failed assertion", "4194303"]


@pytest.mark.parametrize("ranks", [1, 4])
def test_command_prints_one_object_and_every_rank_is_a_node(ranks):
    status, output, errors = launcher.run(ranks, *DEMAC, "examples/queens.c", "n=10", "--on", "mpi", "--json")

    assert status == 0, errors
    result = json.loads(output)
    assert (result["outputs"], len(result["stats"]["nodes"])) == ({"count": 724}, ranks)


@pytest.mark.parametrize(("words", "status", "kind"), [("n=2", 1, "deadlock"), ("m=2", 2, "argument")])
def test_command_that_fails_says_so_once_and_ends_every_rank(words, status, kind):
    outcome = launcher.run(3, *DEMAC, "examples/stuck.c", words, "--on", "mpi", "--json")

    assert (outcome[0], json.loads(outcome[1])["error"]["kind"]) == (status, kind)
    assert outcome[2].count("demac: ") == 1


def test_bad_target_is_reported_once():
    status, output, _ = launcher.run(3, *DEMAC, "examples/fib.c", "n=2", "--on", "mpi:each=gpu", "--json")

    assert (status, json.loads(output)["error"]["kind"]) == (2, "target")


@pytest.mark.parametrize("how", ["raises", "killed"])
def test_failing_rank_ends_the_job(how):
    status, output, errors = launcher.run(3, *SCRIPT, "failing", how)

    assert status != 0 and "finished" not in output
    assert how == "killed" or "rank 2 failed: OSError('the disk is on fire')" in errors
