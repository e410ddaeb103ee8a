"""The user's own samples, given to an ONNX model that returns its inputs."""

import zipfile

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from onnx_models import echo, node, onnx_probe, save, value
from probe_client import item_order, subsampled

X = np.arange(30, dtype=np.float32).reshape(5, 2, 3)
IDS = np.arange(20).reshape(5, 4)


def write(path, **arrays):
    if path.suffix == ".npy":
        np.save(path, *arrays.values())
    elif path.suffix == ".npz":
        np.savez_compressed(path, **arrays)
    else:
        with h5py.File(path, "w") as file:
            for name, array in arrays.items():
                file.create_dataset(name, data=array, compression="gzip")
    return str(path)


def outputs(model, batch=8):
    with onnx_probe() as probe:
        assert "warning" not in probe.load("onnx-cpu", model)
        return probe.outputs(batch)


def refusal(model):
    with onnx_probe() as probe:
        return probe.load("onnx-cpu", model, error="failed")["message"]


@pytest.fixture
def pair(tmp_path):
    return echo(tmp_path, value("x", ["n", 2, 3]), value("ids", ["n", "seq"], "int64"))


@pytest.mark.parametrize("name", ["s.npy", "s.npz", "s.h5"])
@pytest.mark.parametrize("array", [np.asfortranarray(X), X.astype(">f2"), X.astype("u1"), X > 8])
def test_every_format_layout_and_type(tmp_path, name, array):
    model = echo(tmp_path, value("x", ["n", 2, 3], array.dtype.name))
    first, last = outputs({**model, "inputs": write(tmp_path / name, x=array)})
    assert_array_equal([first, last], array[:2].reshape(2, -1))


@pytest.mark.parametrize("name", ["s.npz", "s.h5"])
def test_names_are_mapped_and_the_file_sizes_the_axes(tmp_path, pair, name):
    file = write(tmp_path / name, **{"val/pixels": X, "ids": IDS, "labels": np.array([b"a"])})
    _, last = outputs({**pair, "inputs": {"file": file, "names": {"val/pixels": "x"}}})
    assert_array_equal(last, subsampled(X[1], IDS[1]))


@pytest.mark.parametrize("batch", [3, 23])
def test_items_are_cut_or_repeated_along_the_batch_axis(tmp_path, batch):
    shape = [2, "n", 3]
    nodes = [node("ReduceSum", ["x", "axis"], ["sum"]), node("Sub", ["sum", "x"], ["y"])]
    model = save(tmp_path, nodes, [value("x", shape)], [value("y", shape)], {"axis": np.array([1])})
    file = write(tmp_path / "s.npy", x=X.swapaxes(0, 1).copy())
    first, _ = outputs({**model, "batch_dim": 1, "inputs": file}, batch)
    assert_array_equal(first, X[item_order(batch, 5)[1:]].sum(0).ravel())


def test_an_array_without_the_batch_axis_is_one_item(tmp_path, pair):
    first, last = outputs({**pair, "inputs": write(tmp_path / "s.npz", x=X[2], ids=IDS[2])})
    assert_array_equal([first, last], [subsampled(X[2], IDS[2])] * 2)


def test_fp32_is_rounded_for_fp16_and_a_parameter_may_be_left_out(tmp_path):
    model = echo(tmp_path, value("gain", []), value("x", ["n", 2, 3], "float16"))
    _, last = outputs({**model, "inputs": write(tmp_path / "s.npy", x=X / 7)})
    assert_array_equal(last, (X[1] / 7).astype(np.float16).ravel())


@pytest.mark.parametrize(
    ("name", "found", "expected"),
    [("s.npz", "f8", "float32"), ("s.h5", "i4", "int64"), ("s.npz", "i8", "uint8")],
)
def test_a_lone_array_of_any_name_is_converted_within_its_kind(tmp_path, name, found, expected):
    model = echo(tmp_path, value("x", ["n", 2, 3], expected))
    file = write(tmp_path / name, arr_0=X.astype(found))
    assert_array_equal(outputs({**model, "inputs": file}), X[:2].reshape(2, -1))


def test_an_array_named_for_another_input_is_not_lone(tmp_path):
    model = echo(tmp_path, value("gain", []), value("x", ["n", 2, 3]))
    file = write(tmp_path / "s.npz", gain=X)
    assert 'no array for input "x"' in refusal({**model, "inputs": file})


@pytest.mark.parametrize(
    ("number", "found", "expected"), [(256, "i8", "uint8"), (-1, "i1", "uint32")]
)
def test_integers_never_wrap_round(tmp_path, number, found, expected):
    model = echo(tmp_path, value("x", ["n", 1], expected))
    file = write(tmp_path / "s.npy", x=np.array([[0], [number]], found))
    assert f"that {expected} holds, found {number}" in refusal({**model, "inputs": file})


def test_samples_give_the_shape_that_the_model_lacks(tmp_path):
    model = echo(tmp_path, value("x", None))
    assert "no shape" in refusal(model)
    assert_array_equal(
        outputs({**model, "inputs": write(tmp_path / "s.npy", x=X)})[1], X[1].ravel()
    )


@pytest.mark.parametrize(
    ("arrays", "settings", "words"),
    [
        ({"x": X, "tokens": IDS}, {}, 'expected "x", "ids", found "x", "tokens"'),
        ({"x": X[:, :1], "ids": IDS}, {}, "expected fp32 [items, 2, 3], found fp32 [5, 1, 3]"),
        ({"x": X.astype("i4"), "ids": IDS}, {}, "expected fp32 [items, 2, 3], found int32"),
        ({"x": X, "ids": IDS / 2}, {}, "expected int64 [items, seq], found fp64 [5, 4]"),
        ({"x": X, "ids": IDS > 2}, {}, "expected int64 [items, seq], found bool [5, 4]"),
        ({"pixels": X}, {}, 'expected "x", "ids", found "pixels"'),
        ({"x": X, "ids": IDS}, {"dims": {"seq": 9}}, "[items, seq=9], found int64 [5, 4]"),
        ({"x": X, "ids": IDS[:3]}, {}, "expected 5 items, as the inputs before it have, found 3"),
        ({"x": X[:0], "ids": IDS}, {}, "found none"),
        ({"x": np.array([{}]), "ids": IDS}, {}, "pickled Python objects"),
    ],
)
def test_a_mismatch_shows_what_was_expected_and_found(tmp_path, pair, arrays, settings, words):
    message = refusal({**pair, **settings, "inputs": write(tmp_path / "s.npz", **arrays)})
    assert words in message and "s.npz" in message


def test_a_bad_mapping_is_named(tmp_path, pair):
    file = write(tmp_path / "s.npz", x=X, ids=IDS)
    assert 'no array "y"' in refusal({**pair, "inputs": {"file": file, "names": {"y": "x"}}})
    assert 'no input "y"' in refusal({**pair, "inputs": {"file": file, "names": {"x": "y"}}})


@pytest.mark.parametrize("name", ["s.npy", "s.npz", "s.h5"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, name):
    model = {**echo(tmp_path, value("x", ["n", 2, 3])), "inputs": write(tmp_path / name, x=X)}
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-40])
    assert name in refusal(model)


def test_expansion_is_limited(tmp_path):
    model = echo(tmp_path, value("x", ["n", 2, 3]))
    with h5py.File(tmp_path / "s.h5", "w") as file:
        file.create_dataset("x", (2**30, 2, 3), "f4", chunks=True)
    assert "more than 4 GiB" in refusal({**model, "inputs": str(tmp_path / "s.h5")})
    for size, words in ((2**33, "more than 4 GiB"), (2**30, "far larger"), (99, "checksum")):
        with zipfile.ZipFile(tmp_path / "s.npz", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("x.npy", bytes(100))
            archive.getinfo("x.npy").file_size = size
        assert words in refusal({**model, "inputs": str(tmp_path / "s.npz")})
