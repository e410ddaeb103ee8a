"""The parts of the Python probe that need no framework: items, sample files, the timing loop."""

import sys

import h5py
import numpy as np
import pytest
from harness import LIBEXEC, ROOT
from probe_client import item_order, subsampled

sys.path += [str(LIBEXEC / "python"), str(ROOT / "tests" / "doubles")]

from batchsweep_probe import batching, errors, inputs, outputs, sample_file, session  # noqa: E402
from batchsweep_probe.request import Load  # noqa: E402
from batchsweep_probe.sample import Sample  # noqa: E402
from batchsweep_probe.trials import Trial  # noqa: E402
from gpu_engine import COST_MS, GpuDouble, GpuEngine  # noqa: E402

IDS = np.arange(12).reshape(3, 4)
PIXELS = np.arange(6.0).reshape(2, 3)


def from_sample(arguments, batch_dim):
    sample = Sample(print, arguments, {"batch_dim": batch_dim})
    return sample.inputs(batching.first_layout(sample))


def two_inputs():
    sample = {"ids": np.zeros((1, 4), "int32"), "pixels": np.zeros((2, 1), "float32")}
    return from_sample(sample, {"pixels": 1})


@pytest.mark.parametrize("items", [1, 2, 5, 64])
def test_items_follow_the_shared_order(items):
    for batch in (1, 2, 3, 5, 6, 200):
        assert list(inputs.order(np.arange, batch, items)) == item_order(batch, items)


def test_inputs_must_agree_on_their_items():
    with pytest.raises(errors.Failed, match='"0" has 3, "1" has 2'):
        from_sample((IDS, PIXELS), 0)


@pytest.mark.parametrize("sizes", [[1], [256], [257], [3, 0, 1000, 77], [512, 512]])
def test_outputs_are_subsampled_as_one_list(sizes):
    pieces = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    assert outputs.subsample(pieces) == list(subsampled(*pieces))


@pytest.mark.parametrize("suffix", ["npz", "h5"])
def test_a_sample_file_with_other_names(suffix, tmp_path):
    path = str(tmp_path / f"items.{suffix}")
    arrays = {"tokens": IDS.astype(">i8"), "pixels": np.asfortranarray(PIXELS), "labels": IDS}
    if suffix == "npz":
        np.savez_compressed(path, **arrays)
    else:
        with h5py.File(path, "w") as file:
            file.update(arrays)
    found = sample_file.apply({"file": path, "names": {"tokens": "ids"}}, two_inputs())
    assert found.items == 3
    assert found.all[0].first_items(2).tolist() == IDS[:2].tolist()
    assert found.all[1].first_items(100).tolist() == PIXELS.tolist()
    assert found.all[0].first_items(1).dtype.isnative


@pytest.mark.parametrize(
    "arrays, names, message",
    [
        ({"tokens": IDS, "pixels": PIXELS}, {}, 'expected "ids", found "tokens", "pixels"'),
        ({"ids": IDS}, {"x": "ids"}, '"names" has "x", but the file holds "ids"'),
        ({"ids": IDS}, {"ids": "x"}, 'the inputs are "ids", "pixels"'),
        ({"ids": IDS.T, "pixels": PIXELS}, {}, "expected shape [items, 4], found [4, 3]"),
        ({"ids": IDS / 2, "pixels": PIXELS}, {}, "int32 or another integer type, found float64"),
        ({"ids": IDS[0, :3], "pixels": PIXELS}, {}, "expected shape [items, 4], found [3]"),
        ({"ids": IDS[:2], "pixels": PIXELS}, {}, '"ids" has 2, "pixels" has 3'),
        ({"ids": IDS[:0], "pixels": PIXELS[:, :0]}, {}, "at least one"),
        ({"ids": np.array([{}])}, {}, "cannot read it"),
    ],
)
def test_a_sample_file_that_does_not_fit(arrays, names, message, tmp_path):
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(errors.Failed) as failure:
        sample_file.apply({"file": str(tmp_path / "bad.npz"), "names": names}, two_inputs())
    assert message in str(failure.value) and "bad.npz" in str(failure.value)


def test_a_npy_file_fits_under_any_name_and_may_be_a_single_item(tmp_path):
    np.save(tmp_path / "s.npy", IDS[1])
    lone = from_sample(np.zeros((2, 4), "int8"), 0)
    for names in {}, {"tokens": "0"}:
        found = sample_file.apply({"file": str(tmp_path / "s.npy"), "names": names}, lone)
        assert found.all[0].first_items(9).tolist() == [IDS[1].tolist()]


def test_integers_never_wrap_round(tmp_path):
    np.save(tmp_path / "s.npy", IDS - 1)
    lone = from_sample(np.zeros((2, 4), "uint8"), 0)
    with pytest.raises(errors.Failed, match="that uint8 holds, found -1"):
        sample_file.apply(str(tmp_path / "s.npy"), lone).all[0].first_items(2)


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", b"\x93NUMPY\x01\x00\xff", b"PK\x03\x04"])
def test_a_broken_sample_file(content, tmp_path):
    (tmp_path / "bad.npy").write_bytes(content)
    with pytest.raises(errors.Failed, match="bad.npy: cannot read it"):
        sample_file.apply(str(tmp_path / "bad.npy"), two_inputs())


def test_out_of_memory_is_found_behind_another_exception():
    wrapper = RuntimeError("the compiler failed")
    assert errors.reply_for(wrapper)["error"] == "failed"
    wrapper.__cause__ = RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED")
    assert errors.reply_for(wrapper)["error"] == "oom"


@pytest.mark.parametrize(
    "text, message",
    [
        ("why\n" + 999 * "x", "RuntimeError: why " + 999 * "x"),
        ("backend='inductor' raised:\nKeyError: why", "KeyError: why (backend='inductor' raised)"),
        (
            "Exception encountered when calling Dense.call().\n\n\x1b[1mwhy\x1b[0m",
            "RuntimeError: why (Exception encountered when calling Dense.call())",
        ),
        (
            'in user code:\n  File "m.py", line 3, in f\n    g()\n\n  KeyError: why',
            "KeyError: why (in user code)",
        ),
        (
            'Detected at node a defined at (most recent call last):\n  File "m.py", line 3\n\nwhy',
            "RuntimeError: why (Detected at node a defined at (most recent call last))",
        ),
    ],
)
def test_an_exceptions_own_reason_comes_first_and_whole(text, message):
    assert errors.reply_for(RuntimeError(text))["message"] == message


def test_a_bare_exception_gets_its_place():
    with pytest.raises(StopIteration) as failure:
        next(iter(()))
    place = f"{__file__}:{failure.tb.tb_lineno}"
    assert errors.reason(failure.value) == f"StopIteration at {place} (next(iter(())))"


def session_on_the_double(monkeypatch, gpu="GPU-double", **options):
    load = Load(None, {}, options, None, gpu, 1, 0, "")
    double = gpu and GpuDouble(load.flag("flush_l2"))
    engine = GpuEngine(load, lambda x: 2 * x, from_sample(PIXELS, 0), None, double)
    monkeypatch.setattr("time.perf_counter", engine.clock)
    monkeypatch.setattr("time.monotonic", engine.clock)
    loaded = session.Session(engine, {}, Trial(engine, engine.inputs).outlines)
    loaded.prepare(5)
    return loaded, engine


@pytest.mark.parametrize(
    "options, work, ms",
    [
        ({}, ["infer"], 1),
        ({"flush_l2": True}, ["write_scratch", "infer"], 1),
        ({"transfers": True}, ["to_device", "infer", "to_host"], 111),
    ],
)
def test_what_a_sample_includes_on_the_gpu_double(options, work, ms, monkeypatch):
    loaded, engine = session_on_the_double(monkeypatch, **options)
    loaded.run(1)
    engine.done.clear()
    reply = loaded.run(3)
    assert engine.done == 3 * work
    assert reply["latencies_ms"] == pytest.approx([ms + 2 * COST_MS["record"]] * 3)
    assert reply["device_ms"] == pytest.approx([ms + COST_MS["record"]] * 3)
    assert loaded.output() == {"first": [0, 2, 4], "last": [6, 8, 10]}


def test_the_gpu_doubles_clocks_are_warmed_after_it_idles(monkeypatch):
    loaded, engine = session_on_the_double(monkeypatch)
    for idle_ms, warmed in ((0, True), (10, False), (5000, True)):
        engine.now_ms += idle_ms
        engine.done.clear()
        loaded.run(1)
        *warming, sample = engine.done
        assert sample == "infer" and set(warming) == ({"write_scratch"} if warmed else set())


def test_events_stay_out_of_short_samples_on_the_gpu_double(monkeypatch):
    monkeypatch.setitem(COST_MS, "infer", 0.1)
    loaded, engine = session_on_the_double(monkeypatch)
    loaded.run(1)
    engine.done.clear()
    reply = loaded.run(3)
    assert engine.done == 6 * ["infer"]
    assert reply["latencies_ms"] == pytest.approx([0.1] * 3)
    assert reply["device_ms"] == pytest.approx([0.1 + COST_MS["record"]] * 3)


def test_a_cpu_ignores_the_gpu_options(monkeypatch):
    loaded, engine = session_on_the_double(monkeypatch, None, transfers=True, flush_l2=True)
    loaded.run(2)
    assert engine.done == ["infer", "infer"]
