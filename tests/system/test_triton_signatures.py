"""`export` after real sweeps: each configuration fits its file, by Triton's parser and rules."""

import os
import re
import shutil

import h5py
import numpy as np
import pytest
from harness import need
from onnx_models import PROBE, node, save, value
from sweeps import Sweep
from triton_models import (
    ODD_NAMES,
    ODD_TENSOR,
    ZOO,
    export,
    model_shape,
    read_config,
    run_as_configured,
    sweep_zoo,
)


@pytest.fixture(scope="module")
def zoo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zoo")
    answer = export(sweep_zoo(folder).output, folder / "repository", status=3)
    return folder, {row["model"]: row for row in answer["models"] + answer["skipped"]}


def shapes(config):
    return [model_shape(config, tensor) for tensor in [*config.input, *config.output]]


BATCHED = {
    "plain": [[-1, 8], [-1, 5]],
    "sequence": [[-1, -1, 8], [-1, -1, 5]],
    "named_output": [[-1, 8], [-1, 5]],
    "shapeless_output": [[-1, 8], [-1, 5]],
    "unfollowed": [[-1, 3, 4], [-1, 4, 3]],
    "one_value": [[-1], [-1]],
    "text": [[-1, 1], [-1, 1]],
    "types": [[-1, 2]] * 22,
    "half": [[-1, 2], [-1, 2]],
    "odd_tensor": [[-1, 2], [-1, 2]],
    "initializer": [[-1, 8], [-1, 5]],
    "external": [[-1, 8], [-1, 5]],
}
UNBATCHED = {
    "fixed": ([[4, 8], [4, 5]], "it takes only batches of 4. Send batches of 4."),
    "built_in": ([[2, 8], [2, 8]], "it takes only batches of 2"),
    "time_first": ([[-1, -1, 8], [-1, -1, 5]], 'the batch is axis 1 of its input "x"'),
    "scalar_input": ([[-1, 8], [1], [-1, 8]], 'its input "scale" has no batch axis'),
    "scalar_output": ([[-1, 8], [1]], 'not the first axis of its output "y"'),
    "transposed": ([[-1, 8], [8, -1]], 'not the first axis of its output "y"'),
    "flattened": ([[-1, 8], [-1, 2]], 'not the first axis of its output "y"'),
    "detections": ([[-1, 64], [-1]], 'not the first axis of its output "y"'),
}


@pytest.mark.parametrize("name", BATCHED)
def test_a_model_with_the_batch_first_is_batched(zoo, name):
    config = run_as_configured(zoo[0] / "repository" / name)
    assert shapes(config) == BATCHED[name]
    assert config.max_batch_size == zoo[1][name]["max_batch"] > 0
    assert config.HasField("dynamic_batching")
    assert all(tensor.dims for tensor in [*config.input, *config.output])


@pytest.mark.parametrize("name", UNBATCHED)
def test_any_other_is_exported_unbatched_with_the_reason(zoo, name):
    config = run_as_configured(zoo[0] / "repository" / name)
    expected, reason = UNBATCHED[name]
    assert shapes(config) == expected
    assert config.max_batch_size == 0 and not config.HasField("dynamic_batching")
    assert not any(tensor.HasField("reshape") for tensor in [*config.input, *config.output])
    assert reason in " ".join(zoo[1][name]["notes"])


def test_an_output_that_is_no_tensor_is_named(zoo):
    assert {*BATCHED, *UNBATCHED, "zip_map"} == set(ZOO)
    assert zoo[1]["zip_map"]["name"] is None
    assert "zipmap=False" in zoo[1]["zip_map"]["notes"][0]
    assert not (zoo[0] / "repository" / "zip_map").exists()


def test_without_the_probes_note_sizes_are_inferred_or_left_to_triton(zoo, tmp_path):
    assert not any("open" in note for row in zoo[1].values() for note in row["notes"])
    older = shutil.copy(zoo[0] / "results.h5", tmp_path)
    with h5py.File(older, "r+") as file:
        points = file["points"][:]
        points["notes"] = ""
        file["points"][:] = points
    rows = export(older, tmp_path / "out", status=3)["models"]
    notes = {row["name"]: " ".join(row["notes"]) for row in rows}
    inferred = {name for name in notes if "are inferred" in notes[name]}
    assert inferred == {"named_output", "shapeless_output", "transposed"}
    for name in inferred:
        run_as_configured(tmp_path / "out" / name)
    assert shapes(read_config(tmp_path / "out" / "unfollowed")) == [[-1, 3, 4]]
    assert "Triton fills them in" in notes["unfollowed"]


def test_the_files_are_those_that_were_measured(zoo):
    for name in ("model.onnx", "data/w.bin"):
        copy = zoo[0] / "repository" / "external" / "1" / name
        assert copy.read_bytes() == (zoo[0] / "external" / name).read_bytes()
        assert not copy.is_symlink()


def test_names_stay_names(zoo):
    folder, rows = zoo
    names = {row["name"] for row in rows.values() if row["name"]}
    assert names == set(os.listdir(folder / "repository"))
    assert len(names) == len(ZOO) - 1 + len(ODD_NAMES)
    for model in ODD_NAMES:
        assert read_config(folder / "repository" / rows[model]["name"]).backend == "onnxruntime"
        assert re.fullmatch(r"\w[\w.-]*", rows[model]["name"], re.ASCII)
        assert ".." not in rows[model]["name"]
    assert rows["org_bert"]["name"] == "org_bert"
    assert re.fullmatch("____-[0-9a-f]{6}", rows["模型 é"]["name"])
    assert read_config(folder / "repository" / "odd_tensor").input[0].name == ODD_TENSOR


def test_an_output_that_grows_with_the_batch_is_named(tmp_path):
    need(PROBE.exists(), "ONNX Runtime was not found when batchsweep was built")
    pairs = [node("Transpose", ["x"], ["t"]), node("MatMul", ["x", "t"], ["p"])]
    same = [*pairs, node("Identity", ["p"], ["y"])]
    wider = [
        *pairs,
        node("Sub", ["p", "p"], ["zeros"]),
        node("Concat", ["x", "zeros"], ["y"], axis=1),
    ]
    # To a dry run, the length that this reshape infers looks like the batch.
    reshaped = [node("Reshape", ["x", "shape"], ["y"])]
    models = {
        "named": (same, ["N", "features"], ["N", "N"]),
        "unnamed": (same, ["N", 8], None),
        "wider": (wider, ["N", 8], ["N", "width"]),
        "reshaped": (reshaped, ["N", "length", 8], ["N", "steps", 8]),
    }
    entries = []
    for name, (nodes, x, y) in models.items():
        (tmp_path / name).mkdir()
        shape = {"shape": np.array([0, -1, 8])} if name == "reshaped" else None
        entry = save(tmp_path / name, nodes, [value("x", x)], [value("y", y)], shape)
        entries.append({"name": name, **entry})
    entries[0]["dims"] = {"features": 8}
    sweep = Sweep(tmp_path, *entries, backends=["onnx-cpu"], batch_sizes=[1, 4])
    sweep.run()
    rows = {row["name"]: row for row in export(sweep.output, tmp_path / "out")["models"]}
    notes = {name: " ".join(row["notes"]) for name, row in rows.items()}
    for name in ("named", "unnamed"):
        assert run_as_configured(tmp_path / "out" / name).max_batch_size == 0
        assert 'the batch is more than one axis of its output "y"' in notes[name]
    assert 'Its output "y" is longer in a batch than alone' in notes["wider"]
    assert rows["reshaped"]["max_batch"] > 0 and "other requests" not in notes["reshaped"]
