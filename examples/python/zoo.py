"""Models for sweep.json. Each function returns a model and a sample, and imports only its own
framework, so that the others need not be installed."""

from typing import Any


def resnet18() -> tuple[Any, Any]:
    """Needs timm, which downloads the weights (47 MB) at the first run."""
    import timm
    import torch

    model = timm.create_model("resnet18.a1_in1k", pretrained=True)
    return model, torch.rand(2, 3, 224, 224)


def attention(dims: dict[str, int]) -> tuple[Any, Any]:
    """One head of self-attention in JAX. The spec's `dims` choose the sequence's length."""
    import jax

    width = 128
    weights_key, sample_key = jax.random.split(jax.random.key(0))
    weights = jax.random.normal(weights_key, (3, width, width)) / width**0.5

    def model(x: Any) -> Any:
        query, key, value = (x @ matrix for matrix in weights)
        return jax.nn.softmax(query @ key.mT / width**0.5) @ value

    return model, jax.random.normal(sample_key, (2, dims["sequence_length"], width))


def digits() -> tuple[Any, Any]:
    """A small Keras network on TensorFlow, with a dataloader of images and labels."""
    import tensorflow as tf

    layers = tf.keras.layers
    model = tf.keras.Sequential(
        [
            layers.Conv2D(16, 3, activation="relu"),
            layers.MaxPool2D(),
            layers.Flatten(),
            layers.Dense(10),
        ]
    )
    images, labels = tf.random.uniform((64, 28, 28, 1)), tf.range(64) % 10
    return model, tf.data.Dataset.from_tensor_slices((images, labels)).batch(16)


def without_labels(item: tuple[Any, Any]) -> Any:
    images, _labels = item
    return images
