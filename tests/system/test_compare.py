"""`compare`, on result files with chosen figures."""

import csv
import json
import math

import pytest
from harness import batchsweep
from made_up import Sweep
from result_files import sweep

CURVE = {1: 100, 2: 200, 4: 400, 8: 401}  # recommends batch 4


def scaled(factor):
    return {batch: throughput * factor for batch, throughput in CURVE.items()}


def compare(tmp_path, base, new, *flags, **new_options):
    done = batchsweep(
        "compare",
        sweep(tmp_path / "base.h5", base, driver="550"),
        sweep(tmp_path / "new.h5", new, **{"driver": "550", **new_options}),
        "--format=json",
        *flags,
        status=None,
    )
    assert done.stderr == ""
    found = json.loads(done.stdout)
    findings = any(c["verdict"] in ("slower", "broken", "missing") for c in found["changes"])
    assert done.returncode == (3 if findings else 0)
    return found


@pytest.mark.parametrize(
    ("new", "options", "verdict", "speedup"),
    [
        (scaled(0.96), {}, "same", 0.96),
        (scaled(0.94), {}, "slower", 0.94),
        (scaled(1.1), {}, "faster", 1.1),
        (scaled(0.9), {"margin": 0.15}, "same", 0.9),
        ({**CURVE, 4: 200, 8: 900}, {}, "slower", 0.5),
        ({**CURVE, 8: "oom"}, {}, "broken", 1),
        ({1: 100, 2: 200, 4: 400, 6: "oom"}, {}, "broken", 1),
        ({1: 100, 2: "crashed"}, {}, "broken", None),
        ({**CURVE, 16: "oom"}, {}, "same", 1),
        ({}, {}, "broken", None),
        ({1: 100, 2: 100}, {}, "slower", 0.5),
        ({1: 100, 2: 200}, {"status": "partial"}, "missing", None),
        ({3: 300}, {}, "missing", None),
    ],
)
def test_verdicts(tmp_path, new, options, verdict, speedup):
    (change,) = compare(tmp_path, {"m": CURVE}, {"m": new}, **options)["changes"]
    assert (change["verdict"], change["speedup"]) == (verdict, pytest.approx(speedup))


def test_the_table_ends_with_the_findings(tmp_path):
    files = []
    for name, latency in [("base", 1.0), ("new", 2.0)]:
        side = Sweep(name)
        side.curve("worse", "a", {1: latency})
        side.curve("steady", "a", {1: 1.0})
        files.append(side.write(tmp_path / f"{name}.h5"))
    table = batchsweep("compare", *files, status=3).stdout
    assert table.index("steady") < table.index("worse")


def test_curves_that_come_and_go(tmp_path):
    base = {"gone": CURVE, "mended": {1: "failed"}, "hopeless": {1: "failed"}}
    new = {"fresh": CURVE, "mended": CURVE, "hopeless": {1: "failed"}}
    changes = compare(tmp_path, base, new)["changes"]
    assert {change["model"]: change["verdict"] for change in changes} == {
        "gone": "missing",
        "mended": "added",
        "hopeless": "same",
        "fresh": "added",
    }
    identity = {"variant": {"dtype": "fp16"}, "backend": "b", "gpus": 1, "device": None}
    assert identity.items() <= changes[0].items()
    kept = compare(tmp_path, base, new, "--filter-in=backend:b", "--filter-out=model:gone;fresh")
    assert [change["model"] for change in kept["changes"]] == ["mended", "hopeless"]


@pytest.mark.parametrize(
    ("flags", "card", "verdict"),
    [((), "GPU-0", "slower"), ((), "GPU-1", "same"), (("--spread=0",), "GPU-1", "slower")],
)
def test_another_card_widens_the_noise(tmp_path, flags, card, verdict):
    found = compare(
        tmp_path, {"m": CURVE}, {"m": scaled(0.967)}, "--threshold=1", *flags, card=card
    )
    assert found["changes"][0]["verdict"] == verdict


@pytest.mark.parametrize(
    ("canary_ms", "verdict", "note"),
    [
        ([1.0] * 5, "slower", None),
        ([0.96, 0.98, 1.0, 1.02, 1.04], "same", "within the noise"),
        ([1.0, 1.0, 1.0, 1.0, 1.3], "slower", "it ran on the slow device new-device-4"),
    ],
)
def test_the_canaries_say_how_much_devices_differ(tmp_path, canary_ms, verdict, note):
    files = []
    for name, latency in [("base", 0.93), ("new", 1.0)]:
        side = Sweep(name)
        for ms in canary_ms:
            device = side.device("toy", "node0")
            canary = side.curve("canary", "a", kind="canary", device=device["device"])
            side.point(canary, 1, ms, device)
        side.point(side.curve("m", "a"), 1, latency, side.devices[4 if name == "new" else 0])
        files.append(side.write(tmp_path / f"{name}.h5"))
    done = batchsweep("compare", *files, "--format=json", status=None)
    (change,) = json.loads(done.stdout)["changes"]
    assert (change["verdict"], change["note"]) == (verdict, note)


def test_rounds_on_several_devices_do_not_pass_for_differences_between_them(tmp_path):
    files = []
    for name, latency in [("base", 0.9), ("new", 1.0)]:
        side = Sweep(name)
        other = side.curve("other", "a")
        for stage, ms in enumerate([0.95, 0.97, 1.0, 1.03, 1.05], start=8):
            side.point(other, 1, ms, side.device("toy", "node0"), stage=stage, role="surplus")
        side.point(side.curve("m", "a"), 1, latency, side.devices[4 if name == "new" else 0])
        files.append(side.write(tmp_path / f"{name}.h5"))
    assert "1 slower" in batchsweep("compare", *files, status=3).stdout


def test_more_curves_need_a_clearer_change(tmp_path):
    alone = compare(tmp_path, {"m": CURVE}, {"m": scaled(0.92)}, margin=0.055)["changes"][0]
    others = {f"other{i}": CURVE for i in range(50)}
    crowd = compare(tmp_path, {"m": CURVE} | others, {"m": scaled(0.92)} | others, margin=0.055)
    (among,) = [change for change in crowd["changes"] if change["model"] == "m"]
    assert (alone["verdict"], among["verdict"]) == ("slower", "same")
    assert among["detectable_change"] > alone["detectable_change"] > alone["noise"]


def test_it_says_what_it_cannot_see(tmp_path):
    base = sweep(tmp_path / "base.h5", {"m": CURVE})
    sharp = batchsweep("compare", base, sweep(tmp_path / "sharp.h5", {"m": CURVE})).stdout
    assert "no size was measured twice" in sharp and "means little" not in sharp
    blunt = sweep(tmp_path / "blunt.h5", {"m": CURVE}, margin=0.3)
    assert "`same` means little" in batchsweep("compare", base, blunt).stdout
    far = sweep(tmp_path / "far.h5", {"m": scaled(1 / 4000)}, margin=1000.0)
    assert "slower" in batchsweep("compare", base, far, status=3).stdout


def test_it_shows_what_differs(tmp_path):
    models = {"m": CURVE}
    assert compare(tmp_path, models, models)["differences"] == []
    found = compare(tmp_path, models, models, driver="570", card="GPU-1", libraries='{"x":"2"}')
    assert {d["what"]: (d["base"], d["new"]) for d in found["differences"]} == {
        "driver": ("550", "570"),
        "devices": ("GPU-0", "GPU-1"),
        "x": (None, "2"),
    }


def test_a_power_limit_differs_only_if_both_sides_know_it(tmp_path):
    def differences(base, new):
        files = [
            sweep(tmp_path / f"{name}.h5", {"m": CURVE}, power_limit_w=limit)
            for name, limit in [("base", base), ("new", new)]
        ]
        found = json.loads(batchsweep("compare", *files, "--format=json").stdout)
        return [(d["what"], d["base"], d["new"]) for d in found["differences"]]

    assert differences(700.0, 350.0) == [("power limit", "700 W", "350 W")]
    assert differences(700.0, 700.0) == []
    assert differences(math.nan, 350.0) == differences(700.0, math.nan) == []


def test_the_same_run_is_warned_of_and_an_empty_comparison_refused(tmp_path):
    file = sweep(tmp_path / "a.h5", {"m": CURVE})
    assert "the same run" in batchsweep("compare", file, file).stderr
    done = batchsweep("compare", file, file, "--filter-in", "model:typo", status=2)
    assert "nothing to compare" in done.stderr


def test_names_stay_text(tmp_path):
    file = sweep(tmp_path / "a.h5", {"=cmd()\x1b[2J": CURVE})
    assert "\x1b" not in batchsweep("compare", file, file).stdout
    (row,) = csv.DictReader(batchsweep("compare", file, file, "--format=csv").stdout.splitlines())
    assert row["model"].startswith("'=")
    assert row["verdict"] == "same"
