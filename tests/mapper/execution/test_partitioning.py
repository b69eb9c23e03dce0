"""Every partitioner, on random DAGs and on ones whose best partition is known."""

from graphlib import TopologicalSorter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from demac_mapper.execution.coarse import CoarseGraph
from demac_mapper.execution.partitioning import PARTITIONERS, baselines, partition
from demac_mapper.execution.partitioning.autoencoder import Autoencoder
from demac_mapper.execution.partitioning.refinement import IMBALANCE, refined


def graph_of(flow, sizes=None):
    sizes = np.ones(len(flow), int) if sizes is None else sizes
    return CoarseGraph(sizes, np.triu(flow, 1).astype(float), sizes[:, None], np.cumsum([0, *sizes]))


@st.composite
def graphs(draw):
    count, rng = draw(st.integers(1, 40)), np.random.default_rng(draw(st.integers(0, 1 << 32)))
    present = rng.random((count, count)) < draw(st.sampled_from([0, 0.03, 0.2, 1]))
    weights, sizes = (draw(st.sampled_from([2, 100, 10**10])) for _ in range(2))
    return graph_of(present * rng.integers(1, weights, present.shape), rng.integers(1, sizes, count))


def check(graph, labels, clusters):
    clusters = min(clusters, len(graph))
    members = [np.flatnonzero(labels == each) for each in range(clusters)]
    assert sorted(np.concatenate(members)) == list(range(len(graph))) and all(map(len, members))
    waits = {each: set() for each in range(clusters)}
    for a, b in labels[np.argwhere(graph.flow)]:
        waits[b] |= {a} - {b}
    TopologicalSorter(waits).prepare()  # raises if there is a cycle
    mean = graph.sizes.sum() / clusters
    assert max(graph.sizes[each].sum() for each in members) <= mean + max(IMBALANCE * mean, graph.sizes.max())


@pytest.mark.parametrize("method", PARTITIONERS)
@settings(max_examples=40, deadline=None, print_blob=True)
@given(graphs(), st.integers(1, 9))
def test_a_partition_covers_each_node_once_and_is_acyclic_and_balanced(method, graph, clusters):
    check(graph, partition(graph, clusters, method), clusters)


@settings(max_examples=100, deadline=None, print_blob=True)
@given(graphs(), st.integers(1, 9), st.randoms())
def test_refinement_repairs_any_clustering_and_never_worsens_a_sound_one(graph, clusters, rng):
    clusters = min(clusters, len(graph))

    once = refined(graph, np.array([rng.randrange(12) for _ in range(len(graph))]), clusters)

    check(graph, once, clusters)
    assert graph.cut(refined(graph, once, clusters)) <= graph.cut(once)


def interleaved(strands, length):
    """Each node feeds the next few of its own strand, and one light edge joins each strand to the next."""
    count = strands * length
    gaps = np.arange(count) - np.arange(count)[:, None]
    flow = 50 * ((gaps % strands == 0) & (gaps <= 12 * strands))
    flow[np.arange(strands - 1), np.arange(1, strands)] = 1
    return graph_of(flow), np.arange(count) % strands


@pytest.mark.parametrize("method", PARTITIONERS)
def test_strands_that_alternate_in_time_are_told_apart(method):
    graph, strands = interleaved(4, 16)

    assert partition(graph, 4, method).tolist() == strands.tolist()


def test_modularity_finds_the_number_of_communities_by_itself():
    graph, strands = interleaved(5, 12)

    assert baselines.modularity(graph).tolist() == strands.tolist()


def test_the_autoencoders_gradients_are_those_of_its_loss():
    graph, rng = interleaved(3, 5)[0], np.random.default_rng(0)
    network = Autoencoder(graph.links, rng.normal(size=(15, 4)))
    weights = [rng.normal(size=(4, 6)), rng.normal(size=(6, 3))]
    steps = [1e-6 * rng.normal(size=each.shape) for each in weights]

    change = network.loss(*map(np.add, weights, steps)) - network.loss(*weights)

    slopes = network.gradients(*weights)
    assert change == pytest.approx(sum(map(np.vdot, slopes, steps)), rel=1e-3)
