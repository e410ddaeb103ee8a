"""fp16 and int8 forms of ONNX files, made during a sweep by ONNX Runtime's real tools."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from conversions import Converting, dense, error_of, is_checked, python_without
from harness import batchsweep
from onnx import numpy_helper
from onnx_models import as_ort, node, save, value


def operators(path):
    return {each.op_type for each in onnx.load(path).graph.node}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("precisions")
    sweep = Converting(folder, dense(folder), dtype=["int8", "fp32", "fp16"])
    sweep.run(ranks=3)
    return sweep


def test_each_precision_is_checked_against_the_file(swept):
    curves = swept.by("dtype")
    assert curves.keys() == {"fp32", "fp16", "int8"} and all(map(is_checked, curves.values()))
    assert error_of(curves["fp32"]) < 1e-5 < error_of(curves["fp16"]) < 0.003
    assert 0.003 < error_of(curves["int8"]) < 0.1


def test_the_converted_files_are_named_and_take_the_same_inputs(swept):
    curves, source = swept.by("dtype"), onnx.load(swept.folder / "model.onnx")
    assert curves["fp32"]["converted_file"] is None
    assert "MatMulInteger" in operators(curves["int8"]["converted_file"])
    half = onnx.load(curves["fp16"]["converted_file"])
    assert {each.data_type for each in half.graph.initializer} == {onnx.TensorProto.FLOAT16}
    assert half.graph.input == source.graph.input and half.graph.output == source.graph.output


def test_the_row_has_its_error_and_its_speedup_over_the_source(swept):
    (decision,), curves = swept.decisions(), swept.by("dtype")
    source = curves["fp32"]["recommended"]["throughput"]
    assert (decision["source"]["backend"], decision["source"]["dtype"]) == ("onnx-cpu", "fp32")
    assert decision["speedup_over_source"] == pytest.approx(decision["throughput"] / source)
    assert decision["output_error"] == curves[decision["dtype"]]["recommended"]["output_error"]
    for curve in curves.values():
        assert curve["speedup"] == 1
        ratio = curve["recommended"]["throughput"] / source
        assert curve["speedup_over_source"] == pytest.approx(ratio)


def test_every_form_of_the_report_names_the_winners_file(swept):
    only = ["--filter-in", "dtype:int8"]
    path = swept.by("dtype")["int8"]["converted_file"]
    assert f"model int8 / onnx-cpu ran {path}" in swept.report(*only)
    (row,) = csv.DictReader(swept.report(*only, "--format=csv").splitlines())
    assert row["converted_file"] == path and float(row["output_error"]) > 0.003


def test_a_resumed_sweep_converts_and_measures_nothing(swept):
    files = swept.conversions("*")
    before = [path.stat().st_mtime_ns for path in files]
    assert "Measured 0 points and reused 6" in swept.run().stderr
    assert len(files) == 2 and [path.stat().st_mtime_ns for path in files] == before


def test_the_cache_goes_by_content(swept, tmp_path):
    cache = ["--cache-dir", swept.folder / "results.h5.d" / "cache"]
    shutil.copy(swept.folder / "model.onnx", tmp_path / "copy.onnx")
    changed = dense(tmp_path, "changed", seed=1)
    sweep = Converting(tmp_path, {"onnx": "copy.onnx"}, changed, dtype="int8")
    sweep.run(*cache)
    files = {name: curve["converted_file"] for name, curve in sweep.by("model", "dtype").items()}
    assert files["copy", "int8"] == swept.by("dtype")["int8"]["converted_file"]
    assert files["changed", "int8"] != files["copy", "int8"]
    shutil.rmtree(Path(files["changed", "int8"]).parents[1])


def test_a_source_that_is_not_asked_for_is_measured_but_never_wins(tmp_path):
    sweep = Converting(tmp_path, dense(tmp_path), dtype="int8")
    assert "onnx-cpu (source only)" in batchsweep("check", "spec.json", cwd=tmp_path).stdout
    sweep.run()
    (decision,), curves = sweep.decisions(), sweep.by("dtype")
    assert curves["fp32"]["source_only"] and error_of(curves["int8"]) > 0.003
    assert decision["dtype"] == decision["runner_up"]["dtype"] == "int8"
    assert decision["speedup_over_source"] > 0
    sweep.write({"onnx": "model.onnx"}, dtype=["fp32", "int8"])
    assert "Measured 0 points" in sweep.run().stderr
    assert not sweep.by("dtype")["fp32"]["source_only"]


def test_a_file_that_was_moved_away_is_made_again_and_so_is_one_for_a_fresh_run(tmp_path):
    sweep = Converting(tmp_path, dense(tmp_path), dtype="fp16")
    sweep.run()
    (made,) = sweep.conversions("fp16")
    made.rename(tmp_path / "deployed.onnx")
    assert "Measured 0 points" in sweep.run().stderr and made.exists()
    sweep.run("--fresh")
    assert sweep.by("dtype")["fp16"]["converted_file"] != str(made)


@pytest.mark.parametrize("opset", [11, 17])
def test_int8_is_calibrated_on_the_users_samples(tmp_path, opset):
    x = np.random.default_rng(0).uniform(0, 20, (21, 32))
    x[13, 5] = 51  # neither in the first batch nor among the checked items
    np.savez(tmp_path / "real.npz", mine=x, shift=np.zeros((21, 16)))
    inputs = {"file": "real.npz", "names": {"mine": "x"}}
    sweep = Converting(tmp_path, {**dense(tmp_path), "inputs": inputs}, dtype="int8")
    model = onnx.load(tmp_path / "model.onnx")
    model.opset_import[0].version = opset
    onnx.save(model, tmp_path / "model.onnx")
    sweep.run()
    curve = sweep.by("dtype")["int8"]
    graph = onnx.load(curve["converted_file"]).graph
    weights = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    assert weights["x_scale"] == pytest.approx(51 / 255) and is_checked(curve)
    assert "DynamicQuantizeLinear" not in operators(curve["converted_file"])


def test_a_model_that_cannot_be_converted_costs_only_that_curve(tmp_path):
    shape = ["batch", 4]
    plain = save(tmp_path, [node("Exp", ["x"], ["y"])], [value("x", shape)], [value("y", shape)])
    packed = as_ort({"onnx": str(tmp_path / dense(tmp_path, "packed")["onnx"])})
    sweep = Converting(tmp_path, plain, packed, dtype=["fp32", "int8"])
    sweep.run(status=3)
    curves = sweep.by("model", "dtype")
    assert is_checked(curves["model", "fp32"]) and is_checked(curves["packed", "fp32"])
    assert "no weights that ONNX Runtime can quantise" in curves["model", "int8"]["message"]
    assert "convert the file to int8" in curves["packed", "int8"]["message"]


def test_without_the_packages_the_rest_works_and_a_later_run_converts(tmp_path):
    sweep = Converting(tmp_path, dense(tmp_path), dtype=["fp32", "int8"])
    done = sweep.run("--format=json", env=python_without(tmp_path, "onnxruntime"), status=3)
    curves = {curve["dtype"]: curve for curve in json.loads(done.stdout)["curves"]}
    assert is_checked(curves["fp32"]) and "pip install onnxruntime" in curves["int8"]["message"]
    sweep.run()
    assert is_checked(sweep.by("dtype")["int8"])
