"""What is inferred about an ONNX model's inputs, checked on the real ONNX Runtime."""

import json

import numpy as np
import onnx
import pytest
from harness import batchsweep
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto, helper
from onnx_models import echo, node, onnx_probe, save, value
from probe_client import integers, reals


def weights(**shapes):
    return {name: reals(name, shape).astype("f4") for name, shape in shapes.items()}


def ints(**lists):
    return {name: np.array(numbers) for name, numbers in lists.items()}


def build(folder, nodes, inputs, constants=None):
    return save(folder, nodes, inputs, [value("y", None)], constants)


def run(model, batch=3):
    """The `load` reply, with the default sizes and the first and last items' outputs added."""
    with onnx_probe() as probe:
        loaded = probe.load("onnx-cpu", model)
        notes = probe.ask("prepare", batch=loaded.get("fixed_batch", batch)).get("notes", {})
        probe.ask("run", count=1)
        return {"warning": "", **loaded, "sizes": notes.get("default_dims", {})}


def items(model, batch=3):
    with onnx_probe() as probe:
        probe.load("onnx-cpu", model)
        return probe.outputs(batch)


def lstm(folder, shape):
    nodes = [node("LSTM", ["x", "w", "r"], ["", "last"], hidden_size=8)]
    nodes.append(node("Squeeze", ["last", "zero"], ["y"]))
    constants = weights(w=(1, 32, 6), r=(1, 32, 8)) | ints(zero=[0])
    return build(folder, nodes, [value("x", shape)], constants)


@pytest.mark.parametrize("shape", [["sequence", "batch", 6], [None, None, None], [5, "k", 6]])
def test_a_batch_on_axis_1_is_found_by_name_or_by_use(tmp_path, shape):
    model = lstm(tmp_path, shape)
    assert 'Using axis 1 of "x" as the batch' in run(model)["warning"]
    assert_allclose(items(model, 1)[0], items(model, 5)[0], atol=1e-6)


def test_a_fixed_batch_on_axis_1_is_the_only_size(tmp_path):
    assert run(lstm(tmp_path, [10, 4, 6]))["fixed_batch"] == 4


@pytest.mark.parametrize("name", ["batch", None])
def test_a_state_has_its_batch_on_another_axis(tmp_path, name):
    nodes = [
        node("Transpose", ["x"], ["t"], perm=[1, 0, 2]),
        node("GRU", ["t", "w", "r", "", "", "state"], ["", "last"], hidden_size=8),
        node("Squeeze", ["last", "zero"], ["y"]),
    ]
    inputs = [value("x", [name, 4, 6]), value("state", [1, name, 8])]
    model = build(tmp_path, nodes, inputs, weights(w=(1, 24, 6), r=(1, 24, 8)) | ints(zero=[0]))
    assert_allclose(items(model, 1)[0], items(model, 5)[0], atol=1e-6)


@pytest.mark.parametrize("shape", [[3, "height", "width"], [None, None, None], [3, 9, 7]])
def test_an_image_without_a_batch_is_one_item(tmp_path, shape):
    nodes = [node("Unsqueeze", ["x", "zero"], ["u"]), node("Conv", ["u", "w"], ["y"])]
    loaded = run(
        build(tmp_path, nodes, [value("x", shape)], weights(w=(4, 3, 3, 3)) | ints(zero=[0]))
    )
    assert loaded["fixed_batch"] == 1 and "count as one item" in loaded["warning"]


def test_a_sequence_is_not_swept_unless_batch_dim_says_so(tmp_path):
    model = echo(tmp_path, value("x", ["sequence_length", 4]))
    loaded = run(model)
    assert loaded["fixed_batch"] == 1 and "`batch_dim`" in loaded["warning"]
    assert "fixed_batch" not in run({**model, "batch_dim": 0})


def test_a_doubtful_batch_is_mentioned(tmp_path):
    assert (
        'axis 0 of "x" as the batch' in run(echo(tmp_path, value("x", [None, None, 4])))["warning"]
    )
    loaded = run(echo(tmp_path, value("x", ["batch", 4]), value("table", ["classes", 4])))
    assert 'no batch axis for "table"' in loaded["warning"] and loaded["sizes"] == {"classes": 128}


def test_a_name_that_the_graph_contradicts_is_called_ambiguous(tmp_path):
    assert "The batch is ambiguous" in run(lstm(tmp_path, ["batch", 1, 6]))["warning"]


@pytest.mark.parametrize("shape", [["S", "N", 8], [None, None, 8]])
@pytest.mark.parametrize("queries", ["x", "target"])
def test_time_major_attention_with_a_traced_length_is_swept_on_axis_1(tmp_path, shape, queries):
    nodes = [
        node("Mod", ["five", "three"], ["two"]),  # as PyTorch computes an axis
        node("Shape", [queries], ["sizes"]),
        node("Slice", ["sizes", "one", "two"], ["n"]),
        node("Concat", ["five", "n", "eight"], ["traced"], axis=0),
        node("Reshape", ["x", "traced"], ["keys"]),
        node("Transpose", [queries], ["q"], perm=[1, 0, 2]),
        node("Transpose", ["keys"], ["k"], perm=[1, 2, 0]),
        node("Transpose", ["keys"], ["v"], perm=[1, 0, 2]),
        node("MatMul", ["q", "k"], ["scores"]),
        node("MatMul", ["scores", "v"], ["y"]),
    ]
    constants = ints(one=[1], three=[3], five=[5], eight=[8])
    inputs = [value(name, shape) for name in sorted({queries, "x"})]
    loaded = run(build(tmp_path, nodes, inputs, constants))
    assert all(f'axis 1 of "{name}" as the batch' in loaded["warning"] for name in (queries, "x"))
    assert loaded["sizes"][shape[0] or "x:0"] == 5


@pytest.mark.parametrize(
    ("operator", "constant"), [("Reshape", ints(c=[5, -1, 8])), ("Add", weights(c=(5, 1, 8)))]
)
def test_a_first_axis_that_the_graph_fixes_is_called_ambiguous(tmp_path, operator, constant):
    nodes = [node(operator, ["x", "c"], ["y"])]
    model = build(tmp_path, nodes, [value("x", [None, None, 8])], constant)
    assert "The batch is ambiguous" in batchsweep("check", model["onnx"]).stderr


@pytest.mark.parametrize(
    "inputs",
    [
        [value("x", ["samples"])],
        [value("audio", [None])],
        [value("audio", ["n_samples", 2]), value("gain", [])],
        [value("mel", ["frames", 80])],
        [value("input_ids", ["n"], "int64")],
        [value("x", ["num_nodes", 8]), value("pairs", [2, None], "int64")],
        [value("edge_index", [2, None], "int64"), value("x", [None, 8])],
        [value("edge_index", [2, 30], "int64"), value("x", [10, 8])],
    ],
)
def test_one_sequence_or_graph_is_one_item(tmp_path, inputs):
    nodes = [node("Cast", [inputs[0].name], ["y"], to=TensorProto.FLOAT)]
    assert run(build(tmp_path, nodes, inputs))["fixed_batch"] == 1


@pytest.mark.parametrize(
    ("shapes", "words"),
    [
        ({"x": ["n_samples", 4]}, ""),
        ({"age": [None, 1], "height": [None, 1]}, ""),
        ({"x": ["batch"]}, ""),
        ({"x": ["n_samples"]}, 'axis 0 of "x" as the batch (n_samples)'),
        ({"q": ["queries", 8], "d": ["docs", 8]}, '(queries), axis 0 of "d" as the batch (docs)'),
    ],
)
def test_the_swept_axis_is_named_unless_it_is_plainly_the_batch(tmp_path, shapes, words):
    loaded = run(echo(tmp_path, *(value(name, shape) for name, shape in shapes.items())))
    assert "fixed_batch" not in loaded
    assert words in loaded["warning"] and bool(words) == bool(loaded["warning"])


@pytest.mark.parametrize(("before", "operator"), [("Identity", "Div"), ("Abs", "Mod")])
def test_no_divisor_is_zero(tmp_path, before, operator):
    nodes = [
        node(before, ["b"], ["divisor"]),
        node(operator, ["a", "divisor"], ["result"]),
        node("Concat", ["b", "result"], ["both"], axis=1),
        node("Cast", ["both"], ["y"], to=TensorProto.FLOAT),
    ]
    model = build(tmp_path, nodes, [value(name, ["n", 50], "int64") for name in "ab"])
    assert set(items(model)[0][:50]) == set(range(1, 8))


def test_check_says_which_models_will_fail(tmp_path):
    (tmp_path / "list").mkdir()
    images = helper.make_tensor_sequence_value_info("images", TensorProto.FLOAT, [3, "h", "w"])
    good = echo(tmp_path, value("x", ["batch", "N"]))
    models = [good, good | {"constants": {"z": 1}}, echo(tmp_path / "list", images)]
    named = [model | {"name": name} for name, model in zip("abc", models, strict=True)]
    (tmp_path / "s.json").write_text(json.dumps({"models": named}))
    done = batchsweep("check", tmp_path / "s.json")
    assert "3 models, of which 2 will fail" in done.stdout and "is valid" not in done.stdout
    assert "`--dim N=SIZE`" in done.stderr and "export the model with a tensor" in done.stderr


def test_a_batch_may_come_last(tmp_path):
    nodes, constants = [node("MatMul", ["w", "x"], ["y"])], weights(w=(2, 8))
    model = build(tmp_path, nodes, [value("x", [8, "sequences"])], constants)
    assert_allclose(items(model)[1], constants["w"] @ reals("x", (8,), 1), atol=1e-6)


def test_two_batch_axes_grow_together(tmp_path):
    model = echo(tmp_path, value("a", ["image_batch_size", 2]), value("b", ["text_batch_size", 3]))
    assert run(model)["warning"] == "" and len(items(model)[1]) == 5


TOKENS = [value("ids", ["batch", "n_tokens"], "int64")]
EMBED = [node("Gather", ["table", "ids"], ["e"]), node("Shape", ["ids"], ["n"], start=1)]
IMAGE = [value("x", ["batch", "c", "h", "w"])]
FIXED_BY_WEIGHTS = {
    "a sliced position table": (
        [*EMBED, node("Slice", ["p", "zero", "n"], ["s"]), node("Add", ["e", "s"], ["y"])],
        TOKENS,
        weights(table=(100, 8), p=(77, 8)) | ints(zero=[0]),
        {"n_tokens": 77},
    ),
    "an indexed position table": (
        [
            *EMBED,
            node("Squeeze", ["n"], ["count"]),
            node("Range", ["zero", "count", "one"], ["r"]),
            node("Add", ["r", "two"], ["shifted"]),
            node("Gather", ["p", "shifted"], ["s"]),
            node("Add", ["e", "s"], ["y"]),
        ],
        TOKENS,
        weights(table=(100, 8), p=(66, 8)) | ints(zero=0, one=1, two=2),
        {"n_tokens": 64},
    ),
    "a table that position_ids index": (
        [node("Gather", ["p", "position_ids"], ["y"])],
        [value("position_ids", ["batch", "seq"], "int64")],
        weights(p=(40, 8)),
        {"seq": 40},
    ),
    "a strided convolution and a table": (
        [
            node("Conv", ["x", "k"], ["c"], pads=[1, 1], strides=[2]),
            node("Transpose", ["c"], ["t"], perm=[0, 2, 1]),
            node("Add", ["t", "p"], ["y"]),
        ],
        [value("x", ["batch", "features", "frames"])],
        weights(k=(8, 80, 3), p=(150, 8)),
        {"features": 80, "frames": 300},
    ),
    "patches": (
        [
            node("Conv", ["x", "k"], ["patches"], strides=[14, 14]),
            node("Reshape", ["patches", "rows"], ["r"]),
            node("Add", ["r", "p"], ["y"]),
        ],
        IMAGE,
        weights(k=(2, 1, 14, 14), p=(2, 49)) | ints(rows=[0, 2, -1]),
        {"c": 1, "h": 98, "w": 98},
    ),
    "a dense layer after flattening": (
        [node("Flatten", ["x"], ["f"]), node("Gemm", ["f", "k"], ["y"], transB=1)],
        IMAGE,
        weights(k=(2, 3 * 32 * 32)),
        {"c": 3, "h": 32, "w": 32},
    ),
    "a view that flattens each item": (
        [node("Reshape", ["x", "flat"], ["y"])],
        IMAGE,
        ints(flat=[-1, 3 * 28 * 28]),
        {"c": 3, "h": 28, "w": 28},
    ),
    "positions that are summed from a mask": (
        [node("CumSum", ["mask", "one"], ["positions"]), node("Gather", ["p", "positions"], ["y"])],
        [value("mask", ["batch", "seq"], "int64")],
        weights(p=(40, 8)) | ints(one=1),
        {"seq": 39},
    ),
    "a height that is pooled away": (
        [
            node("MaxPool", ["x"], ["p"], kernel_shape=[32, 2], strides=[32, 2]),
            node("Squeeze", ["p", "two"], ["y"]),
        ],
        IMAGE,
        ints(two=[2]),
        {"c": 3, "h": 32, "w": 224},
    ),
    "a long kernel": (
        [node("Conv", ["x", "k"], ["y"])],
        [value("x", ["batch", 1, "t"])],
        weights(k=(1, 1, 400)),
        {"t": 512},
    ),
    "a reshape into rows": (
        [node("Reshape", ["x", "rows"], ["y"])],
        [value("x", ["batch", "t"])],
        ints(rows=[0, -1, 10]),
        {"t": 130},
    ),
}


@pytest.mark.parametrize("case", FIXED_BY_WEIGHTS)
def test_default_sizes_fit_the_weights(tmp_path, case):
    nodes, inputs, constants, sizes = FIXED_BY_WEIGHTS[case]
    assert run(build(tmp_path, nodes, inputs, constants))["sizes"] == sizes


def test_an_unnamed_mask_follows_its_tokens(tmp_path):
    inputs = [value("x", [None, None]), value("mask", [None, None])]
    model = build(tmp_path, [node("Mul", ["x", "mask"], ["y"])], inputs)
    assert run({**model, "dims": {"x:1": 9}})["sizes"] == {"mask:1": 9}


def decoder(folder):
    """Returns the branch taken, the mask's length, and the first position."""

    def branch(name):
        nodes = [node("Constant", [], [name], value_floats=[float(name == "cached")])]
        return helper.make_graph(nodes, name, [], [value(name, [1])])

    nodes = [
        node(
            "If",
            ["use_cache_branch"],
            ["taken"],
            then_branch=branch("cached"),
            else_branch=branch("fresh"),
        ),
        node("Concat", ["past_key_values.0.key", "x"], ["keys"], axis=1),
        node("Mul", ["keys", "attention_mask"], ["masked"]),
        node("ReduceSum", ["attention_mask", "one"], ["total"]),
        node("Cast", ["position_ids"], ["positions"], to=TensorProto.FLOAT),
        node("ReduceMin", ["positions"], ["first"], axes=[1]),
        node("Sub", ["total", "total"], ["zero"]),
        node("Add", ["zero", "taken"], ["flag"]),
        node("Concat", ["flag", "total", "first"], ["y"], axis=1),
    ]
    inputs = [
        value("x", ["batch", "sequence_length"]),
        value("past_key_values.0.key", ["batch", "past_sequence_length"]),
        value("attention_mask", ["batch", "total_sequence_length"]),
        value("position_ids", ["batch", "sequence_length"], "int64"),
        value("use_cache_branch", [1], "bool"),
    ]
    return build(folder, nodes, inputs, ints(one=[1]))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [0, 128, 0]),
        ({"dims": {"sequence_length": 1, "past_sequence_length": 64}}, [1, 65, 64]),
        ({"dims": {"sequence_length": 1, "total_sequence_length": 10}}, [1, 10, 9]),
        ({"dims": {"sequence_length": 2}, "constants": {"use_cache_branch": True}}, [1, 130, 128]),
    ],
)
def test_a_decoders_flag_mask_and_positions_agree_with_its_cache(tmp_path, settings, expected):
    assert_array_equal(items({**decoder(tmp_path), **settings})[0], expected)


def test_run_check_and_init_assume_the_same(tmp_path):
    model = decoder(tmp_path)
    line = run(model)["warning"]
    assert "total_sequence_length=128" in line and "use_cache_branch=false" in line
    assert line in batchsweep("check", model["onnx"]).stderr
    done = batchsweep("init", model["onnx"])
    assert line in done.stderr
    entry = json.loads(done.stdout)["models"][0]
    assert_array_equal(items(entry)[0], items(model)[0])
    entry["dims"] |= {"sequence_length": 1, "past_sequence_length": 64}
    assert_array_equal(items(entry)[0], [1, 65, 64])


def test_bytes_span_their_one_hot_encoding(tmp_path):
    nodes = [
        node("Unsqueeze", ["x", "two"], ["u"]),
        node("Equal", ["u", "all"], ["hot"]),
        node("Cast", ["x"], ["y"], to=TensorProto.FLOAT),
    ]
    constants = ints(two=[2], all=range(256))
    model = build(tmp_path, nodes, [value("x", ["n", 50], "int64")], constants)
    assert_array_equal(items(model)[0], integers("x", (50,), 256))


def test_settings_and_lengths_are_sensible(tmp_path):
    inputs = [
        value("image", ["n", 1, 2, 3]),
        value("orig_sizes", ["n", 2], "int64"),
        value("text", ["n", "letters"], "int64"),
        value("text_lengths", ["n"], "int64"),
        value("key_padding_mask", ["n", 1], "bool"),
        value("scales", [3]),
        value("sr", [], "int64"),
        value("speed", [1]),
    ]
    model = {**echo(tmp_path, *inputs), "dims": {"letters": 7}}
    assert_array_equal(items(model)[0][[6, 7, -2, -1]], [2, 3, 7, 0])
    assert (
        "scales=[0.667, 1, 0.8], sr=16000, speed=1. Set them with `constants`."
        in run(model)["warning"]
    )


def test_an_encoder_gets_its_own_categories(tmp_path):
    encode = node("OneHotEncoder", ["x"], ["y"], domain="ai.onnx.ml", cats_int64s=[30, 70], zeros=0)
    entry = build(tmp_path, [encode], [value("x", ["n", 1], "int64")])
    model = onnx.load(entry["onnx"])
    model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 1))
    onnx.save(model, entry["onnx"])
    assert_array_equal(items(entry), [[1, 0], [0, 1]])


@pytest.mark.parametrize("only", [value("label", ["n"], "int64"), value("mask", ["n", 8])])
def test_items_differ_wherever_they_can(tmp_path, only):
    first, last = items(echo(tmp_path, only))
    assert not np.array_equal(first, last)


def test_constants_fill_each_item_and_need_no_samples(tmp_path):
    inputs = [value("x", ["n", 1]), value("a", ["n", 2]), value("b", ["n", "k"], "int32")]
    np.save(tmp_path / "x.npy", np.array([[5], [6]], "f4"))
    settings = {"constants": {"a": 0.5, "b": [1, 2, 3]}, "inputs": str(tmp_path / "x.npy")}
    assert_array_equal(items(echo(tmp_path, *inputs) | settings)[1], [6, 0.5, 0.5, 1, 2, 3])


@pytest.mark.parametrize(
    ("constants", "words"),
    [
        ({"z": 1}, 'no input "z"; the inputs are "x"'),
        ({"x": [1, 2]}, "has 2 values, but the input takes 3 for each item"),
        ({"x": 0.5}, "whole numbers, not 0.5"),
        ({"x": 300}, "uint8, which cannot hold 300"),
    ],
)
def test_a_bad_constant_is_explained(tmp_path, constants, words):
    model = {**echo(tmp_path, value("x", ["n", 3], "uint8")), "constants": constants}
    with onnx_probe() as probe:
        assert words in probe.load("onnx-cpu", model, error="failed")["message"]


def test_a_shared_name_passes_by_a_model_that_lacks_it(tmp_path):
    paths = []
    for name, shape in {"image": ["batch", 8], "text": ["batch", "length"]}.items():
        (tmp_path / name).mkdir()
        paths.append(echo(tmp_path / name, value(name, shape))["onnx"])
    spec = {"models": [{"onnx": path} for path in paths], "constants": {"text": 1}}
    (tmp_path / "s.json").write_text(json.dumps(spec | {"dims": {"length": [4, 8]}}))
    for arguments in ([*paths, "--dim", "length=4,8"], [tmp_path / "s.json"]):
        done = batchsweep("check", *arguments, "--backends", "onnx-cpu", "--format", "json")
        variants = [row["variant"] for row in json.loads(done.stdout)["plan"]]
        assert variants == ["", "length=4", "length=8"] and not done.stderr
    error = batchsweep("check", *paths, "--dim", "lenght=4", status=2).stderr
    assert 'no model has a dynamic axis "lenght"; did you mean "length"?' in error


def test_the_sweep_times_the_inferred_axis_and_measures_again_for_another(tmp_path):
    entry = echo(tmp_path, value("x", ["rows", "batch"]))
    flags = ["-o", tmp_path / "r.h5", "--backends", "onnx-cpu", "--batch-sizes", "1,4"]
    flags += ["--measure", "num_steps,num_steps=2,warmup_samples=1"]
    for settings, assumed in (({}, "Using rows=128"), ({"batch_dim": 0}, "Using batch=128")):
        (tmp_path / "s.json").write_text(json.dumps({"models": [entry | settings]}))
        assert assumed in batchsweep("run", tmp_path / "s.json", *flags).stderr
