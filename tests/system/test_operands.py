"""Models that are named on the command line: files, folders and Python functions."""

import json
import shlex

import pytest
from harness import batchsweep
from onnx_models import linear, sweep_files

ZOO = """
import torch

def tiny():
    return torch.nn.Linear(4, 2), torch.arange(32.0).reshape(8, 4)
"""


def put_models(folder, *paths):
    linear(folder)
    model = (folder / "model.onnx").read_bytes()
    (folder / "model.onnx").unlink()
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(model)


def names(folder, *operands):
    plan = batchsweep("check", *operands, "--format", "json", cwd=folder).stdout
    return list(dict.fromkeys(row["model"] for row in json.loads(plan)["plan"]))


def test_a_folders_models_are_named_by_their_paths_in_it(tmp_path):
    found = ["bert/1/model.onnx", "bert/2/model.onnx", "big/1/model.onnx/model.onnx", "top.ONNX"]
    others = [".git/a.onnx", "._top.onnx", "env/lib/site-packages/a.onnx", "top.onnx.data"]
    put_models(tmp_path, *(f"repo [1]/{path}" for path in found + others))
    (tmp_path / "repo [1]" / "bert" / "cycle").symlink_to("..")
    expected = ["bert/1/model", "bert/2/model", "big/1/model.onnx/model", "top"]
    for folder in ("repo [1]", "repo [1]/", tmp_path / "repo [1]"):
        assert names(tmp_path, folder) == expected
    assert names(tmp_path / "repo [1]", ".") == expected
    assert names(tmp_path / "repo [1]", "bert/1", "bert/2") == ["1/model", "2/model"]


def test_files_folders_and_functions_are_swept_together(tmp_path):
    put_models(tmp_path, "models/a.onnx", "b.onnx")
    (tmp_path / "package").mkdir()
    (tmp_path / "zoo.py").write_text(ZOO)
    (tmp_path / "package" / "nets.py").write_text(ZOO.replace("tiny", "small"))
    operands = ["models", "b.onnx", "zoo.py:tiny", "package.nets:small"]
    flags = ["--backends", "onnx-cpu,torch-eager", "--batch-sizes", "2"]
    curves = sweep_files(tmp_path, *operands, *flags)
    assert {name: curve["max_batch"] for name, curve in curves.items()} == dict.fromkeys(
        ["a", "b", "tiny", "small"], 2
    )

    batchsweep("init", *operands, "-o", "package/spec.json", cwd=tmp_path)
    assert names(tmp_path, "package/spec.json") == ["a", "b", "tiny", "small"]

    submit = ["submit", *operands, "--gpus-per-node", "0", "--dry-run"]
    words = shlex.split(batchsweep(*submit, cwd=tmp_path).stdout)
    assert words[-5:-1] == [*(str(tmp_path / word) for word in operands[:3]), operands[3]]


def test_init_lists_a_broken_file_among_others_with_a_warning(tmp_path):
    put_models(tmp_path, "a.onnx")
    (tmp_path / "empty.onnx").touch()
    done = batchsweep("init", ".", cwd=tmp_path)
    assert [model["name"] for model in json.loads(done.stdout)["models"]] == ["a", "empty"]
    assert "empty.onnx: the file is empty" in done.stderr


@pytest.mark.parametrize(
    "operands, message",
    [
        ("empty", "empty: no .onnx or .ort file is in this folder"),
        ("zoo.py", "names no function; write file.py:function"),
        ("zo.py:tiny", "zo.py cannot be read"),
        ("a.onnx typo.onnx", "typo.onnx cannot be read"),
        ("a.onnx notes.txt", "notes.txt: is not a .onnx or .ort file"),
    ],
)
def test_a_mistaken_operand_is_refused(tmp_path, operands, message):
    put_models(tmp_path, "a.onnx")
    (tmp_path / "empty").mkdir()
    (tmp_path / "zoo.py").write_text(ZOO)
    assert message in batchsweep("check", *operands.split(), cwd=tmp_path, status=2).stderr
