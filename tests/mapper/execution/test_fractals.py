"""Box covering and random walks, on graphs whose dimensions are known."""

import math

import numpy as np
import pytest

from demac_mapper.execution import fractals, laws, walks

LARGE = (8, 12, 16, 24, 32)


def ring(n):
    return n, np.arange(n), (np.arange(n) + 1) % n


def torus(side, dimensions):
    nodes = np.arange(side**dimensions).reshape([side] * dimensions)
    others = np.concatenate([np.roll(nodes, 1, axis).ravel() for axis in range(dimensions)])
    return nodes.size, np.tile(nodes.ravel(), dimensions), others


def gasket(levels):
    corners = [(0, 0)]
    for level in range(levels):
        corners = [
            (x + dx, y + dy) for dx, dy in ((0, 0), (1 << level, 0), (0, 1 << level)) for x, y in corners
        ]
    numbers = {}
    triangles = np.array(
        [[numbers.setdefault(p, len(numbers)) for p in ((x, y), (x + 1, y), (x, y + 1))] for x, y in corners]
    )
    return len(numbers), triangles.ravel(), np.roll(triangles, 1, 1).ravel()


@pytest.mark.parametrize(
    ("graph", "sizes", "dimension"),
    [
        (ring(20000), LARGE, 1),
        (torus(250, 2), LARGE, 2),
        (torus(80, 3), (8, 12, 16), 3),
        (gasket(9), LARGE, math.log2(3)),
    ],
    ids=["ring", "plane", "space", "Sierpinski's gasket"],
)
def test_a_monofractal_has_one_dimension_at_every_order(graph, sizes, dimension):
    found = fractals.spectrum(*graph, sizes)

    assert [found.dimension(q) for q in (-5, 0, 1, 2, 10)] == pytest.approx([dimension] * 5, rel=0.06)
    assert found.fit > 0.99 and found.width < 0.2 * dimension


def test_a_binomial_cascade_has_its_known_exponents_and_spectrum():
    p, levels = 0.35, 15
    ones = np.array([n.bit_count() for n in range(1 << levels)])
    masses = p**ones * (1 - p) ** (levels - ones)

    found = fractals.spectrum(*ring(1 << levels), (8, 16, 32, 64, 128, 256), masses)

    q = np.array(found.orders)
    total = p**q + (1 - p) ** q
    alphas = -(p**q * math.log2(p) + (1 - p) ** q * math.log2(1 - p)) / total
    assert found.exponents == pytest.approx(-np.log2(total), rel=0.08, abs=0.03)
    assert found.alphas == pytest.approx(alphas, rel=0.1)
    assert found.width == pytest.approx(np.ptp(alphas), rel=0.15)
    assert max(found.heights) == pytest.approx(1, abs=0.02)


def test_a_graph_without_edges_has_no_dimension():
    found = fractals.spectrum(1, np.array([], int), np.array([], int))

    assert found.dimensions == pytest.approx([0] * len(found.orders)) and found.fit == 0


def test_a_walk_takes_edges_in_proportion_to_their_weights():
    links = np.array([[0, 1, 3, 0], [1, 0, 0, 0], [3, 0, 0, 0], [0, 0, 0, 0]], float)

    first = walks.walked(links, 4000, 1)[:, :, 1]

    assert np.bincount(first[0], minlength=4) / 4000 == pytest.approx([0, 0.25, 0.75, 0], abs=0.03)
    assert [set(row) for row in first[1:]] == [{0}, {0}, {3}]


@pytest.mark.parametrize(("graph", "dimension"), [(ring(60), 1), (torus(14, 2), 2)])
def test_a_nodes_own_dimensions_are_those_around_it(graph, dimension):
    nodes, sources, targets = graph
    links = np.zeros((nodes, nodes))
    links[sources, targets] = links[targets, sources] = 1

    assert walks.features(links)[:, : len(walks.ORDERS)] == pytest.approx(dimension, rel=0.06)


def test_a_power_law_is_recovered_and_noise_is_not_taken_for_one():
    xs, noise = np.arange(200.0), np.random.default_rng(1).uniform(1, 9, 200)

    law = laws.fitted(xs, 3 * xs**1.5)

    assert (law.factor, law.power, law.fit, law.points) == pytest.approx((3, 1.5, 1, 199))
    assert laws.fitted(xs, noise).fit < 0.05
