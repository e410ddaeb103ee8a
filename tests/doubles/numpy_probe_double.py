"""A probe double that offers the output check, for small numpy models with one trait or fault each.

`options.model` names a function here. For a `dtype` other than fp32, `options.low` names the one
that stands for that precision. `options.items` is how many items the user is taken to have given.
"""

import json
import os
import socket

import numpy as np

ITEMS = np.random.default_rng(0).uniform(-1, 1, (64, 16))
W = np.random.default_rng(1).normal(size=(16, 24))
CHANCE = np.random.default_rng(2)


def plain(x):
    return x @ W


def changed(y, rows, value):
    y[rows] = value
    return y


def quantised(x):
    step = np.abs(x).max() / 15
    return np.round(x / step) * step @ W


def padded(x, left=False):
    rows = [plain(item)[: 4 + int(abs(item[0]) * 20)] for item in x]
    gaps = [max(map(len, rows)) - len(row) for row in rows]
    return np.stack([np.pad(r, (g, 0) if left else (0, g)) for r, g in zip(rows, gaps)])


def batch_norm(x):
    if len(x) == 1:
        raise ValueError("expected more than one value")
    return (plain(x) - plain(x).mean(0)) / (plain(x).std(0) + 1e-3)


def softmax(y, axis):
    return np.exp(y) / np.exp(y).sum(axis, keepdims=True)


def dropout(x):
    return plain(x) * (CHANCE.random((len(x), 24)) > 0.2)


def score(x):
    return x.sum(1, keepdims=True)


RIGHT = {
    "plain": plain,
    "score": score,
    "rounding": lambda x: plain(x) * (1 + 1e-6 * len(x) / 64),
    "squeezed": lambda x: plain(x).squeeze(),
    "squeezed_score": lambda x: score(x).squeeze(),
    "batch_last": lambda x: plain(x).T,
    "state": lambda x: np.stack([plain(x), -plain(x)]),
    "flattened": lambda x: plain(x).reshape(-1, 4),
    "time_major": lambda x: plain(x).reshape(len(x), 6, 4).transpose(1, 0, 2).reshape(-1, 4),
    "labels": lambda x: plain(x).argmax(1),
    "quantised": lambda x: quantised(x * (1 + x[:, :1])),
    "quantised_score": lambda x: quantised(x * (1 + x[:, :1]))[:, :1],
    "pairwise": lambda x: plain(x) @ plain(x[:, ::-1]).T,
    "pairwise_softmax": lambda x: softmax(x @ x[:, ::-1].T, 1),
    "padded": padded,
    "left_padded": lambda x: padded(x, left=True),
    "pooled_over_padding": lambda x: padded(x).mean(1, keepdims=True),
    "masked": lambda x: np.where(plain(x) < -1, -np.inf, plain(x)),
    "batch_norm": batch_norm,
    "centred": lambda x: plain(x) - plain(x).mean(0),
    "softmax_over_batch": lambda x: softmax(plain(x), 0),
    "with_loss": lambda x: [plain(x), np.square(plain(x)).sum()],
    "with_positions": lambda x: [np.c_[np.arange(len(x)), plain(x)], np.arange(len(x))],
    "with_table": lambda x: [W, plain(x)],
    "constant": lambda x: np.ones((len(x), 4)),
    "many_outputs": lambda x: [plain(x) + i for i in range(40)],
}

UNCHECKED = {
    "noise": lambda x: plain(x) + CHANCE.normal(size=(len(x), 24)),
    "faint_noise": lambda x: plain(x) + 0.02 * CHANCE.normal(size=(len(x), 24)),
    "dropout": dropout,
    "coin": lambda x: (CHANCE.random(len(x)) < 0.5).astype(float),
    "random_length": lambda x: CHANCE.normal(size=(len(x), CHANCE.integers(20, 60))),
    "log": lambda x: plain(np.log(x)),
    "nothing": lambda x: plain(x) * 0,
    "loss": lambda x: np.square(plain(x)).mean(),
    "detections": lambda x: plain(x)[plain(x) > 1].reshape(-1, 1),
}

WRONG = {
    "zero_after_first": lambda x: changed(plain(x), slice(1, None), 0),
    "zero_score": lambda x: changed(score(x), slice(1, None), 0),
    "zero_in_the_middle": lambda x: changed(plain(x), len(x) // 2, 0) if len(x) > 1 else plain(x),
    "tiny_and_zero": lambda x: changed(plain(x) * 1e-9, slice(1, None), 0),
    "first_repeated": lambda x: plain(x[[0] * len(x)]),
    "mean_repeated": lambda x: plain(x) * 0 + plain(x).mean(0),
    "reversed": lambda x: plain(x)[::-1],
    "reversed_score": lambda x: score(x)[::-1],
    "reversed_far_from_zero": lambda x: (score(x) + 1000)[::-1],
    "rotated": lambda x: np.roll(plain(x), 1, 0),
    "running_sum": lambda x: plain(x).cumsum(0),
    "scaled_by_batch": lambda x: plain(x) * len(x),
    "only_first_row": lambda x: plain(x)[:1],
    "last_row_missing": lambda x: plain(x)[: max(len(x) - 1, 1)],
    "nan_in_batch": lambda x: changed(plain(x), slice(1, None), np.nan),
    "infinite_in_batch": lambda x: changed(plain(x), slice(1, None), np.inf),
    "quantised_and_zero": lambda x: changed(quantised(x * (1 + x[:, :1])), slice(1, None), 0),
    "pairwise_and_zero": lambda x: changed(RIGHT["pairwise"](x), slice(1, None), 0),
    "padded_and_repeated": lambda x: padded(x)[[0] * len(x)],
    "masked_and_zero": lambda x: changed(RIGHT["masked"](x), slice(1, None), 0),
    "centred_and_repeated": lambda x: RIGHT["centred"](x)[[0] * len(x)],
    "noise_and_zero": lambda x: changed(UNCHECKED["noise"](x), slice(1, None), 0),
    "dropout_and_zero": lambda x: changed(dropout(x), slice(1, None), 0),
    "second_output_zero": lambda x: [plain(x) * 1e6, changed(plain(x), slice(1, None), 0)],
}

WRONG_FROM_8 = {
    "tiles": lambda x: plain(x[np.arange(len(x)) % 4]),
    "leak": lambda x: (plain(x) + plain(x).mean(0)) / 2 if len(x) >= 8 else plain(x),
    "race": lambda x: UNCHECKED["noise"](x) if len(x) >= 8 else plain(x),
    "tiles_of_five": lambda x: plain(x[np.arange(len(x)) % 5]),
    "capped": lambda x: plain(x)[:4],
}

OTHERS = {
    "offset_score": lambda x: score(x) + 1000,
    "alike": lambda x: W[0] * 100 + plain(x),
    "off_by_a_fifth": lambda x: plain(x) * 1.2,
    "zero": lambda x: score(x) * 0,
    "thousand": lambda x: score(x) * 0 + 1000,
    "bias_only": lambda x: W[0] * 100 + plain(x) * 0,
    "alike_reversed": lambda x: (W[0] * 100 + plain(x))[::-1],
    "faint_signal": lambda x: W[0] * 100 + plain(x) / 100,
    "coarse_dynamic": lambda x: RIGHT["quantised"](x) + 0.55 * plain(x[:, ::-1]),
    "scaled_input": lambda x: plain(x * (1 + x[:, :1])),
    "ones": lambda x: plain(x) * 0 + 1,
    "coarse": lambda x: W[0] * 100 + plain(x[:, ::-1]) / 10,
    "neighbour_leak": lambda x: plain(x) + np.roll(plain(x), 1, 0) / 2 * (len(x) > 1),
    "dies_alone": lambda x: plain(x) if len(x) > 1 else os._exit(1),
}


class Probe:
    def load(self, request):
        self.options = options = request["model"]["options"]
        is_low = request["model"].get("dtype", "fp32") != "fp32"
        name = options["low" if is_low else "model"]
        self.model = {**RIGHT, **UNCHECKED, **WRONG, **WRONG_FROM_8, **OTHERS}[name]
        self.batch, self.outputs = 0, []
        reply = {"check_items": options.get("items", 64), "given_items": options.get("items", 0)}
        return {**reply, "dtype": request["model"].get("dtype", "fp32")}

    def prepare(self, request):
        self.batch = request["batch"]
        return {}

    def run(self, request):
        self.model(ITEMS[np.arange(self.batch) % 64])
        return {"latencies_ms": [10 + self.batch / 100] * request["count"]}

    def infer(self, request):
        if "calls" in self.options:
            with open(self.options["calls"], "a") as calls:
                print(self.batch, file=calls)
        items = np.full(self.batch, request["rest"])
        items[request["positions"]] = request["items"]
        outputs = self.model(ITEMS[items])
        self.outputs = [np.asarray(o) for o in (outputs if type(outputs) is list else [outputs])]
        return {"shapes": [output.shape for output in self.outputs]}

    def values(self, request):
        values = self.outputs[request["output"]].ravel()[request["indices"]].tolist()
        return {"values": [None if v != v else str(v) if np.isinf(v) else v for v in values]}


def main():
    probe, stream = Probe(), socket.socket(fileno=3).makefile("rw")
    for request in map(json.loads, stream):
        try:
            reply = {"ok": True, **getattr(probe, request["op"])(request)}
        except AttributeError:
            reply = {"ok": False, "error": "unsupported"}
        except ValueError as error:
            reply = {"ok": False, "error": "failed", "message": str(error)}
        print(json.dumps(reply), file=stream, flush=True)


if __name__ == "__main__":
    main()
