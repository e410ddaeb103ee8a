"""What a user is told when ONNX Runtime refuses a model or a batch size."""

import numpy as np
import pytest
from harness import batchsweep
from onnx_models import linear, node, onnx_probe, save, sweep_files, value


def with_constant(folder, op, constant, shape=("batch", 8, 4), **attributes):
    nodes = [node(op, ["x", "constant"], ["y"], name="step", **attributes)]
    return save(folder, nodes, [value("x", shape)], [value("y", None)], {"constant": constant})


def failure_at(model, batch):
    with onnx_probe() as probe:
        probe.load("onnx-cpu", model)
        probe.ask("prepare", batch=batch)
        return probe.ask("run", "failed", count=1)


def test_batch_1_built_in_gives_the_reason_and_then_the_advice(tmp_path):
    with_constant(tmp_path, "Reshape", np.array([1, 32]))
    curve = sweep_files(tmp_path, "model.onnx")["model"]
    assert [point["status"] for point in curve["points"]] == ["ok", "failed"]
    expected = (
        "ONNX Runtime: The input tensor cannot be reshaped to the requested shape. Input "
        'shape:{2,8,4}, requested shape:{1,32} (in Reshape node "step"); the export has batch 1 '
        "built in"
    )
    assert expected in curve["points"][1]["message"]
    assert expected in batchsweep("report", "results.h5", cwd=tmp_path).stdout


@pytest.mark.parametrize("size, flags", [(4, []), (24, []), (1, ["--batch-sizes", "4,8"])])
def test_a_model_is_swept_at_its_built_in_size(tmp_path, size, flags):
    with_constant(tmp_path, "Reshape", np.array([size, 32]))
    curve = sweep_files(tmp_path, "model.onnx", *flags)["model"]
    assert (curve["recommended_batch"], curve["stop_reason"]) == (size, "fixed_batch")
    report = batchsweep("report", "results.h5", cwd=tmp_path).stdout
    assert "cannot be reshaped" in report and f"has batch {size} built in" in report


@pytest.mark.parametrize(
    "op, constant, attributes, size",
    [
        ("Reshape", np.array([3 * 8, 4]), {}, 3),
        ("Concat", np.ones((1, 1, 4), "f"), {"axis": 1}, 1),
        ("Concat", np.ones((5, 1, 4), "f"), {"axis": 1}, 5),
        ("Add", np.ones((6, 8, 4), "f"), {}, 6),
        ("Reshape", np.array([-1, 3, 32]), {}, None),  # any multiple of 3 runs
        ("Reshape", np.array([2, 16, 4]), {}, None),  # another axis has the wrong size
        ("Add", np.ones((5, 4), "f"), {}, None),  # nothing runs
    ],
)
def test_only_a_size_that_alone_runs_is_called_built_in(tmp_path, op, constant, attributes, size):
    shape = ("batch", 8, 4) if size else ("batch", "length", 4)
    model = with_constant(tmp_path, op, constant, shape, **attributes)
    reply = failure_at({**model, "dims": {} if size else {"length": 8}}, 2)
    assert reply.get("fixed_batch") == size and ("built in" in reply["message"]) == bool(size)
    assert not any(sign in reply["message"] for sign in ("::", ".cc:", ".h:", "was false"))


def test_a_size_that_shows_only_after_the_reshape_is_found(tmp_path):
    nodes = [node("Reshape", ["x", "shape"], ["flat"]), node("Gemm", ["flat", "w"], ["y"])]
    weights = {"shape": np.array([12, -1]), "w": np.ones((48, 7), "f")}
    model = save(tmp_path, nodes, [value("x", ["n", 6, 8])], [value("y", None)], weights)
    assert failure_at(model, 1)["fixed_batch"] == 12


def test_an_item_that_fails_is_not_taken_for_a_size(tmp_path):
    nodes = [node("Gather", ["table", "i"], ["y"])]
    inputs, outputs = [value("i", ["n"], "int64")], [value("y", ["n"])]
    model = save(tmp_path, nodes, inputs, outputs, {"table": np.ones(3, "f")})
    np.save(tmp_path / "i.npy", [0, 50])
    reply = failure_at({**model, "inputs": tmp_path / "i.npy"}, 2)
    assert "fixed_batch" not in reply and reply["message"].endswith("(in Gather node)")


def test_a_long_reason_reaches_the_report_whole(tmp_path):
    name = "-".join(map(str, range(700)))
    nodes = [node("Reshape", ["x", "shape"], ["y"], name=name)]
    save(tmp_path, nodes, [value("x", ["n", 4])], [value("y", None)], {"shape": np.array([1, 4])})
    assert name in sweep_files(tmp_path, "model.onnx")["model"]["points"][1]["message"]
    assert name in batchsweep("report", "results.h5", cwd=tmp_path).stdout


def test_broken_files_fail_alone_and_with_their_reasons(tmp_path):
    linear(tmp_path, save_as_external_data=True, location="gone.bin", size_threshold=0)
    (tmp_path / "gone.bin").unlink()
    (tmp_path / "model.onnx").rename(tmp_path / "bare.onnx")
    linear(tmp_path)
    (tmp_path / "cut.onnx").write_bytes((tmp_path / "model.onnx").read_bytes()[:100])
    (tmp_path / "empty.onnx").touch()
    (tmp_path / "page.ort").write_text("<!DOCTYPE html><title>Not found</title>")
    (tmp_path / "pointer.onnx").write_text("version https://git-lfs.github.com/spec/v1\n")
    (tmp_path / "link.onnx").symlink_to("nowhere")
    curves = sweep_files(tmp_path, ".", status=3)
    assert curves.pop("model")["max_batch"] == 8
    reasons = {
        "bare": "gone.bin is missing",
        "cut": "cut short",
        "empty": "the file is empty",
        "page": "not an ONNX model",
        "pointer": "git lfs pull",
        "link": "No such file",
    }
    assert curves.keys() == reasons.keys()
    for name, reason in reasons.items():
        assert curves[name]["status"] == "failed" and reason in curves[name]["message"]


def test_a_model_that_the_highest_optimization_level_breaks_still_runs(tmp_path):
    """ONNX Runtime 1.24 cannot fuse these fp16 RMS norms, which share their constants."""
    nodes = []
    for x, y in [("x", "h"), ("h", "y")]:
        nodes += [
            node("Pow", [x, "two"], [f"{x}_square"]),
            node("ReduceMean", [f"{x}_square"], [f"{x}_mean"], axes=[-1]),
            node("Add", [f"{x}_mean", "epsilon"], [f"{x}_sum"]),
            node("Sqrt", [f"{x}_sum"], [f"{x}_root"]),
            node("Div", [x, f"{x}_root"], [f"{x}_norm"]),
            node("Mul", [f"{x}_norm", f"{x}_scale"], [f"{x}_scaled"]),
            node("Add", [f"{x}_scaled", "bias"], [y]),
        ]
    ramp = np.linspace(1, 2, 8)
    weights = {"two": 2, "epsilon": 1e-3, "x_scale": ramp, "h_scale": -ramp, "bias": ramp / 4}
    weights = {name: np.array(each, np.float16) for name, each in weights.items()}
    inputs, outputs = ([value(name, ["batch", 4, 8], "float16")] for name in "xy")
    save(tmp_path, nodes, inputs, outputs, weights)
    curve = sweep_files(tmp_path, "model.onnx")["model"]
    assert [point["status"] for point in curve["points"]] == ["ok"] * 4
