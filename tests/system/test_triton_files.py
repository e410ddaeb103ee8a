"""`export` finds the files that were measured, wherever they have moved, and takes no others."""

import os
import shutil
import time

import h5py
import onnx
import pytest
from conversions import Converting, dense
from harness import need
from onnx_models import PROBE, linear
from sweeps import Sweep
from triton_models import export, external, run_as_configured


def swept(folder, path="model.onnx"):
    need(PROBE.exists(), "ONNX Runtime was not found when batchsweep was built")
    (folder / path).parent.mkdir(parents=True)
    external((folder / path).parent)
    sweep = Sweep(folder, {"name": "m", "onnx": str(path)}, batch_sizes=[1, 2])
    sweep.run("--backends", "onnx-cpu")
    return sweep


def refusal(results, **how):
    repository = results.parent / "refused"
    stderr = export(results, repository, status=2, **how)["stderr"]
    assert not repository.exists()
    return stderr


def assert_each_file_is_checked(folder):
    for name in ("model.onnx", "data/w.bin"):
        file = folder / name
        original = file.read_bytes()
        file.write_bytes(original[:-1] + bytes([original[-1] ^ 1]))
        assert f"{file} has changed" in refusal(folder / "results.h5")
        file.write_bytes(original)
    file.unlink()
    assert f"{file} is missing" in refusal(folder / "results.h5")
    file.write_bytes(original)


def test_a_changed_or_missing_file_is_refused_and_a_moved_one_is_found(tmp_path):
    sweep = swept(tmp_path / "night")
    assert_each_file_is_checked(sweep.folder)
    moved = shutil.move(sweep.folder, tmp_path / "moved")
    assert_each_file_is_checked(moved)
    export("moved/results.h5", tmp_path / "beside", cwd=tmp_path)
    run_as_configured(tmp_path / "beside" / "m")
    alone = shutil.move(moved / "results.h5", tmp_path / "results.h5")
    assert f"{sweep.folder}/model.onnx is missing" in refusal(alone)
    export(alone, tmp_path / "here", cwd=moved)


def test_the_cause_is_from_the_folder_that_has_the_model(tmp_path):
    sweep = swept(tmp_path / "night")
    moved = shutil.copytree(sweep.folder, tmp_path / "moved")
    linear(sweep.folder)
    (moved / "data/w.bin").unlink()
    assert f"{moved}/data/w.bin is missing" in refusal(moved / "results.h5")


def test_a_file_with_an_absolute_path_is_found_beside_the_results(tmp_path):
    sweep = swept(tmp_path / "night", tmp_path / "night/model.onnx")
    moved = shutil.move(sweep.folder, tmp_path / "moved")
    (row,) = export(moved / "results.h5", tmp_path / "out")["models"]
    assert row["file"] == str(moved / "model.onnx")
    linear(moved)  # another model of that name is not the cause
    assert f"{sweep.folder}/model.onnx is missing" in refusal(moved / "results.h5")


@pytest.fixture(scope="module")
def converted_elsewhere(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    sweep = Converting(folder, dense(folder), dtype="int8", backends=["onnx-cpu"])
    sweep.run()
    (file,) = sweep.conversions("int8")
    (row,) = export(sweep.output, tmp_path_factory.mktemp("in_place"))["models"]
    assert row["file"] == str(file)
    return shutil.move(folder, folder.with_name("away")), file.relative_to(folder)


@pytest.fixture
def copied(converted_elsewhere, tmp_path):
    """The result file and its converted file, in a copy that has kept their times."""
    folder, file = converted_elsewhere
    copy = shutil.copytree(folder, tmp_path / "laptop")
    return copy / "results.h5", copy / file


def touch(file):
    os.utime(file, (time.time() + 60,) * 2)


def test_a_converted_file_is_found_beside_the_results_whatever_its_time(copied, tmp_path):
    results, file = copied
    touch(file)
    (row,) = export(results, tmp_path / "out")["models"]
    assert row["file"] == str(file)
    assert (tmp_path / "out/model/1/model.onnx").read_bytes() == file.read_bytes()
    assert [each.name for each in run_as_configured(tmp_path / "out/model").input] == ["x", "shift"]


def test_another_converted_file_is_refused_though_it_has_the_same_time(copied):
    results, file = copied
    before = file.stat()
    linear(file.parent)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert f"{file}, or a weights file of it, has changed" in refusal(results)
    onnx.save(onnx.load(file), file, save_as_external_data=True, location="w", size_threshold=0)
    file.with_name("w").unlink()
    assert f"{file.with_name('w')} is missing" in refusal(results)
    file.unlink()
    assert "copy the result file's .d folder" in refusal(results)


def test_without_a_hash_a_converted_file_is_checked_by_its_time(copied, tmp_path):
    results, file = copied
    (results.parent / "results.h5.d/journal").unlink()
    with h5py.File(results, "r+") as stored:
        curves = stored["curves"][:]
        curves["converted_content"] = ""
        stored["curves"][:] = curves
    export(results, tmp_path / "out")
    touch(file)
    assert f"{file} has changed since it was measured, by its time" in refusal(results)
    touch(file.with_name("conversion.json"))  # as if it had been converted again
    assert "by its time" in refusal(results)
