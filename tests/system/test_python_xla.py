"""The Python probe on the real JAX and TensorFlow."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from python_models.tiny import SAMPLE, expected
from python_probe import inferred, python_probe, tiny


@pytest.mark.parametrize(
    "backend, dtype, atol",
    [
        ("jax", None, 1e-6),
        ("jax", "bf16", 0.03),
        ("jax", "fp64", 1e-6),
        ("tensorflow", "fp16", 0.005),
    ],
)
def test_outputs_in_each_precision_and_jaxs_cache(backend, dtype, atol, tmp_path):
    items = SAMPLE[::-1].astype("float64")
    np.save(tmp_path / "items.npy", items)
    model = tiny(f"{backend}_dense", inputs=tmp_path / "items.npy")
    with python_probe(backend) as probe:
        entry = {**model, "dtype": dtype} if dtype else model
        assert probe.load(backend, entry, cache_dir=tmp_path)["dtype"] == (dtype or "fp32")
        if backend == "jax":
            cached = set(tmp_path.glob("python/*/jax/*"))
            assert probe.ask("prepare", batch=2)["compile_ms"] > 0
            assert set(tmp_path.glob("python/*/jax/*")) > cached
        for batch in (2, 9):
            outputs = np.array(probe.outputs(batch))
            assert_allclose(outputs, expected(items[:2]), atol=atol)
        order = [4, 0, 0, 3, 0, 2, 0, 0, 1]
        (checked,) = inferred(probe.ask, order)
        assert_allclose(checked.reshape(9, 3), expected(items[order]), atol=atol)
        narrower = {None: "float16", "fp64": "float32"}.get(dtype)
        if narrower:
            assert (outputs.astype(narrower) != outputs).any()
        else:
            assert (outputs.astype("float16") == outputs).all()


def test_keras_has_the_same_weights_on_both_backends(tmp_path):
    with python_probe("tensorflow") as probe:
        assert probe.load("tensorflow", tiny("keras_random"))["dtype"] == "fp32"
        graph = probe.outputs(3)
    assert not np.allclose(*graph, atol=0.03)
    cache = tmp_path / "a cache"
    with python_probe("tensorflow") as probe:
        probe.load("tensorflow-xla", tiny("keras_random", dtype="bf16"), cache_dir=cache)
        assert probe.ask("prepare", batch=2)["compile_ms"] > 0
        assert_allclose(probe.outputs(4), graph, atol=0.03)
    assert list(cache.glob("python/*/tensorflow/*"))


def test_keras_takes_named_inputs_as_one_dict():
    with python_probe("tensorflow") as probe:
        assert probe.load("tensorflow", tiny("keras_named"))["check_items"] == 5
        probe.ask("prepare", batch=3)
        (rows,) = inferred(probe.ask, [1, 0, 4])
        assert_allclose(rows[:2], [[*SAMPLE[1], 0, 0, 1], [*SAMPLE[0], 0, 1, 0]])


def test_a_traced_model_with_a_list_of_items():
    with python_probe("jax") as probe:
        reply = probe.load("jax", tiny("jax_images"))
        assert 'the list "images"' in reply["warning"] and reply["dtype"] == "fp32"
        probe.ask("prepare", batch=3)
        brightness, rows = inferred(probe.ask, [1, 1, 0])
        assert_allclose([brightness, rows], [[0.25, 0.25, 0.5], [9, 9, 8]], atol=1e-6)


@pytest.mark.parametrize(
    "backend, function, entry",
    [
        ("jax", "jax_noisy", {"options": {"key": "PRNGKey", "items": 2}}),
        ("jax", "jax_noisy", {"options": {"key": "PRNGKey", "items": 5}, "batch_dim": 0}),
        ("jax", "jax_noisy", {"options": {"key": "key", "items": 2}}),
        ("tensorflow", "tensorflow_noisy", {}),
    ],
)
def test_a_random_key_is_not_batched_and_its_noise_is_not_checked(backend, function, entry):
    with python_probe(backend) as probe:
        assert "fixed_batch" not in probe.load(backend, tiny(function, **entry))
        assert_allclose(probe.outputs(7), SAMPLE[:2], atol=0.1)
        reply = probe.ask("infer", "unsupported", positions=[], items=[], rest=0)
        assert reply["message"] == "the model draws random numbers from a fixed key"


def test_a_traced_model_with_only_texts_is_refused():
    with python_probe("jax") as probe:
        assert "as a constant" in probe.load("jax", tiny("jax_texts"), error="failed")["message"]


def test_a_jax_model_that_cannot_be_cast_is_refused():
    with python_probe("jax") as probe:
        reply = probe.load("jax", tiny("jax_scan", dtype="bf16"), error="unsupported")
        assert '"dtype" parameter' in reply["message"]


@pytest.mark.parametrize("backend", ["torch-compile", "tensorflow"])
def test_another_frameworks_model_is_refused_without_importing_ours(backend):
    with python_probe("jax", "torch", "tensorflow", env={"PYTHONPROFILEIMPORTTIME": "1"}) as probe:
        assert (
            "one for jax" in probe.load(backend, tiny("jax_dense"), error="unsupported")["message"]
        )
        assert "torch._" not in probe.log() and "tensorflow.python" not in probe.log()
