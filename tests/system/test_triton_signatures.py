"""`export` after real sweeps: each configuration fits its file, by Triton's parser and rules."""

import os
import re
import shutil
import time

import h5py
import pytest
from conversions import Converting, dense
from harness import need
from onnx_models import PROBE, linear
from sweeps import Sweep
from triton_models import (
    ODD_NAMES,
    ODD_TENSOR,
    ZOO,
    export,
    external,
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


def swept(folder, build):
    need(PROBE.exists(), "ONNX Runtime was not found when batchsweep was built")
    folder.mkdir()
    build(folder)
    sweep = Sweep(folder, {"name": "m", "onnx": "model.onnx"}, batch_sizes=[1, 2])
    sweep.run("--backends", "onnx-cpu")
    return sweep


def test_a_changed_or_missing_file_is_refused_and_a_moved_one_is_found(tmp_path):
    sweep = swept(tmp_path / "night", external)
    for name in ("model.onnx", "data/w.bin"):
        file = sweep.folder / name
        original = file.read_bytes()
        file.write_bytes(original[:-1] + bytes([original[-1] ^ 1]))
        assert f"{file} has changed" in export(sweep.output, tmp_path / "out", status=2)["stderr"]
        file.unlink()
        assert f"{file} is missing" in export(sweep.output, tmp_path / "out", status=2)["stderr"]
        file.write_bytes(original)
    assert not (tmp_path / "out").exists()
    moved = shutil.move(sweep.folder, tmp_path / "moved")
    export("results.h5", tmp_path / "out", cwd=moved)
    run_as_configured(tmp_path / "out" / "m")


def test_the_converted_file_is_exported_unless_it_has_changed(tmp_path):
    sweep = Converting(tmp_path, dense(tmp_path), dtype="int8", backends=["onnx-cpu"])
    sweep.run()
    (converted,) = sweep.conversions("int8")
    (row,) = export(sweep.output, tmp_path / "out")["models"]
    assert (tmp_path / "out/model/1/model.onnx").read_bytes() == converted.read_bytes()
    assert row["file"] == str(converted)
    assert [each.name for each in run_as_configured(tmp_path / "out/model").input] == ["x", "shift"]
    linear(converted.parent)
    assert "has changed" in export(sweep.output, tmp_path / "again", status=2)["stderr"]
    later = time.time() + 60
    for file in converted.parent.iterdir():  # as if it had been converted again
        os.utime(file, (later, later))
    assert "has changed" in export(sweep.output, tmp_path / "again", status=2)["stderr"]
    converted.unlink()
    assert "is missing" in export(sweep.output, tmp_path / "again", status=2)["stderr"]
