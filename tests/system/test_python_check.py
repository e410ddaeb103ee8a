"""The Python probe's items and outputs for `infer` and `values`, without a framework."""

import dataclasses
import itertools
import sys
import types
import zlib

import numpy as np
import pytest
from harness import LIBEXEC, ROOT
from python_probe import inferred

sys.path += [str(LIBEXEC / "python"), str(ROOT / "tests" / "doubles")]

from batchsweep_probe import batching, protocol, sample_file, session  # noqa: E402
from batchsweep_probe.errors import Failed  # noqa: E402
from batchsweep_probe.request import Load  # noqa: E402
from batchsweep_probe.sample import Sample  # noqa: E402
from batchsweep_probe.trials import Trial  # noqa: E402
from gpu_engine import GpuEngine  # noqa: E402

RANDOM = np.random.RandomState(0)
ALL = [0, 1, 2, 3, 4]


def served(model, sample, file=None):
    """A function that sends requests to the model on the double, and the reply to `load`."""
    read = Sample(model, sample, {"batch_dim": 0})
    found = read.inputs(batching.first_layout(read))
    found = sample_file.apply(str(file), found) if file else found
    server = protocol.Server()
    engine = GpuEngine(Load(None, {}, {}, None, None, 1, 0, ""), model, found, None)
    server.session = session.Session(engine, {}, Trial(engine, found).outlines)
    return lambda op, **fields: server.dispatch(
        {"op": op, **fields}
    ), server.session.check.reply_fields()


def items_of(sample, given):
    ask, reply = served(lambda *arrays, **named: [*arrays, *named.values()], sample)
    assert (reply["check_items"], reply["given_items"]) == (5, given)
    ask("prepare", batch=5)
    return inferred(ask, ALL)


@pytest.mark.parametrize(
    "sample, given, low, high",
    [
        (np.ones((1, 8), "float32"), 1, 0, 1),
        (np.zeros((3, 2, 4)), 1, 0, 1),
        (np.full((2, 1), -3.0), 1, -3, 0),
        (RANDOM.rand(2, 3, 8, 8) + 5, 2, 5, 6),
        (np.ones((1, 16), "int64"), 1, 0, 1),
        (np.zeros((1, 8, 8, 3), "uint8"), 1, 0, 255),
        (np.arange(10, 26)[None], 1, 10, 25),
        (np.array([700]), 1, 0, 700),
    ],
)
def test_made_up_items_stay_in_range_and_differ_after_pooling(sample, given, low, high):
    (items,) = items_of(sample, given)
    assert (items[:given] == sample[:given]).all()
    assert low <= items.min() and items.max() <= high
    means = items.reshape(5, -1).mean(1)[given - 1 :]
    assert min(abs(a - b) for a, b in itertools.combinations(means, 2)) > (high - low) / 100


def test_only_a_texts_content_is_varied():
    ids = np.array([[101, 7, 3, 9, 5, 102, 0, 0]])
    others = ids > 0, np.arange(8)[None], np.array([6]), np.where(ids > 0, 0, -np.inf)
    items, *kept = items_of((ids, *others), 1)
    assert len({tuple(item) for item in items}) == 5
    assert (items[:, [0, 5, 6, 7]] == [101, 102, 0, 0]).all()
    assert set(items[:, 1:5].ravel()) == {3, 5, 7, 9}
    assert all((found == own).all() for found, own in zip(kept, others))


def test_made_up_items_do_not_depend_on_the_precision():
    sample = RANDOM.randn(1, 50)
    assert np.allclose(items_of(sample, 1), items_of(sample.astype("float16"), 1), atol=0.005)


def test_a_file_gets_no_made_up_items(tmp_path):
    np.save(tmp_path / "items.npy", [[1.0], [1.0], [2.0]])
    ask, reply = served(lambda x: x, np.zeros((1, 1)), tmp_path / "items.npy")
    assert (reply["check_items"], reply["given_items"]) == (2, 2)
    ask("prepare", batch=2)
    assert inferred(ask, [1, 0])[0].tolist() == [[2], [1]]


def test_samples_keep_the_users_items_after_infer():
    seen = []
    ask, _ = served(lambda x: seen.append(x.copy()) or x, np.ones((1, 2)))
    ask("prepare", batch=3)
    inferred(ask, [2, 3, 4])
    ask("run", count=1)
    assert [len(x) for x in seen] == [2, 3, 3, 3]
    assert (seen[-2] != 1).all() and (seen[-1] == 1).all()


@dataclasses.dataclass
class Result:
    scores: object
    loss: float


def crc(text):
    return zlib.crc32(text.encode())


@pytest.mark.parametrize(
    "model, expected",
    [
        (lambda x: {"a": Result(x, 0.5), "b": None}, [[2, 0, 1], 0.5]),
        (lambda x: [x, x + 1], [[2, 0, 1], [3, 1, 2]]),
        (lambda x: x.tolist(), [[2, 0, 1]]),
        (lambda x: tuple(x), [[2, 0, 1]]),
        (lambda x: [np.ones(int(n)) for n in x], [[[1, 1], [0, 0], [1, 0]]]),
        (lambda x: [[7] * int(n) for n in x], [[[7, 7], [0, 0], [7, 0]]]),
        (lambda x: [{"n": n, "v": np.full(1, n)} for n in x[1:]], [[0, 1], [[0], [1]]]),
        (lambda x: [[{"score": 3}] * int(n) for n in x], [[[3, 3], [0, 0], [3, 0]]]),
        (lambda x: [f"{n:.0f}" for n in x], [[crc("2"), crc("0"), crc("1")]]),
        (lambda x: types.SimpleNamespace(y=x), [[2, 0, 1]]),
        (lambda x: x * 1j, [[0, 0, 0], [2, 0, 1]]),
    ],
)
def test_outputs_of_every_form(model, expected):
    ask, _ = served(model, np.arange(5.0))
    ask("prepare", batch=3)
    assert [output.tolist() for output in inferred(ask, [2, 0, 1])] == expected


def test_an_item_without_detections_keeps_the_outputs():
    ask, _ = served(lambda x: [[{"a": 1, "b": 2}] * int(n) for n in x], np.arange(5.0))
    ask("prepare", batch=1)
    assert [output.shape for output in inferred(ask, [0])] == [(1, 0), (1, 0)]


def test_values_that_json_lacks_and_bad_requests():
    ask, _ = served(lambda x: x, np.array([[np.nan, np.inf, -np.inf]]))
    ask("prepare", batch=1)
    with pytest.raises(Failed, match="must follow infer"):
        ask("values", output=0, indices=[0])
    with pytest.raises(Failed, match='"positions"'):
        ask("infer", positions=[1], items=[0], rest=0)
    ask("infer", positions=[], items=[], rest=0)
    assert ask("values", output=0, indices=[2, 0, 1])["values"] == ["-inf", None, "inf"]
    with pytest.raises(Failed, match='"indices"'):
        ask("values", output=0, indices=[3])
