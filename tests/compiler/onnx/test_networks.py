"""What becomes of whole networks: their tiles, fusion, memory and batches."""

import numpy as np
import pytest

from demac_compiler.onnx import batching, fusion, inputs, lowering, tiling
from demac_compiler.onnx.graph import load
from demac_compiler.onnx.schedule import Schedule
from demac_compiler.onnx.workspace import Workspace
from demac_runtime.image import Architecture
from examples.lenet import images, lenet
from tests.compiler.onnx.models import Case, Graph, check, loaded, mismatches, noise, reference
from tests.suite.targets import CHECKED, CLUSTERS


def network_of(model, arguments, folder):
    loaded(model, folder)
    graph = load(folder / "model.onnx")
    return batching.grouped(fusion.fused(lowering.lower(graph, inputs.ports(graph, (), arguments))))


def digits(count):
    return Case("lenet", lenet(), {"input": images(count)}, reference(lenet(), {"input": images(count)}))


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return loaded(lenet(), tmp_path_factory.mktemp("lenet"))


def convolutions(count, batch=1):
    graph = Graph()
    last = graph.input("x", noise(batch, 16, 64, 64))
    for layer in range(count):
        last = graph("Relu", graph("Conv", last, noise(16, 16, 3, 3, seed=layer) / 12))
    return graph, last


def test_batches_of_many_sizes_share_their_code(program, machines):
    cases = [digits(count) for count in (64, 67, 300)]
    runs = [machines("cpu:workers=2").run(program, case.inputs) for case in cases]
    assert [mismatches(case, run.outputs) for case, run in zip(cases, runs, strict=True)] == [[], [], []]
    assert len({program.model._code(case.inputs)[0] for case in cases}) == 1


def test_a_batch_spreads_over_a_cluster(program, machines):
    image = program.model._code({"input": images(64)})[0].image(Architecture.host(), "")
    assert {p.name: p.movable for p in image.procedures} == {"model": True, "batch": True, "network": True}
    case, nodes = digits(4099), set()
    for _ in range(10):  # when a thief asks is up to the computer
        run = machines(CLUSTERS[0]).run(program, case.inputs)
        assert mismatches(case, run.outputs) == []
        if len(nodes := {node.name for node in run.stats.nodes if node.tps}) > 1:
            break
    assert len(nodes) > 1


def test_lenet_on_the_fpga(program, machines):
    case = digits(1)
    run = machines("sim:cores=4").run(program, case.inputs)
    assert mismatches(case, run.outputs) == []
    assert min(core.busy for core in run.stats.cores) > run.stats.cycles / 2


@pytest.mark.slow
@pytest.mark.parametrize("target", [CHECKED, CLUSTERS[1], "cpu:emulate=armv7", "cpu:emulate=aarch64"])
def test_lenet_on_other_machines(target, machines, tmp_path):
    check(digits(5), machines(target), tmp_path)


def test_lenet_has_one_layer_for_each_product_and_pool(tmp_path):
    network = network_of(lenet(), {"input": images(64)}, tmp_path)
    kernels = [layer.kernel for layer in network.layers if layer.kernel != "copy"]  # which pad the input
    assert kernels == ["product", "max_pool"] * 2 + ["product"] * 3 + ["softmax"]


def test_a_residual_block_is_fused_into_its_products(tmp_path):
    graph = Graph()
    x = last = graph("MaxPool", graph.input("x", noise(1, 8, 6, 6)), kernel_shape=[1, 1])
    for seed in range(2):
        last = graph("Conv", graph("Sigmoid", last) if seed else last, noise(8, 8, 1, 1, seed=seed))
        last = graph("BatchNormalization", last, noise(8), noise(8), noise(8), 1 + abs(noise(8)))
    last = graph("Transpose", graph("Relu", graph("Add", x, last)), perm=[0, 2, 3, 1])
    layers = network_of(graph.model(last), graph.inputs, tmp_path).layers
    assert [layer.kernel for layer in layers] == ["copy", "max_pool", "product", "product"]


def test_constants_are_folded_even_through_other_operators(tmp_path):
    graph = Graph()
    x = graph.input("x", noise(2, 3, 4))
    length = graph("Gather", graph("Shape", x), np.array(2))
    waves = graph("Sin", graph("Range", np.float32(0), graph("Cast", length, to=1), np.float32(1)))
    (layer,) = network_of(graph.model(graph("Mul", x, waves)), graph.inputs, tmp_path).layers
    assert np.allclose(layer.y.buffer.data, np.sin(np.arange(4)))


def test_a_tile_waits_only_for_the_rows_that_it_reads(tmp_path):
    graph, last = convolutions(2)
    network = network_of(graph.model(last), graph.inputs, tmp_path)
    apart = Workspace({buffer: number << 20 for number, buffer in enumerate(network.temporaries())}, 1 << 24)
    schedule = Schedule.of(network, apart, tiling.COARSE)
    first, second = ([n for n, tile in enumerate(schedule.tiles) if tile.layer == k] for k in (1, 2))
    assert min(len(first), len(second)) >= 8
    for number in second:
        pixels = [divmod(item, 60) for item in schedule.tiles[number].items]
        read = {(row + i) * 62 + column + j for row, column in pixels for i in range(3) for j in range(3)}
        makers = {other for other in first if read.intersection(schedule.tiles[other].items)}
        assert set(schedule.before[number]) == makers


def test_layers_overlap_although_they_share_memory(tmp_path):
    graph, last = convolutions(6)
    network = network_of(graph.model(last), graph.inputs, tmp_path)
    schedule = Schedule.of(network, Workspace.of(network), tiling.COARSE)
    needed = {next(number for number, tile in enumerate(schedule.tiles) if tile.layer == 6)}
    for number in reversed(range(len(schedule.tiles))):
        needed.update(schedule.before[number] if number in needed else ())
    for layer in range(1, 6):
        own = {number for number, tile in enumerate(schedule.tiles) if tile.layer == layer}
        assert 0 < len(own & needed) <= 0.75 * len(own)


def test_a_deep_chain_needs_the_memory_of_two_layers(tmp_path):
    graph, last = convolutions(12)
    assert Workspace.of(network_of(graph.model(last), graph.inputs, tmp_path)).size <= 2 * 16 * 64 * 64


@pytest.mark.parametrize(("axis", "is_divided"), [(0, False), (1, True)])
def test_a_batch_is_divided_only_if_its_samples_stay_apart(axis, is_divided, tmp_path):
    graph = Graph()
    model = graph.model(graph("Softmax", graph.input("x", noise(64, 64)), axis=axis))
    assert bool(network_of(model, graph.inputs, tmp_path).batched) == is_divided


def test_a_window_that_slides_over_the_samples_keeps_them_together(tmp_path):
    graph = Graph()
    volume = graph("Unsqueeze", graph.input("x", noise(8, 6, 6)), np.array([0, 1]))
    pooled = graph("MaxPool", volume, kernel_shape=[3, 3, 3], pads=[1, 0, 0] * 2)
    assert not network_of(graph.model(pooled), graph.inputs, tmp_path).batched


@pytest.mark.slow
def test_more_layers_than_families_of_codelets(machines, tmp_path):
    graph = Graph()
    last = graph.input("x", noise(5, 24))
    for layer in range(300):
        last = graph("Add", graph("Tanh", graph("MatMul", last, noise(24, 24, seed=layer) / 100)), last)
    check(graph.case("deep", last), machines(CHECKED), tmp_path)
