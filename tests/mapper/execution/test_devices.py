"""Predicting devices: the choice from known times, the shipped networks, and training new ones."""

import numpy as np
import pytest

from demac.meta import Project, Workload
from demac_mapper.execution import devices, tracing
from demac_mapper.execution.devices import Setting, choice, model, networks
from demac_mapper.prediction.learning import dataset
from demac_runtime.errors import RequestError

KERNELS = """\
#include <stdlib.h>
unsigned keys[4000], hashes[4000]; double x[4000];
int main(int count, char **words) {
    int n = atoi(words[2]);
    if (words[1][0] == 'd')
        for (int i = 0; i < n; i++) x[i] = x[i] / (x[i] + 3.1) + 0.7;
    else
        for (int i = 0; i < 64; i++) {
            unsigned h = 0;
            for (int j = 0; j < n; j++) h += (keys[j] ^ i) * 40503u >> 7 ^ (keys[j] + j) * 77u;
            hashes[i] = h;
        }
}
"""


@pytest.fixture(scope="module")
def samples():
    with tracing.built(Project(texts={"kernels.c": KERNELS})) as program:
        graphs = [
            tracing.traced(program, Workload(words)) for words in (("h", "1"), ("h", "500"), ("d", "4000"))
        ]
    everything = [each.counts() for each in graphs]
    for counts, graph in zip(everything, graphs, strict=True):  # without the call of `atoi`
        counts[[place for place in np.flatnonzero(counts) if graph.sites.stack(place)[0][1] == 4]] = 0
    return [*map(devices.sample_of, graphs, everything)]


def test_transfers_are_charged_to_whoever_lacks_the_data():
    cycles, moved = np.array([65_000, 80_000, 40_000, 20_000, 10_000, np.inf]), 400_000

    here, there = (choice.seconds(cycles, moved, Setting(8, 50, resident)) for resident in (False, True))

    assert here == pytest.approx({"host": 100e-6, "cores": 1205e-6, "accelerator": np.inf})
    assert there == pytest.approx({"host": 1105e-6, "cores": 200e-6, "accelerator": np.inf})
    assert choice.seconds(cycles, 0, Setting(16, 50, True, ["cores"])) == pytest.approx({"cores": 100e-6})


@pytest.mark.parametrize("method", model.METHODS)
def test_the_shipped_networks_place_kernels_that_they_have_not_seen(samples, method):
    cycles = devices.predicted(samples, method)

    chosen = [
        devices.device(c, s.bytes_in + s.bytes_out, Setting(4, 100))
        for c, s in zip(cycles, samples, strict=True)
    ]
    assert chosen == ["host", "accelerator", "host"]
    moved = samples[1].bytes_in, samples[1].bytes_out, samples[2].bytes_in
    assert moved == pytest.approx((2000, 256, 32000), rel=0.01)
    assert 2.5 < cycles[1, 1] / cycles[1, 3] < 4.5 and cycles[2, -1] == np.inf


def test_a_damaged_model_of_the_users_own_is_named(samples, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    (tmp_path / "demac").mkdir()
    (tmp_path / "demac" / "devices.npz").write_bytes(model.SHIPPED.read_bytes()[:999])

    with pytest.raises(RequestError, match=r"cannot read the model .*devices\.npz"):
        devices.predicted(samples)


@pytest.mark.slow
def test_training_fits_the_measurements_and_numpy_agrees_with_torch(tmp_path):
    import torch

    from demac_mapper.execution.devices import labels, training
    from demac_mapper.prediction.learning.descent import tensors_of

    examples = labels.labelled(
        [p for p in dataset.read(dataset.SHIPPED) if p.family in ("streams", "doubles")]
    )
    with (tmp_path / "devices.npz").open("wb") as file:
        model.save(training.train(examples, 200), file)

    trained, given = model.load(tmp_path / "devices.npz"), networks.batch([each.sample for each in examples])
    wanted = np.log([each.cycles for each in examples])
    for name, weights in trained.items():
        logs = networks.forward(name, weights, given)
        own = networks.forward(
            name, {k: torch.from_numpy(v) for k, v in weights.items()}, tensors_of(given), torch
        )
        assert logs == pytest.approx(own.numpy(), abs=1e-3)
        assert np.median(abs(logs - wanted)[np.isfinite(wanted)]) < 0.1
