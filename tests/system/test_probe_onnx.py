"""probe-onnx on the real ONNX Runtime's CPU provider."""

import numpy as np
import pytest
from harness import need
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto, helper, numpy_helper
from onnx_models import PROBE, echo, hungry, linear, linear_output, node, onnx_probe, save, value
from probe_client import describe, integers, item_order, reals, subsampled


def outputs(model, batch=3):
    with onnx_probe() as probe:
        loaded = probe.load("onnx-cpu", model)
        return (*probe.outputs(batch), loaded)


def refusal(model, error="failed", **arguments):
    with onnx_probe(**arguments) as probe:
        return probe.load("onnx-cpu", model, error=error)["message"]


def test_the_first_and_last_items_are_the_same_at_every_batch(tmp_path):
    with onnx_probe() as probe:
        loaded = probe.load("onnx-cpu", linear(tmp_path))
        assert loaded["dtype"] == "fp32" and "warning" not in loaded and "fixed_batch" not in loaded
        for batch in (1, 200, 2):
            first, last = probe.outputs(batch)
            assert_allclose(first, linear_output(0), atol=1e-6)
            assert_allclose(last, linear_output(min(batch - 1, 1)), atol=1e-6)


@pytest.mark.parametrize("axis", [0, 1])
def test_the_items_between_follow_the_documented_order(tmp_path, axis):
    """Every item's output is the sum over the batch."""
    shape = [["n", 3], [3, "n"]][axis]
    nodes = [node("ReduceSum", ["x", "axis"], ["sum"]), node("Sub", ["sum", "x"], ["y"])]
    weights = {"axis": np.array([axis])}
    model = save(tmp_path, nodes, [value("x", shape)], [value("y", shape)], weights)
    first, _, _ = outputs({**model, "batch_dim": axis}, 150)
    assert_array_equal(first, sum(reals("x", (3,), item) for item in item_order(150)[1:]))


def test_every_type_of_input_is_generated(tmp_path):
    ranges = {"int8": 128, "uint8": 256, "bool": 2, "int16": 2, "uint32": 2, "int64": 2}
    floats = ["float16", "float32", "float64"]
    model = echo(tmp_path, *(value(name, ["n", 9], name) for name in [*floats, *ranges]))
    expected = [reals(name, (9,), 1) for name in floats]
    expected += [integers(name, (9,), below, 1) for name, below in ranges.items()]
    assert_array_equal(outputs(model)[1], subsampled(*expected))


def test_long_outputs_are_subsampled_across_outputs(tmp_path):
    model = echo(tmp_path, value("a", ["n", 700]), value("b", [30, "n", 10]))
    _, last, _ = outputs({**model, "batch_dim": {"b": 1}})
    assert_array_equal(last, subsampled(reals("a", (700,), 1), reals("b", (300,), 1)))


def test_tokens_are_in_range_and_masks_are_ones(tmp_path):
    table = numpy_helper.from_array(np.arange(7, dtype=np.float32))
    nodes = [
        node("Constant", [], ["table"], value=table),
        node("Cast", ["ids"], ["wide"], to=TensorProto.INT64),
        node("Reshape", ["wide", "same"], ["shaped"]),
        node("Gather", ["large", "shaped"], ["unused"]),
        node("Gather", ["table", "shaped"], ["tokens"]),
        node("Identity", ["attention_mask"], ["mask"]),
        node("Identity", ["position_ids"], ["positions"]),
        node("Identity", ["lengths"], ["length"]),
    ]
    shape = ["batch", "seq"]
    inputs = [value("ids", shape, "int32"), value("lengths", ["batch"], "int32")]
    inputs += [value(name, shape, "int64") for name in ("attention_mask", "position_ids")]
    results = [value("tokens", shape), value("mask", shape, "int64")]
    results += [value("positions", shape, "int64"), value("length", ["batch"], "int32")]
    weights = {"same": np.array([0, -1]), "large": np.zeros(99, np.float32)}
    model = save(tmp_path, nodes, inputs, results, weights)
    first, _, loaded = outputs({**model, "dims": {"seq": 40}})
    assert_array_equal(first, subsampled(integers("ids", (40,), 7), np.ones(40), range(40), 40))
    assert "warning" not in loaded


@pytest.mark.parametrize(
    ("shapes", "dims", "chosen"),
    [
        ([["n", "tokens"]], {}, {"tokens": 128}),
        ([["n", None, "h", "w"]], {"w": 2}, {"x0:1": 3, "h": 224}),
        (
            [
                ["n", "total_sequence_length"],
                ["n", "sequence_length"],
                ["n", "past_sequence_length"],
            ],
            {"sequence_length": 5},
            {"past_sequence_length": 0, "total_sequence_length": 5},
        ),
    ],
)
def test_unsized_axes_get_a_default_that_is_reported(tmp_path, shapes, dims, chosen):
    model = echo(tmp_path, *(value(f"x{i}", shape) for i, shape in enumerate(shapes)))
    with onnx_probe() as probe:
        assert "--dim" in probe.load("onnx-cpu", {**model, "dims": dims})["warning"]
        assert probe.ask("prepare", batch=2)["notes"]["default_dims"] == chosen
        probe.ask("run", count=1)


def test_inputs_and_outputs_without_a_batch_axis(tmp_path):
    inputs = [value("x", ["n", 2]), value("bias", [3]), value("gain", []), value("t", ["rows"])]
    model = {**echo(tmp_path, *inputs), "batch_dim": {"t": None}, "dims": {"rows": 3}}
    first, _, loaded = outputs(model, batch=3)
    assert_array_equal(first, reals("x", (2,)))
    assert '"bias" does not grow' in loaded["warning"]


def test_a_fixed_batch_says_how_to_export_a_dynamic_one(tmp_path):
    with onnx_probe() as probe:
        loaded = probe.load("onnx-cpu", linear(tmp_path, batch=4))
        assert loaded["fixed_batch"] == 4 and "dynamic_axes" in loaded["warning"]
        assert_allclose(probe.outputs(4)[1], linear_output(1), atol=1e-6)
        assert "fixed at 4" in probe.ask("prepare", "failed", batch=2)["message"]


def test_external_weights_are_found_beside_the_model(tmp_path):
    model = linear(tmp_path, save_as_external_data=True, location="w.bin", size_threshold=0)
    assert_allclose(outputs(model)[0], linear_output(0), atol=1e-6)
    (tmp_path / "w.bin").unlink()
    assert "w.bin" in refusal(model)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"dims": {"sequence": 4}}, ['"sequence"', '"seq"']),
        ({"dims": {"batch": 4}}, ["is the batch axis"]),
        ({"batch_dim": 2}, ["no input has an axis 2"]),
        ({"batch_dim": {"x": 2}}, ['"x" has 2 axes']),
        ({"batch_dim": {"y": 0}}, ['"y"', '"x"']),
        ({"options": {"graph_optimization_level": 3}}, ['"extended"']),
        ({"options": {"intra_op_num_threads": 0}}, ["from 1"]),
        ({"options": {"custom_ops_library": "absent.so"}}, ["absent.so"]),
        ({"onnx": "absent.onnx"}, ["absent.onnx", "No such file"]),
        ({"onnx": __file__}, ["not an ONNX model"]),
    ],
)
def test_a_bad_entry_is_explained(tmp_path, settings, words):
    message = refusal({**echo(tmp_path, value("x", ["batch", "seq"])), **settings})
    assert all(word in message for word in words), message


def test_a_dtype_is_the_models_own_or_unsupported(tmp_path):
    half = echo(tmp_path, value("x", ["n", 2], "float16"))
    assert outputs(half)[2]["dtype"] == outputs({**half, "dtype": "fp16"})[2]["dtype"] == "fp16"
    assert "convert" in refusal({**half, "dtype": "fp32"}, "unsupported")
    assert "tf32" in refusal({**linear(tmp_path), "dtype": "tf32"}, "unsupported")


def test_a_quantised_model_is_int8_despite_its_embeddings(tmp_path):
    nodes = [
        node("Gather", ["table", "ids"], ["x"]),
        node("DequantizeLinear", ["packed", "scale"], ["w"]),
        node("MatMul", ["x", "w"], ["y"]),
    ]
    weights = {"table": np.ones((20, 4), "f4"), "packed": np.ones((4, 4), "i1")}
    weights["scale"] = np.array(1, "f4")
    model = save(tmp_path, nodes, [value("ids", ["n"], "int64")], [value("y", ["n", 4])], weights)
    assert outputs(model)[2]["dtype"] == "int8"


def test_sequences_are_unsupported_inputs_and_skipped_outputs(tmp_path):
    images = helper.make_tensor_sequence_value_info("images", TensorProto.FLOAT, ["n"])
    assert '"images"' in refusal(echo(tmp_path, images), "unsupported")
    nodes = [node("SequenceConstruct", ["x"], ["list"]), node("Neg", ["x"], ["y"])]
    results = [helper.make_tensor_sequence_value_info("list", TensorProto.FLOAT, None)]
    model = save(tmp_path, nodes, [value("x", ["n", 2])], [*results, value("y", None)])
    assert_array_equal(outputs(model)[0], -reals("x", (2,)))


def test_values_that_are_not_finite_are_null(tmp_path):
    nodes = [node("Sub", ["x", "x"], ["zero"]), node("Div", ["x", "zero"], ["y"])]
    model = save(tmp_path, nodes, [value("x", ["n", 2])], [value("y", ["n", 2])])
    assert np.isnan(outputs(model)[0]).all()


def test_options_reach_the_session(tmp_path):
    options = {
        "graph_optimization_level": "basic",
        "execution_mode": "parallel",
        "inter_op_num_threads": 2,
        "enable_cpu_mem_arena": False,
        "enable_mem_patern": False,
        "transfers": True,
    }
    warning = outputs({**linear(tmp_path), "options": options})[2]["warning"]
    assert warning.count("ignore") == 1 and 'did you mean "enable_mem_pattern"' in warning
    session = {"session": {"session.load_model_format": "ORT"}}
    assert "ORT" in refusal({**linear(tmp_path), "options": session})


def test_running_out_of_memory_is_oom(tmp_path):
    with onnx_probe() as probe:
        probe.load("onnx-cpu", hungry(tmp_path), {"memory_limit_bytes": 200 * 2**20})
        probe.outputs(8)
        probe.ask("prepare", batch=400)
        probe.ask("run", "oom", count=1)
        probe.ask("prepare", "oom", batch=2**52)
        probe.outputs(1)


def test_a_missing_library_or_provider_is_named(tmp_path):
    need(PROBE.exists(), "ONNX Runtime was not found when batchsweep was built")
    absent = {"BATCHSWEEP_ONNXRUNTIME": tmp_path / "absent.so"}
    assert "absent.so" in describe(PROBE, env=absent)["onnx-cpu"]["reason"]
    assert "absent.so" in refusal(linear(tmp_path), env=absent)
    backends = describe(PROBE)
    assert backends["onnx-cpu"]["versions"]["onnxruntime"].startswith("1.")
    with onnx_probe() as probe:
        message = probe.load("onnx-cuda", linear(tmp_path), error="failed")["message"]
        assert backends["onnx-cuda"]["available"] or "CUDAExecutionProvider" in message


@pytest.mark.parametrize("options", [{}, {"enable_cpu_mem_arena": False}])
def test_a_points_memory_is_what_a_fresh_probe_needs(tmp_path, options):
    def peaks(*batches):
        with onnx_probe() as probe:
            probe.load("onnx-cpu", {**hungry(tmp_path), "options": options})
            for batch in batches:
                probe.ask("prepare", batch=batch)
                yield batch, probe.ask("run", count=2)["memory_bytes"] / 2**20

    fresh = {batch: dict(peaks(batch))[batch] for batch in (2, 24, 40, 96)}
    assert fresh[96] > fresh[2] + 90
    for batch, mib in peaks(24, 40, 96, 2, 40, 24):
        assert mib == pytest.approx(fresh[batch], abs=6)
