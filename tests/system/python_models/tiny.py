"""Tiny models for the Python probe's tests. Each imports only its own framework."""

import os
import time

import numpy as np

WEIGHTS = np.linspace(-1, 1, 12, dtype="float32").reshape(4, 3)
SAMPLE = np.linspace(-2, 3, 20, dtype="float32").reshape(5, 4)


def expected(item):
    return np.maximum(item @ WEIGHTS, 0)


def torch_dense():
    import torch

    weights = torch.tensor(WEIGHTS)
    return lambda x: torch.relu(x @ weights), torch.tensor(SAMPLE)


def jax_dense():
    import jax

    weights = jax.numpy.asarray(WEIGHTS)
    return lambda x: jax.nn.relu(x @ weights), SAMPLE


def tensorflow_dense():
    import tensorflow as tf

    weights, ones = tf.Variable(WEIGHTS), tf.ones(3)

    @tf.function
    def model(x):
        """What `expected` computes, with all that makes a graph hard to cast."""
        y = tf.reshape(x @ weights, (-1, 1, 1, 3))
        y = tf.compat.v1.nn.fused_batch_norm(
            y, ones, 0 * ones, 0 * ones, ones - 1e-3, is_training=False
        )
        if tf.reduce_max(x) < 100:
            return tf.nn.relu(y[0])
        return y[0]

    return model, tf.data.Dataset.from_tensor_slices(SAMPLE).batch(5)


def torch_random():
    """Its weights and its first sample depend on the seed, and its output on `eval`."""
    import torch
    from torch import nn
    from torch.utils.data import DataLoader, TensorDataset

    data = TensorDataset(torch.tensor(np.random.rand(32, 4)).float(), torch.arange(32))
    model = nn.Sequential(nn.Linear(4, 3), nn.Dropout(), nn.Tanh())
    return model, DataLoader(data, batch_size=3, shuffle=True)


def without_label(item):
    return item[0]


def keras_random():
    import keras

    layers = [keras.layers.Conv2D(2, 3), keras.layers.BatchNormalization(), keras.layers.Flatten()]
    model = keras.Sequential([*layers, keras.layers.Dense(3)])
    return model, np.random.rand(2, 4, 4, 1).astype("float32")


def keras_named():
    import keras

    user, item = keras.Input((4,), name="user"), keras.Input((), dtype="string", name="item")
    row = keras.layers.StringLookup(vocabulary=["a", "b"], output_mode="one_hot")(item)
    model = keras.Model({"user": user, "item": item}, keras.layers.Concatenate()([user, row]))
    return model, {"user": SAMPLE[:2], "item": np.array(["a", "b"])}


def jax_images():
    import jax.numpy as jnp

    def detect(images):
        return [{"brightness": jnp.mean(image), "rows": image.shape[1]} for image in images]

    return detect, [np.full((3, 8, 8), 0.5), np.full((3, 9, 8), 0.25)]


def jax_texts():
    import jax.numpy as jnp

    return lambda texts: jnp.array([len(text) for text in texts]), ["a query", "another"]


def torch_in_training():
    import torch

    return torch.nn.Dropout().train(), SAMPLE


def torch_structured(dtype, dims, options):
    import torch

    assert dtype == "fp64"

    def model(steps, extra, scale, table):
        assert steps.dtype == torch.float32 and extra["label"] == "text"
        steps += scale  # in place
        return {"table": table, "steps": steps, "ids": extra["ids"][0].squeeze()}

    steps = torch.arange(dims["steps"] * 3.0).reshape(-1, 3)
    extra = {"label": "text", "ids": [torch.tensor([[10], [11], [12]])]}
    sample = {"steps": steps, "extra": extra, "scale": options["scale"], "table": torch.ones(4)}
    return model, sample


def torch_wrong_from_8():
    model, sample = torch_dense()
    return lambda x: model(x) + (1 if len(x) >= 8 else 0), sample


def torch_raises_from_4():
    model, sample = torch_dense()

    def guarded(x):
        if len(x) >= 4:
            raise ValueError("too many\nitems")
        return model(x) / 0

    return guarded, sample


def torch_fragile(options):
    model, sample = torch_dense()
    ends = {"crash": os.abort, "hang": lambda: time.sleep(600), "oom": lambda: bytearray(1 << 40)}
    return lambda x: model(x) if len(x) < options["from"] else ends[options["end"]](), sample


def jax_noisy(options):
    import jax

    def model(key, x):
        return x + jax.random.uniform(key, x.shape) / 100

    return model, (getattr(jax.random, options["key"])(0), SAMPLE[: options["items"]])


def tensorflow_noisy():
    import tensorflow as tf

    @tf.function
    def model(x, seed):
        return x + tf.random.stateless_uniform(x.shape, seed) / 100

    return model, (SAMPLE[:2], tf.constant([1, 2]))


def torch_restless():
    """Each call changes what the compiled code was specialised for."""
    import torch

    calls = []

    def model(x):
        calls.append(None)
        return torch.mm(x, x.new_empty(4, len(calls)))

    return model, torch.tensor(SAMPLE)


def jax_scan():
    import jax

    return lambda x: jax.lax.scan(lambda carry, row: (carry, row), 0.0, x)[1], SAMPLE


def hunger(x):
    """How often to repeat the batch: 12 MB at batch 3, and 1.6 GB at 4. Each `oom` costs a
    framework's start, so the search is kept short."""
    return 100 ** x.shape[0]


def torch_hungry():
    import torch

    return lambda x: (x, x.flatten().repeat(hunger(x))), torch.ones(1, 1)


def jax_hungry():
    import jax.numpy as jnp

    return lambda x: (x, jnp.tile(x[:, 0], hunger(x))), jnp.ones((1, 1))


def tensorflow_hungry():
    import tensorflow as tf

    return lambda x: (x, tf.tile(x[:, 0], [hunger(x)])), tf.ones((1, 1))


def no_framework():
    return np.tanh, SAMPLE


def no_sample():
    return np.tanh


def exits():
    raise SystemExit("usage: train.py")
