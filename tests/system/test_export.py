"""PyTorch models that a sweep exports to ONNX, with the real exporters."""

import json
import shutil

import numpy as np
import onnx
import pytest
from conversions import Converting, dense, error_of, is_checked, python_without
from harness import batchsweep
from python_probe import MODELS
from sweeps import statuses, wait_until

BOTH = ["torch-eager", "onnx-cpu"]


def sweep_of(folder, *functions, backends=BOTH, **keys):
    shutil.copy(MODELS / "exported.py", folder)
    models = [{"python": f"exported.py:{name}", "backends": backends} for name in functions]
    return Converting(folder, *models, **keys)


def exports(folder):
    return sorted((folder / "exports").read_text().split())


def planned(folder, *arguments):
    done = batchsweep("check", *arguments, "--format=json", cwd=folder)
    return {(row["model"], row["backend"]) for row in json.loads(done.stdout)["plan"]}


def test_a_module_with_two_inputs_gets_one_checked_row(tmp_path):
    backends = ["torch-eager", "torch-compile", "onnx-cpu"]
    vary = {"intra_op_num_threads": [1, 2]}
    keys = {"dtype": ["fp32", "int8"], "vary": vary, "batch_sizes": [4]}
    sweep = sweep_of(tmp_path, "ranker", backends=backends, **keys)
    sweep.run(ranks=4)
    (decision,), curves = sweep.decisions(), sweep.curves()
    assert sorted((curve["backend"], curve["dtype"]) for curve in curves) == [
        *[("onnx-cpu", "fp32")] * 2,
        *[("onnx-cpu", "int8")] * 2,
        ("torch-compile", "fp32"),
        ("torch-eager", "fp32"),
    ]
    assert all(map(is_checked, curves)) and exports(tmp_path) == ["ranker"]
    assert all((error_of(curve) > 1e-4) == (curve["dtype"] == "int8") for curve in curves)
    assert decision["baseline"] == "torch-compile"
    assert decision["source"]["backend"] == "torch-eager"
    ratio = decision["throughput"] / decision["source"]["throughput"]
    assert decision["speedup_over_source"] == pytest.approx(ratio)
    (exported,) = sweep.conversions("export")
    inputs = onnx.load(exported).graph.input
    assert [each.name for each in inputs] == ["ids", "features"]
    assert all(each.type.tensor_type.shape.dim[0].dim_param for each in inputs)
    assert "Measured 0 points" in sweep.run().stderr and exports(tmp_path) == ["ranker"]


def test_odd_models_are_exported_rightly_and_bad_exports_cost_only_their_curves(tmp_path):
    names = ["recurrent", "one_exporter_is_wrong", "differs_when_exported", "unexportable"]
    sweep = sweep_of(tmp_path, *names, vary={"enable_mem_pattern": [True, False]})
    sweep.run(ranks=2, status=3)
    for curve in sweep.curves():
        if curve["backend"] == "torch-eager" or curve["model"] in names[:2]:
            assert is_checked(curve) and error_of(curve) < 1e-4, curve
        elif curve["model"] == "unexportable":
            assert "the export to ONNX failed" in curve["message"] and "eig" in curve["message"]
        else:
            assert set(statuses(curve).values()) == {"wrong"}
    exporters = {c["versions"].get("exporter") for c in sweep.curves() if c["model"] == names[1]}
    assert exporters == {None, "TorchScript"}
    assert len(sweep.curves()) == 12 and exports(tmp_path) == ["differs", "unexportable"]


def test_onnx_alone_is_checked_against_pytorch_on_the_users_samples(tmp_path):
    random = np.random.default_rng(0)
    features = random.uniform(0, 8, (9, 16))
    np.savez(tmp_path / "real.npz", ids=random.integers(100, size=(9, 12)), features=features)
    sweep = sweep_of(tmp_path, "ranker", backends="onnx-cpu", dtype="int8", inputs="real.npz")
    sweep.run(ranks=2)
    (decision,), curves = sweep.decisions(), sweep.by("backend")
    assert curves["torch-eager"]["source_only"] and is_checked(curves["onnx-cpu"])
    assert decision["backend"] == "onnx-cpu" and 1e-4 < decision["output_error"] < 0.2
    operators = {each.op_type for each in onnx.load(decision["converted_file"]).graph.node}
    assert "QuantizeLinear" in operators and "DynamicQuantizeLinear" not in operators


def test_shared_weights_are_quantised_and_a_built_in_batch_is_refused(tmp_path):
    sweep = sweep_of(tmp_path, "two_towers", "in_chunks", dtype=["fp32", "int8"])
    sweep.run(ranks=2, status=3)
    curves = sweep.by("model", "backend", "dtype")
    assert is_checked(curves["two_towers", "onnx-cpu", "int8"])
    assert "fails at another batch size" in curves["in_chunks", "onnx-cpu", "fp32"]["message"]


IMPORTING = """
import torch, helper
def model():
    return torch.nn.Sequential(helper.Layer()), torch.rand(2, 8) + float(open("shift").read())
"""


def test_an_export_follows_the_files_that_the_model_imports_and_reads(tmp_path):
    (tmp_path / "main.py").write_text(IMPORTING)
    sweep = Converting(tmp_path, {"python": "main.py:model", "backends": BOTH}, batch_sizes=[2])
    files = []
    for layer, shift in ("Tanh", "0"), ("Sigmoid", "0"), ("Tanh", "1"), ("Tanh", "0"):
        (tmp_path / "helper.py").write_text(f"from torch.nn import {layer} as Layer")
        (tmp_path / "shift").write_text(shift)
        sweep.output = tmp_path / f"{len(files)}.h5"
        sweep.run("-o", sweep.output, "--cache-dir=shared", "--backends=onnx-cpu", ranks=2)
        curve = sweep.by("backend")["onnx-cpu"]
        assert is_checked(curve)
        files.append(curve["converted_file"])
    assert len(set(files)) == 3 and files[0] == files[3]


def test_a_job_that_is_killed_during_an_export_resumes(tmp_path):
    sweep = sweep_of(tmp_path, "slow_to_export")
    (tmp_path / "hang").touch()
    running = sweep.start()
    wait_until((tmp_path / "exports").exists, "the export")
    running.kill()
    running.wait()
    (tmp_path / "hang").unlink()
    sweep.run()
    assert all(map(is_checked, sweep.curves())) and len(sweep.conversions("export")) == 1


def test_a_missing_exporter_is_named_with_its_pip_command(tmp_path):
    sweep = sweep_of(tmp_path, "ranker")
    sweep.run(env=python_without(tmp_path, "onnxscript"), status=3)
    curves = sweep.by("backend")
    assert is_checked(curves["torch-eager"])
    assert "pip install onnxscript" in curves["onnx-cpu"]["message"]


def test_only_a_models_own_backends_export_it(tmp_path):
    sweep = sweep_of(tmp_path, "ranker")
    function, flag = "exported.py:ranker", f"--backends={','.join(BOTH)}"
    exported = {("ranker", "torch-eager"), ("ranker", "onnx-cpu")}
    as_released = {("ranker", "torch-eager"), ("model", "onnx-cpu")}
    assert planned(tmp_path, "spec.json") == planned(tmp_path, "spec.json", flag) == exported
    assert planned(tmp_path, function, flag) == exported
    sweep.write({"python": function}, dense(tmp_path), backends=BOTH)
    assert planned(tmp_path, "spec.json") == planned(tmp_path, "spec.json", flag) == as_released
    assert planned(tmp_path, function, "model.onnx", flag) == as_released
    assert not any("onnx" in backend for _, backend in planned(tmp_path, function))
