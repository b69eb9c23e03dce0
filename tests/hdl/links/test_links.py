"""Links and routers against their models. DEMAC_SEED picks another seed."""

from functools import reduce
from itertools import combinations
from operator import xor

import pytest

from demac_hdl import verilog
from demac_hdl.links import communicator, router
from demac_hdl.links.wire import CRC_BITS, POLYNOMIAL
from demac_runtime.errors import Error
from demac_runtime.fpga.packets import LINK_WORD_BITS, PACKET_WORDS
from demac_runtime.topology import Topology
from demac_sim.bench import run_bench
from tests.hdl.assembly import Assembly, efforts
from tests.hdl.harness import SEED
from tests.hdl.links.link_bench import PAIRS
from tests.hdl.links.rigs import NODE, Array, Node, Pair
from tests.hdl.proofs.inside import variant


@efforts
def test_a_link_delivers_everything_once_and_in_order(tmp_path, effort):
    pairs = Assembly(**{name: Pair(lanes) for name, lanes in PAIRS.items()})

    assert pairs.run("links", ["link"], tmp_path, effort) == 11


def drain(boards, folder, monkeypatch):
    monkeypatch.setenv("DEMAC_TORUS", boards)
    topology = Topology.of(boards, "torus")
    node = Node(topology.counts)
    modules = verilog.convert(node, NODE)
    return run_bench(Array(topology, node), "tests.hdl.links.torus_bench", folder, seed=SEED, modules=modules)


@pytest.mark.parametrize("boards", ["3x3", pytest.param("3x3x3", marks=pytest.mark.slow)])
def test_a_saturated_torus_drains(boards, tmp_path, monkeypatch):
    assert drain(boards, tmp_path, monkeypatch)


@pytest.mark.slow
def test_a_torus_without_its_bubble_deadlocks(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(communicator, "Router", variant(router.Router, "(room > 1) |", "(room > 0) |"))

    with pytest.raises((Error, SystemExit)):
        drain("3x3", tmp_path, monkeypatch)

    assert "deadlock, with" in capfd.readouterr().out


def test_the_crc_finds_any_five_wrong_bits():
    """Its terms are even in number, which finds any odd count. Two or four would make two pairs alike."""
    remainders = [1]
    while len(remainders) < LINK_WORD_BITS * (PACKET_WORDS + 1):
        shifted = remainders[-1] << 1
        remainders.append(shifted ^ (shifted >> CRC_BITS) * (1 << CRC_BITS | POLYNOMIAL))
    pairs = [reduce(xor, pair) for pair in combinations(remainders, 2)]

    assert POLYNOMIAL.bit_count() % 2 == 1
    assert 0 not in pairs and len(set(pairs)) == len(pairs)
