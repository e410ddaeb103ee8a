"""`"mode": "train"`, on real PyTorch."""

import json
import shutil

import pytest
from conversions import Converting, is_checked
from harness import batchsweep
from python_probe import MODELS
from sweeps import statuses


def entry(function, **keys):
    return {"python": f"exported.py:{function}", "backends": "torch-eager", **keys}


@pytest.fixture
def folder(tmp_path):
    shutil.copy(MODELS / "exported.py", tmp_path)
    return tmp_path


def test_it_finds_the_largest_batch_whose_backward_pass_fits(folder):
    brief = {"num_steps": 1, "warmup_samples": 0}
    keys = {"search": None, "batch_sizes": None, "measure": brief, "tolerance": False}
    sweep = Converting(folder, entry("watched", mode="train", memory_limit_mb=700), **keys)
    sweep.run()
    (decision,), (curve,) = sweep.decisions(), sweep.curves()
    largest = decision["max_batch"]
    assert decision["mode"] == "train" and curve["variant"] == {"mode": "train"}
    assert 2 <= largest < 700 / 16 and statuses(curve)[largest + 1] == "oom"
    assert "max batch" in sweep.report() and ">=" not in sweep.report()
    # The module trains, its frozen layer stays so, and each step starts without gradients.
    assert set((folder / "passes").read_text().splitlines()) == {"backward True False True"}


def test_training_gets_a_row_of_its_own_and_runs_compiled_too(folder):
    sweep = Converting(folder, entry("ranker", mode="inference"), batch_sizes=[4])
    sweep.run()
    assert sweep.curve("ranker")["variant"] == {}
    backends = ["torch-eager", "torch-compile"]
    models = entry("ranker", backends=backends), entry("without_weights")
    sweep.write(*models, mode="train", batch_sizes=[4])
    sweep.run(ranks=2, status=3)
    curves = sweep.by("model", "mode", "backend")
    assert all(is_checked(curves["ranker", "train", backend]) for backend in backends)
    assert "needs a gradient" in curves["without_weights", "train", "torch-eager"]["message"]
    assert [row["mode"] for row in sweep.decisions()] == [None, "train", "train"]
    assert ">= 4" in sweep.report()


def test_only_pytorch_trains(folder):
    done = batchsweep("check", "exported.py:ranker", "--mode=train", "--format=json", cwd=folder)
    plan = json.loads(done.stdout)["plan"]
    assert all(row["backend"].startswith("torch-") and row["search"] == "till_oom" for row in plan)
    sweep = Converting(folder, entry("ranker", mode="train", backends=["onnx-cpu"]))
    assert '"onnx-cpu" cannot train this model' in sweep.run(status=2).stderr
    sweep.write({"mlp": {"layers": [4, 4]}})
    assert "--mode has no meaning for these models" in sweep.run("--mode=train", status=2).stderr
