"""`group` and `vary`: several files, or several options, compete for one row."""

import csv
import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from conversions import Converting, dense, error_of, is_checked
from harness import batchsweep, environment
from onnx_models import as_ort, value
from python_probe import MODELS
from sweeps import Sweep, model, statuses


def is_wrong(curve):
    return set(statuses(curve).values()) == {"wrong"}


def test_a_users_own_exports_compete_and_are_checked_against_the_most_precise(tmp_path):
    from onnxruntime.quantization import quantize_dynamic

    plain = dense(tmp_path, "plain")
    quantize_dynamic(tmp_path / "plain.onnx", tmp_path / "small.onnx", reduce_range=True)
    packed = {**as_ort({"onnx": str(tmp_path / "plain.onnx")}), "name": "packed"}
    renamed, other = dense(tmp_path, "renamed", ("a", "b")), dense(tmp_path, "other", seed=1)
    members = [{"onnx": "small.onnx"}, plain, packed, renamed, other]
    sweep = Converting(tmp_path, *members)
    sweep.run()
    assert len(sweep.decisions()) == 5 and all(map(is_checked, sweep.curves()))
    sweep.write(*members, group="dense")
    assert "Measured 2 points and reused 8" in sweep.run(status=3).stderr  # `renamed` again
    (decision,), curves = sweep.decisions(), sweep.by("model")
    assert is_wrong(curves.pop("other")) and all(map(is_checked, curves.values()))
    assert error_of(curves["renamed"]) < 1e-5 < 0.003 < error_of(curves["small"])
    assert decision["model"] == "dense" and decision["caveats"].count("mixed") == 0
    assert decision["throughput"] == max(c["recommended"]["throughput"] for c in curves.values())
    assert decision["member"] in curves and decision["source"]["member"] == "plain"
    assert "alone on plain / onnx-cpu" in sweep.report()
    assert len(sweep.curves("--filter-in", "group:dense")) == 5
    sweep.write(*members[:3], group="dense", dtype=["fp32", "int8"])
    sweep.run("-o", "both.h5")
    sweep.output = tmp_path / "both.h5"
    assert sweep.by("model", "dtype").keys() == {
        ("small", "int8"),
        ("plain", "fp32"),
        ("plain", "int8"),
        ("packed", "fp32"),
    }
    assert sweep.decisions()[0]["source"]["member"] == "plain"


def test_members_take_the_sources_samples_and_other_samples_are_no_fault(tmp_path):
    random = np.random.default_rng(0)
    for name in "real", "others":
        arrays = {"x": random.normal(size=(6, 32)), "shift": random.normal(size=(6, 16))}
        np.savez(tmp_path / name, **arrays)
    members = [
        {**dense(tmp_path, "first"), "inputs": "real.npz"},
        dense(tmp_path, "second"),
        dense(tmp_path, "renamed", ("a", "b")),
        {**dense(tmp_path, "third"), "inputs": "others.npz"},
        dense(tmp_path, "more"),
    ]
    more = onnx.load(tmp_path / "more.onnx")
    more.graph.output.append(value("h", ["batch", 64]))
    onnx.save(more, tmp_path / "more.onnx")
    sweep = Converting(tmp_path, *members, group="dense")
    sweep.run()
    curves = sweep.by("model")
    assert all(is_checked(curves[name]) for name in ("first", "second", "renamed"))
    for name, said in ("third", "inputs differ from those of first"), ("more", "first has 1;"):
        for point in curves[name]["points"]:
            assert point["status"] == "ok" and said in point["message"]
            assert point["output_error"] is None and "unchecked" in point["flags"]


EXPORT = """
import torch, exported
for name in "own", "stale":
    torch.manual_seed(name == "stale")
    model, sample = exported.ranker()
    axes = {"a": {0: "n"}, "b": {0: "n"}}
    how = {"dynamo": False, "input_names": list(axes), "dynamic_axes": axes}
    torch.onnx.export(model, sample, f"{name}.onnx", **how)
"""


def test_files_are_checked_against_the_pytorch_model_of_their_group(tmp_path):
    shutil.copy(MODELS / "exported.py", tmp_path)
    source = {
        "python": "exported.py:ranker_by_keywords",
        "name": "ranker",
        "backends": "torch-eager",
    }
    files = [{"onnx": f"{name}.onnx", "group": "ranker"} for name in ("stale", "own")]
    sweep = Converting(tmp_path, *files, source)
    subprocess.run([sys.executable, "-c", EXPORT], cwd=tmp_path, env=environment(), check=True)
    sweep.run(ranks=2, status=3)
    (decision,), curves = sweep.decisions(), sweep.by("model")
    assert is_wrong(curves["stale"]) and is_checked(curves["own"])
    assert decision["source"]["backend"] == "torch-eager"


def test_a_groups_figures_are_exact(tmp_path):
    members = [
        model("plain", latency=[4, 1]),
        model("quick", latency=[1, 0.25], load={"dtype": "int8"}),
    ]
    sweep = Sweep(tmp_path, *members, batch_sizes=[1, 4], group="=both")
    sweep.run()
    done = batchsweep("report", sweep.output, "--format=csv")
    (row,) = csv.DictReader(done.stdout.splitlines())
    assert (row["model"], row["member"], row["speedup"]) == ("'=both", "quick", "1")
    assert float(row["speedup_over_source"]) == pytest.approx(4)
    # The source cannot meet this budget, and counts at its fastest.
    done = batchsweep("report", sweep.output, "--format=json", "--latency-budget-ms=1.5")
    assert json.loads(done.stdout)["decisions"][0]["speedup_over_source"] == pytest.approx(1.6)


def test_each_combination_of_options_reaches_the_probe_and_competes(tmp_path):
    vary = {"style": ["a", True], "extra": [{"depth": 2}]}
    sweep = Sweep(tmp_path, model(keys={"vary": vary}, style="replaced", kept=1), batch_sizes=[1])
    sweep.run()
    options = [curve["variant"]["options"] for curve in sweep.curves()]
    assert options == [{"extra": {"depth": 2}, "style": each} for each in ("a", True)]
    given = [event["model"]["options"] for event in sweep.events("load")]
    assert sorted(str(each["style"]) for each in given) == ["True", "a"]
    assert all(each["kept"] == 1 and each["extra"] == {"depth": 2} for each in given)
    (decision,) = json.loads(sweep.run("--format=json").stdout)["decisions"]
    assert decision["options"] == 'extra={"depth":2} style=a' and "mixed" not in decision["caveats"]
    assert "Measured 1 point and reused 1" in sweep.run("--vary", "style=a,3").stderr
    done = batchsweep("aggregate", sweep.output, "--format=json")
    assert "variant_options" in done.stdout


def test_options_are_checked_against_the_first_combination(tmp_path):
    entry = model(keys={"vary": {"wrong_from": [100, 1, 200]}}, outputs=True)
    sweep = Sweep(tmp_path, entry, batch_sizes=[1, 2])
    sweep.run(status=3)
    assert list(map(is_wrong, sweep.curves())) == [False, True, False]


def test_an_option_is_varied_only_on_the_backends_that_read_it(tmp_path):
    (tmp_path / "m.py").touch()
    vary = {"mode": ["default", "max-autotune"], "intra_op_num_threads": [1, 2]}
    entry = {"python": "m.py:f", "backends": ["torch-eager", "torch-compile", "onnx-cpu"]}
    Sweep(tmp_path, entry, {"mlp": {"layers": [4, 4]}, "backends": "openblas"}, vary=vary)
    done = batchsweep("check", "spec.json", "--format=json", cwd=tmp_path)
    assert [(row["backend"], row["variant"]) for row in json.loads(done.stdout)["plan"]] == [
        ("torch-eager", ""),
        ("torch-compile", "mode=default"),
        ("torch-compile", "mode=max-autotune"),
        ("onnx-cpu", "intra_op_num_threads=1"),
        ("onnx-cpu", "intra_op_num_threads=2"),
        ("openblas", "fp32"),
    ]
    assert not done.stderr
    done = batchsweep("check", "spec.json", "--backends=onnx-cpu", cwd=tmp_path)
    assert done.stderr == 'warning: vary: none of the backends reads "mode"\n'


@pytest.mark.parametrize(
    "vary, said",
    [
        ({"intra_op_threads": [1, 2]}, 'did you mean "intra_op_num_threads"'),
        ({"intra_op_num_threads": []}, "needs at least 1 entry"),
        ({"python": ["a", "b"]}, "the interpreter cannot vary"),
        (
            dict.fromkeys(["intra_op_num_threads", "inter_op_num_threads"], [*range(1, 34)]),
            "give 1089 variants, and the limit is 1024",
        ),
    ],
)
def test_a_bad_vary_is_refused_before_anything_runs(tmp_path, vary, said):
    for entry, top in ({"vary": vary}, {}), ({}, {"vary": vary}):
        sweep = Sweep(tmp_path, {**dense(tmp_path), **entry}, **top)
        assert said in sweep.run(status=2).stderr and not sweep.output.exists()


def test_an_option_that_nothing_reads_fails_a_python_model(tmp_path):
    shutil.copy(MODELS / "exported.py", tmp_path)
    entry = {"python": "exported.py:ranker", "backends": "torch-eager", "vary": {"threads": [2]}}
    done = Converting(tmp_path, entry).run(status=3)
    assert 'no backend has the option "threads"' in done.stdout
