"""ONNX models that take strings, generated or from sample files."""

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from onnx import TensorProto, helper
from onnx_models import as_ort, node, onnx_probe, save, sweep_files, value
from probe_client import reals
from test_probe_onnx_gpu import loaded

ML = "ai.onnx.ml"
CITIES = ["north", "Zürich", "東京 🗼", "", "a longer name"]


def strings(name, shape):
    return helper.make_tensor_value_info(name, TensorProto.STRING, shape)


def numbering(folder, shape=("n", 1)):
    """Gives each string's place in CITIES, or -1."""
    places = {"keys_strings": CITIES, "values_int64s": range(len(CITIES)), "default_int64": -1}
    nodes = [node("LabelEncoder", ["city"], ["y"], domain=ML, **places)]
    return save(folder, nodes, [strings("city", shape)], [value("y", shape, "int64")])


def outputs_of(model, batch=2):
    with onnx_probe() as probe:
        probe.load("onnx-cpu", model)
        return probe.outputs(batch)


def test_a_model_of_strings_and_numbers_is_swept_without_a_spec(tmp_path):
    nodes = [
        node("OneHotEncoder", ["city"], ["hot"], domain=ML, cats_strings=CITIES, zeros=0),
        node("Flatten", ["hot"], ["flat"]),
        node("Concat", ["flat", "age"], ["y"], axis=1),
    ]
    inputs = [strings("city", [None, 1]), value("age", [None, 1])]
    save(tmp_path, nodes, inputs, [value("y", [None, 6])])
    points = sweep_files(tmp_path, "model.onnx")["model"]["points"]
    assert [(point["batch"], point["status"]) for point in points] == [
        (batch, "ok") for batch in (1, 2, 4, 8)
    ]


def test_each_column_gets_the_categories_of_its_own_encoder(tmp_path):
    nodes = [node("Concat", ["pair", "single"], ["all"], axis=1)]
    for i, words in enumerate([["a", "b"], ["c", "d"], ["e", "f"]]):
        nodes += [
            node("Gather", ["all", f"at{i}"], [f"column{i}"], axis=1),
            node(
                "OneHotEncoder", [f"column{i}"], [f"y{i}"], domain=ML, cats_strings=words, zeros=0
            ),
        ]
    inputs = [strings("pair", ["n", 2]), strings("single", ["n", 1])]
    outputs = [value(f"y{i}", ["n", 1, 2]) for i in range(3)]
    model = save(tmp_path, nodes, inputs, outputs, {f"at{i}": np.array([i]) for i in range(3)})
    for entry in (model, as_ort(model)):
        first, last = outputs_of(entry)
        assert_array_equal(first + last, np.ones(6))  # the two items differ in every column


def test_a_column_of_numbers_gets_its_encoders_categories_too(tmp_path):
    nodes = [
        node("Gather", ["x", "second"], ["column"], axis=1),
        node("Cast", ["column"], ["whole"], to=TensorProto.INT64),
        node("OneHotEncoder", ["whole"], ["hot"], domain=ML, cats_int64s=[-7, 1990], zeros=0),
        node("Identity", ["x"], ["y"]),
    ]
    outputs = [value("y", ["n", 2]), value("hot", ["n", 1, 2])]
    model = save(tmp_path, nodes, [value("x", ["n", 2])], outputs, {"second": np.array([1])})
    for entry in (model, as_ort(model)):
        for item, found in enumerate(outputs_of(entry)):
            assert_array_equal(found[:2], [reals("x", (2,), item)[0], [-7, 1990][item]])


def test_texts_are_made_of_the_vectorisers_words(tmp_path):
    words = [f"word{i}" for i in range(50)]
    split = {"mark": 0, "mincharnum": 1, "pad_value": "#", "separators": [" "]}
    count = {"mode": "TF", "min_gram_length": 1, "max_gram_length": 1, "max_skip_count": 0}
    count.update(pool_strings=words, ngram_counts=[0], ngram_indexes=range(50))
    nodes = [
        node("Tokenizer", ["text"], ["tokens"], domain="com.microsoft", **split),
        node("TfIdfVectorizer", ["tokens"], ["y"], **count),
    ]
    first, last = outputs_of(
        save(tmp_path, nodes, [strings("text", ["n"])], [value("y", ["n", 50])])
    )
    assert first.sum() == last.sum() == 16 and (first != last).any()


def test_strings_that_are_cast_are_numbers(tmp_path):
    nodes = [node("Cast", ["x"], ["y"], to=TensorProto.FLOAT)]
    model = save(tmp_path, nodes, [strings("x", ["n"])], [value("y", ["n"])])
    assert_array_equal(outputs_of(model), [[1], [2]])


TABLE = np.array([[CITIES[i] for i in row] for row in ([2, 3, 1], [4, 0, 2])])
BYTES = np.char.encode(TABLE, "utf-8")


def hdf5(data, **options):
    def write(file):
        with h5py.File(file, "w") as samples:
            samples.create_dataset("city", data=data, **options)

    return write


WRITERS = {
    "unicode": lambda file: np.save(file, TABLE),
    "big-endian": lambda file: np.save(file, TABLE.astype(">U20")),
    "column-major": lambda file: np.save(file, np.asfortranarray(TABLE)),
    "bytes": lambda file: np.save(file, BYTES),
    "npz": lambda file: np.savez_compressed(file, city=TABLE),
    "fixed": hdf5(BYTES),
    "variable": hdf5(TABLE.astype(object), dtype=h5py.string_dtype(), compression="gzip"),
    "variable-bytes": hdf5(BYTES.astype(object)),
}


@pytest.mark.parametrize("form", WRITERS)
def test_samples_give_the_same_strings_in_every_form(tmp_path, form):
    with open(tmp_path / "samples", "w+b") as file:
        WRITERS[form](file)
    model = {**numbering(tmp_path, ("n", 3)), "inputs": tmp_path / "samples"}
    assert_array_equal(outputs_of(model, batch=9), [[2, 3, 1], [4, 0, 2]])


def test_a_plain_list_serves_an_input_of_one_column(tmp_path):
    np.save(tmp_path / "list.npy", ["Zürich", "elsewhere", "north"])
    model = {**numbering(tmp_path), "inputs": tmp_path / "list.npy"}
    assert_array_equal(outputs_of(model), [[1], [-1]])


@pytest.mark.parametrize(
    "array, message",
    [
        (np.array([["north"]], object), "np.asarray(texts, dtype=str)"),
        (np.array([[1]]), "expected string [items, 1], found int64 [1, 1]"),
        (np.array([[b"a\0b"]]), "NUL byte"),
    ],
)
def test_samples_that_are_not_text_are_refused(tmp_path, array, message):
    np.save(tmp_path / "bad.npy", array)
    with onnx_probe() as probe:
        model = {**numbering(tmp_path), "inputs": tmp_path / "bad.npy"}
        assert message in probe.load("onnx-cpu", model, error="failed")["message"]


@pytest.mark.parametrize("options", [{"transfers": True}, {"cuda": {"enable_cuda_graph": True}}])
def test_strings_stay_on_the_host_of_a_gpu_double_in_any_order(tmp_path, options):
    nodes = [node("Cast", ["s"], ["number"], to=TensorProto.FLOAT), node("Neg", ["x"], ["y"])]
    inputs = [strings("s", ["n"]), value("x", ["n"])]
    model = save(tmp_path, nodes, inputs, [value("number", ["n"]), value("y", ["n"])])
    with loaded(tmp_path, "onnx-cuda", {**model, "options": options}) as (probe, _):
        assert probe.outputs(3)[1][0] == 2
        probe.ask("infer", positions=[1], items=[4], rest=2)
        found = [probe.ask("values", output=i, indices=[0, 1, 2])["values"] for i in (0, 1)]
    assert found == [[3, 5, 3], [-reals("x", (1,), item)[0] for item in (2, 4, 2)]]
