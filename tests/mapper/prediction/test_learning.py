"""The data set's file, measuring it, the shipped model, and training."""

import io
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from demac.mapped import opened_for
from demac_mapper.prediction import model, network
from demac_mapper.prediction.learning import corpus, dataset, measuring, scores
from demac_runtime.errors import RequestError


@pytest.fixture(scope="module")
def points():
    return dataset.read(dataset.SHIPPED)


def test_the_shipped_data_cover_the_corpus_in_every_variant(points):
    variants = {(p.place, p.collapsed) for p in points}

    assert {p.kernel for p in points} == set(corpus.subjects())
    assert len({p.key for p in points}) == len(points) >= 3000
    assert variants == {
        ("host", False),
        ("host", True),
        ("cores", False),
        ("cores", True),
        ("accelerator", False),
    }


@pytest.mark.parametrize("method", model.METHODS)
def test_the_shipped_model_fits_the_graphs_as_they_are_made_today(points, method):
    some = points[::37]

    times = model.load(model.SHIPPED).times([point.case() for point in some], method)

    assert scores.median_error(some, times, ["cores", "accelerator"]) < 0.06


def test_transferred_data_cost_the_modelled_copy(points):
    point = next(p for p in points if p.place == "cores" and p.bytes_in)

    moved, resident = (point.case(resident=each).seconds(point.time, 50) for each in (False, True))

    assert moved - resident == pytest.approx((point.bytes_in + point.bytes_out) / 400e6)


def test_measuring_resumes_after_a_cut_in_mid_line(tmp_path, monkeypatch):
    monkeypatch.setattr(measuring, "THREADS", {"cores": (4,)})
    monkeypatch.setattr(measuring, "GRAINS", (1,))
    monkeypatch.setattr(measuring, "CYCLES", measuring.CYCLES[:2])
    path = tmp_path / "data.csv"

    def measure():
        return measuring.measure(path, opened_for, ["cores"], ["transpose", "stairs"])

    first, whole = measure(), dataset.read(path)
    path.write_bytes(path.read_bytes()[:-2])

    assert (first, measure(), measure()) == (6, 1, 0)
    assert [each.key for each in dataset.read(path)] == [each.key for each in whole]
    assert all(500 < each.time < 20_000 for each in dataset.read(path))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("version,", "name,"), "not a data set"),
        (("\n1,", "\n2,"), "version 2"),
        (("cores", "gpu"), r":\d+: .* damaged"),
    ],
)
def test_a_wrong_file_is_refused_and_left_alone(tmp_path, points, change, message):
    path = tmp_path / "data.csv"
    dataset.resume(path)
    dataset.add(path, next(each for each in points if each.place == "cores"))
    path.write_text(text := path.read_text().replace(*change))

    with pytest.raises(RequestError, match=message):
        dataset.resume(path)
    assert path.read_text() == text


def test_a_damaged_or_newer_model_is_refused(tmp_path):
    (tmp_path / "cut.npz").write_bytes(model.SHIPPED.read_bytes()[:999])
    np.savez(tmp_path / "new.npz", version=2)

    for name, message in (("cut.npz", "cannot read the model"), ("new.npz", "has version 2")):
        with pytest.raises(RequestError, match=message):
            model.load(tmp_path / name)


def test_scores_on_known_numbers(points):
    a, b = (replace(points[0], place="cores", grain=grain, time=time) for grain, time in ((1, 100), (4, 150)))

    assert scores.mean_regret([a, b], np.array([9, 8]), ["cores"]) == 0.5
    assert scores.median_error([a, b], np.array([110, 105]), ["cores"]) == pytest.approx(0.2)
    assert scores.normalised_rmse([a], np.array([105]), [a, b], "cores") == 0.1
    assert (np.sum(scores.family_folds(points), axis=0) == 1).all()


def test_training_without_torch_says_what_to_install(tmp_path):
    script = "import sys; sys.modules['torch'] = None; from demac.cli import main; main()"

    done = subprocess.run([sys.executable, "-c", script, "learn", "train", "--json"], capture_output=True)

    assert done.returncode == 2 and ".[learn]" in json.loads(done.stdout)["error"]["message"]


@pytest.mark.slow
def test_a_trained_model_is_the_same_in_numpy_and_from_its_file(points, tmp_path):
    import torch

    from demac_mapper.prediction.learning import training

    trained, some = training.train(points[::4], steps=150), points[1::40]
    cases, file = [point.case() for point in some], io.BytesIO()
    trained.save(file)
    (tmp_path / "model.npz").write_bytes(file.getvalue())

    tensors = network.Batch(*map(torch.from_numpy, vars(network.batch(cases)).values()))
    by_torch = network.forward({k: torch.from_numpy(v) for k, v in trained.network.items()}, tensors, torch)
    loaded = model.load(tmp_path / "model.npz")
    assert loaded.times(cases, "network") == pytest.approx(by_torch.exp().numpy(), rel=1e-3)
    assert all(
        scores.median_error(some, loaded.times(cases, each), ["cores"]) < 0.12 for each in model.METHODS
    )
