"""Where the Python probe finds the batch in a sample, on the real PyTorch in this process."""

import collections
import sys
import types

import numpy as np
import pytest
from harness import LIBEXEC
from numpy.testing import assert_allclose
from python_probe import inferred, need_frameworks

need_frameworks("torch")
sys.path.append(str(LIBEXEC / "python"))

import torch  # noqa: E402
from batchsweep_probe import errors, loading, protocol  # noqa: E402
from batchsweep_probe.backends import BACKENDS  # noqa: E402
from batchsweep_probe.request import Load  # noqa: E402
from torch import nn, rand  # noqa: E402
from torch.nn.utils import rnn  # noqa: E402

torch.manual_seed(0)


class Loaded:
    def __init__(self, model, sample, **entry):
        sys.modules["case"] = types.SimpleNamespace(build=lambda: (model, sample))
        entry = {"python": "case:build", **entry}
        self.server = protocol.Server()
        load = Load(BACKENDS["torch-eager"], entry, {}, None, None, 1, 0, "")
        self.server.session, self.reply = loading.start_python(load, gpu=None)
        self.warning = self.reply.get("warning", "")

    def ask(self, op, **fields):
        return self.server.dispatch({"op": op, **fields})

    def infer(self, items):
        self.ask("prepare", batch=len(items))
        self.ask("run", count=2)
        return inferred(self.ask, items)

    def check(self, axis=0):
        """Each of five items gives the same first output in a batch as alone, and its own."""
        order = [4, 0, 2, 1, 3, 0, 4]
        rows = np.moveaxis(self.infer(order)[0], axis, 0)
        assert len(rows) == 7 and len(np.unique(rows.round(4), axis=0)) == 5
        for row, item in zip(rows, order):
            assert_allclose(row, self.infer([item])[0].take(0, axis), atol=1e-5)


CONV = nn.Conv2d(3, 4, 3, padding=1)
CLASSIFIER = nn.Sequential(CONV, nn.BatchNorm2d(4), nn.AdaptiveAvgPool2d(1))
GRU = nn.GRU(4, 8, num_layers=2, batch_first=True)
ENCODER = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)
causal = nn.Transformer.generate_square_subsequent_mask


def detect(images, targets=None):
    return [{"scores": CONV(image[None]).mean((0, 2, 3))} for image in images]


def by_length(x, lengths):
    return GRU(rnn.pack_padded_sequence(x, lengths, batch_first=True))[1][0]


def encode(texts):
    return torch.tensor([[len(text), sum(text.encode())] for text in texts])


# The model, its sample, what the probe says, and the output's batch axis.
LAYOUTS = {
    "images": (detect, [rand(3, 16, 16), rand(3, 20, 16)], 'the list "images"', 0),
    "one image in a list": (detect, [rand(3, 4, 4)], 'the list "images"', 0),
    "images to images": (lambda xs: [2 * x for x in xs], [rand(3, 8, 8)] * 2, 'list "xs"', 0),
    "images and targets": (
        detect,
        ([rand(3, 8, 8)], [{"boxes": rand(5, 4)}]),
        '"images", "targets"',
        0,
    ),
    "dicts": (
        lambda items: detect([item["image"] for item in items]),
        [{"image": rand(3, 8, 8), "height": 8}, {"image": rand(3, 9, 8), "height": 9}],
        'the list "items"',
        0,
    ),
    "sounds": (lambda xs: [x.mean() for x in xs], [rand(90), rand(70)], 'the list "xs"', 0),
    "equal sounds": (torch.stack, [rand(9), rand(9)], 'the list "0"', 0),
    "texts": (encode, ["a query", "another"], 'the list "texts"', 0),
    "pairs of texts": (lambda ps: encode(map("".join, ps)), [("a b", "c d")], 'the list "ps"', 0),
    "messages": (
        lambda messages: encode([{"user": each["text"]}[each["role"]] for each in messages]),
        [{"role": "user", "text": "a query"}],
        'the list "messages"',
        0,
    ),
    "a word": (encode, ["query"], 'the list "texts"', 0),
    "an array of texts": (encode, np.array(["a query", "another"]), 'the list "texts"', 0),
    "a tensor and texts": (
        lambda x, texts: x + encode(texts),
        {"x": rand(2, 2), "texts": ("a query", "another")},
        'axis 0 of "x" and the list "texts"',
        0,
    ),
    "a tensor and labels": (lambda x, _: x, (rand(2, 2), list("abc")), 'no batch axis in "_"', 0),
    "a tensor and numbers": (
        lambda x, scales: [row * scale for row, scale in zip(x, scales)],
        (rand(2, 4), [2.0, 3.0]),
        'and the list "scales"',
        0,
    ),
    "a recurrent state": (GRU, (rand(3, 5, 4), rand(2, 3, 8)), 'axis 1 of "hx"', 0),
    "as many layers as items": (GRU, (rand(2, 5, 4), rand(2, 2, 8)), 'axis 1 of "hx"', 0),
    "time first": (nn.LSTM(4, 8), rand(5, 2, 4), 'axis 1 of "input"', 1),
    "as many steps as items": (nn.GRU(4, 8), rand(2, 2, 4), 'axis 1 of "input"', 1),
    "time first, with a state": (
        nn.LSTM(4, 8),
        (rand(5, 1, 4), (rand(1, 1, 8), rand(1, 1, 8))),
        'axis 1 of "input", "hx.0", "hx.1"',
        1,
    ),
    "time first, with a mask": (
        nn.TransformerEncoderLayer(4, 2, 8),
        {"src": rand(5, 2, 4), "src_key_padding_mask": torch.zeros(2, 5, dtype=bool)},
        'axis 0 of "src_key_padding_mask" and axis 1 of "src"',
        1,
    ),
    "a shared mask": (ENCODER, (rand(2, 5, 4), causal(5)), 'no batch axis in "src_mask"', 0),
    "as many tokens as items": (
        ENCODER,
        (rand(3, 3, 4), causal(3)),
        'no batch axis in "src_mask"',
        0,
    ),
    "a table first": (lambda t, x: x @ t.T, (rand(9, 4), rand(2, 4)), 'no batch axis in "t"', 0),
    "one image": (CLASSIFIER, rand(3, 16, 16), "one item", 0),
    "one image, which a layer takes": (CONV, rand(3, 16, 16), "one item", 0),
    "perhaps one image": (torch.relu, rand(3, 8, 8), "could be one image", 0),
    "one vector": (nn.Linear(4, 3), rand(4), "one item", 0),
    "one sequence": (nn.GRU(4, 8), rand(5, 4), "a new axis 1 as the batch", 1),
    "sorted lengths": (by_length, (rand(3, 6, 4), torch.tensor([6, 4, 2])), "falling order", 0),
    "two sorted lengths": (by_length, (rand(2, 6, 4), [6, 4]), "falling order", 0),
}


@pytest.mark.parametrize("model, sample, said, axis", LAYOUTS.values(), ids=LAYOUTS)
def test_the_batch_is_found_and_named(model, sample, said, axis):
    loaded = Loaded(model, sample)
    assert said in loaded.warning and "fixed_batch" not in loaded.reply
    loaded.check(axis)


@pytest.mark.parametrize(
    "model, sample",
    [
        (CLASSIFIER, torch.ones(3, 3, 8, 8)),
        (GRU, rand(3, 8, 4)),
        (lambda xs: xs[0] + xs[1], [rand(3, 4), rand(3, 4)]),
        (lambda maps: [CONV(each) for each in maps], [rand(2, 3, 8, 8), rand(2, 3, 4, 4)]),
        (lambda x, size: x.view(-1, *size), (rand(2, 4), (2, 2))),
        (lambda batch: batch["a"] * batch["b"], {"a": rand(2, 4), "b": rand(2, 1)}),
        (lambda x, n: x * n[:, None], (rand(3, 4), torch.tensor([6, 4, 2]))),
    ],
)
def test_a_plain_batch_needs_no_remark(model, sample):
    loaded = Loaded(model, sample)
    assert not loaded.warning
    loaded.check()


def test_a_plain_batch_costs_two_calls():
    sizes = []
    Loaded(lambda x, labels: sizes.append(len(x)) or x.sum(), (rand(4, 5), rand(4)))
    assert sizes == [2, 3]


def test_batch_dim_overrules_the_layers():
    loaded = Loaded(nn.LSTM(4, 8), rand(5, 2, 4), batch_dim=0)
    assert not loaded.warning and loaded.infer([0] * 7)[0].shape == (7, 2, 8)
    loaded = Loaded(
        lambda x, texts: x * len(texts), (torch.ones(2), ["a", "b"]), batch_dim={"1": None}
    )
    assert loaded.infer([0] * 3)[0].tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    "model, sample, message",
    [
        (lambda a, b: (a @ b.T, b @ a.T), (rand(2, 4), rand(3, 4)), "the batch is ambiguous"),
        (lambda a, b: a.view(2, 4) + b.view(2, 4), (rand(2, 4), rand(8)), "different numbers"),
        (nn.GRU(4, 8), (rnn.pack_sequence([rand(6, 4)]),), "padded tensor and the lengths"),
        (encode, "one text", "in a list"),
    ],
)
def test_a_sample_that_cannot_be_batched(model, sample, message):
    with pytest.raises(errors.Failed, match=message):
        Loaded(model, sample)


@pytest.mark.parametrize(
    "model, sample, size, said",
    [
        (lambda x: x.view(4, 6), rand(4, 2, 3), 4, "is invalid for input"),
        (lambda x: x.view(1, 6), rand(1, 2, 3), 1, "size 1 built in"),
        (lambda x: x + torch.ones(2, 1, 3), rand(2, 5, 3), 2, "size 2 built in"),
        (lambda image: CLASSIFIER(image[None]), rand(3, 16, 16), 1, "one item"),
        (lambda x: CLASSIFIER(x.permute(2, 0, 1)[None]), rand(16, 16, 3), 1, "one item"),
    ],
)
def test_a_built_in_batch_size(model, sample, size, said):
    loaded = Loaded(model, sample)
    assert loaded.reply["fixed_batch"] == size and said in loaded.warning
    assert_allclose(loaded.infer(list(range(size)))[0], model(sample), atol=1e-6)


@pytest.mark.parametrize(
    "model", [nn.BatchNorm1d(4, track_running_stats=False), lambda x: x.view(len(x) // 4, 16)]
)
def test_a_model_that_fails_at_small_sizes_stays_usable(model):
    loaded = Loaded(model, rand(4, 4))
    assert "fixed_batch" not in loaded.reply
    loaded.ask("prepare", batch=1)
    with pytest.raises((ValueError, RuntimeError)):
        loaded.ask("infer", positions=[], items=[], rest=0)
    assert loaded.infer([0, 1, 2, 3] * 2)[0].size == 32


def test_a_file_fills_tensors_but_not_lists(tmp_path):
    file = str(tmp_path / "x.npy")
    np.save(file, np.zeros((3, 2)) + [[0], [10], [20]])
    loaded = Loaded(lambda x, texts: x + encode(texts), (rand(2, 2), ["a", "bb"]), inputs=file)
    assert loaded.infer([2, 1, 0])[0][:, 0].tolist() == [21, 12, 1]
    with pytest.raises(errors.Failed, match='cannot fill the list "texts"'):
        Loaded(encode, ["a", "b"], inputs=file)


class Cache:
    """Laid out as transformers' DynamicCache is."""

    def __init__(self, length):
        self.layers = [types.SimpleNamespace(keys=rand(2, length))] if length else []
        self.steps = collections.deque()
        self.itself = self


@pytest.mark.parametrize("length", [0, 16])
def test_a_cache_is_batched_and_restored(length):
    def decode(x, cache):
        assert cache.itself is cache and not cache.steps
        cache.steps.append(x)
        if not cache.layers:
            cache.layers.append(types.SimpleNamespace(keys=x[:, :0]))
        cache.layers[0].keys = torch.cat([cache.layers[0].keys.mul_(2), x], 1)
        return cache.layers[0].keys

    loaded = Loaded(decode, {"x": rand(2, 1), "cache": Cache(length)})
    loaded.check()
    assert loaded.infer([0] * 8)[0].shape == (8, length + 1)


def scaled(x, scales, shift, negate=False):
    return (x * scales + shift) * (-1 if negate else 1)


def test_constants_fix_inputs_by_name(tmp_path):
    np.save(tmp_path / "x.npy", [[1.0, 1], [2, 2], [3, 3]])
    loaded = Loaded(
        scaled,
        (rand(2, 2), rand(2), rand(2, 2), False),
        constants={"scales": [10, 20], "2": 0.5, "negate": True},
        inputs=str(tmp_path / "x.npy"),
    )
    assert loaded.infer([2, 0, 1])[0].tolist() == [[-30.5, -60.5], [-10.5, -20.5], [-20.5, -40.5]]


@pytest.mark.parametrize(
    "constants, message",
    [
        ({"scale": 1}, 'names "scale", but the inputs are "x", "scales", "shift"'),
        ({"x": [1, 2, 3]}, r"float32 values in the shape \[2, 2\]"),
        ({"shift": 0.5}, "int8 values"),
        ({"shift": 300}, "int8 values"),
    ],
)
def test_constants_that_do_not_fit(constants, message):
    with pytest.raises(errors.Failed, match=message):
        Loaded(scaled, (rand(2, 2), 1, torch.ones(2, 1, dtype=torch.int8)), constants=constants)


@pytest.mark.parametrize("sample", [(torch.ones(2, 1),), {"x": torch.ones(2, 1)}])
def test_constants_set_parameters_that_the_sample_leaves_out(sample, tmp_path):
    def model(x, scale=1, shift=0, *, steps=()):
        return x * scale + shift + steps.pop()

    np.save(tmp_path / "x.npy", [[1.0], [2]])
    entry = {"constants": {"shift": 10, "steps": [100]}, "inputs": str(tmp_path / "x.npy")}
    assert Loaded(model, sample, **entry).infer([1, 0])[0].tolist() == [[112], [111]]
    with pytest.raises(errors.Failed, match='"step", but the inputs are "x", "scale", "shift", "s'):
        Loaded(model, sample, constants={"step": 1})


def test_the_names_in_the_warning_work_in_the_spec(tmp_path):
    model, sample = nn.LSTM(4, 8), rand(5, 2, 4)
    said = 'Using axis 1 of "input" as the batch. Set it with `batch_dim`.'
    assert Loaded(model, sample).warning == said
    np.savez(tmp_path / "x.npz", steps=rand(5, 6, 4), labels=rand(6))
    file = {"file": str(tmp_path / "x.npz"), "names": {"steps": "input"}}
    loaded = Loaded(model, sample, batch_dim={"input": 1}, inputs=file)
    assert not loaded.warning
    loaded.check(1)


def test_an_argument_that_gives_the_batch_size_follows_it():
    def model(x, bsz, heads):
        return x.view(bsz, heads, -1).sum(1)

    for sample in (rand(2, 6), 2, 2), {"x": rand(1, 6), "bsz": np.int64(1), "heads": 2}:
        loaded = Loaded(model, sample)
        assert 'as the batch, with "bsz" set to the batch size' in loaded.warning
        loaded.check()
        assert loaded.infer([0] * 4)[0].shape == (4, 3)


@pytest.mark.parametrize("size, constants", [(32, {}), (2, {"batch_size": 2})])
def test_a_batch_size_argument_may_be_a_setting(size, constants):
    loaded = Loaded(
        lambda x, batch_size: x * batch_size, (torch.ones(2), size), constants=constants
    )
    assert loaded.infer([0] * 3)[0].tolist() == [size] * 3


def propagate(x, edge_index, edge_attr=1):
    return torch.zeros_like(x).index_add(0, edge_index[1], x[edge_index[0]] * edge_attr)


EDGES = torch.tensor([[0, 1, 2, 3, 4], [1, 2, 3, 4, 5]])


@pytest.mark.parametrize(
    "model, sample",
    [
        (propagate, (rand(6, 4), EDGES)),
        (propagate, (rand(6, 4), EDGES, rand(5, 1))),
        (lambda edges, x: propagate(x, edges.T).mean(0), (EDGES.T, rand(6, 4))),
        (lambda x, src, dst: propagate(x, (src, dst)), (rand(6, 4), *EDGES)),
        (lambda g: propagate(g.x, g.edges), (types.SimpleNamespace(x=rand(6, 4), edges=EDGES),)),
    ],
)
def test_a_graph_is_one_item(model, sample):
    loaded = Loaded(model, sample)
    assert loaded.reply["fixed_batch"] == 1 and "one item" in loaded.warning
    assert_allclose(loaded.infer([0])[0], model(*sample), atol=1e-6)


def test_missing_rows_are_left_to_the_check():
    loaded = Loaded(lambda x: x[:4], rand(2, 3))
    loaded.ask("prepare", batch=8)
    loaded.ask("run", count=1)
    with pytest.raises(errors.Unsupported):
        loaded.ask("output")
    assert loaded.infer([0] * 8)[0].shape == (4, 3)


def test_only_a_model_that_seeds_itself_draws_from_a_fixed_key():
    with pytest.raises(errors.Unsupported, match="random numbers from a fixed key"):
        Loaded(lambda x: torch.manual_seed(0) and x + rand(x.shape), rand(2, 3)).infer([0, 1])
    noisy = Loaded(lambda x: x + rand(x.shape), rand(2, 3))
    assert (noisy.infer([0])[0] != noisy.infer([0])[0]).all()
