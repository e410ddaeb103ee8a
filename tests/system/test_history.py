"""`history`, on nights with made-up figures and on real runs of the probe double."""

import csv
import json
import math
import random
import shutil

import pytest
import sweeps
from browser import PROGRAM, Browser
from harness import batchsweep, need
from nights import Night, latencies, started, write_apart, write_together

STEP = [1.0] * 6 + [0.9] * 4


def measured(speeds, after=None, **curve_after):
    """A night for each speed. From night 6 on they have the other columns."""
    nights = []
    for index, speed in enumerate(speeds):
        late = index >= 6
        device = {"driver": "550", "libraries": '{"cudnn":"9.1"}', "power_limit_w": 700.0}
        nights.append(Night(index, **device | (after or {} if late else {})))
        curve = {"content": "aaaa", "settings": {"options": {"threads": 1}}}
        nights[-1].measure(speed=speed, **curve | (curve_after if late else {}))
    return nights


def with_points(each_night):
    nights = [Night(index) for index in range(len(each_night))]
    for night, points in zip(nights, each_night, strict=True):
        night.measure(points=points)
    return nights


def history(*args, **how):
    done = batchsweep("history", *args, "--format=json", status=None, **how)
    assert done.stderr == ""
    curves = json.loads(done.stdout)["curves"]
    assert done.returncode == (3 if any(c["verdict"] == "slower" for c in curves) else 0)
    return curves


@pytest.fixture
def judge(tmp_path):
    def only_curve(nights, *flags):
        (curve,) = history(write_together(tmp_path / "all.h5", nights), *flags)
        return curve

    return only_curve


def column(curve, key):
    return [night[key] for night in curve["runs"]]


def test_steps_and_drifts_are_found_in_thirty_noisy_nights(tmp_path):
    shapes = {
        "down": lambda night: 0.9 if night >= 18 else 1,
        "drift": lambda night: 0.99**night,
        "first": lambda night: 0.6 if night == 0 else 1,
        "last": lambda night: 0.6 if night == 29 else 1,
        "steady": lambda night: 1,
        "undone": lambda night: 0.85 if 10 <= night < 20 else 1,
        "up": lambda night: 1.1 if night >= 9 else 1,
    }
    noise = random.Random(1)
    nights = [Night(index) for index in range(30)]
    for index, night in enumerate(nights):
        for name, shape in shapes.items():
            night.measure(name, shape(index) * math.exp(noise.gauss(0, 0.02)))
    curves = {curve["model"]: curve for curve in history(*write_apart(tmp_path, nights))}
    assert {name: (curve["verdict"], curve["kind"]) for name, curve in curves.items()} == {
        **dict.fromkeys(["first", "last", "steady", "undone"], ("steady", None)),
        "down": ("slower", "step"),
        "drift": ("slower", "drift"),
        "up": ("faster", "step"),
    }
    for name, change in {"down": 0.9, "drift": 0.99**29, "up": 1.1, "last": 1, "first": 1}.items():
        assert curves[name]["change"] == pytest.approx(change, abs=0.03)
    assert (curves["down"]["since"], curves["down"]["since_run"]) == (started(18), "night18")
    assert curves["down"]["since_file"] == str(tmp_path / "night18.h5")
    assert curves["up"]["since"] == started(9) and curves["drift"]["since"] <= started(4)
    assert curves["undone"]["since"] is None
    assert [change["since"] for change in curves["undone"]["changes"]] == [started(10), started(20)]
    assert column(curves["last"], "outlier") == [False] * 29 + [True]
    assert curves["last"]["note"].startswith("the last night is an outlier, at 0.")


def test_how_the_nights_are_filed_does_not_matter(tmp_path):
    def essence(*files):
        (curve,) = history(*files)
        for row in (curve, *curve["changes"], *curve["runs"]):
            del row["file" if "file" in row else "since_file"]
        return curve

    nights = measured(STEP, {"driver": "570"}, fingerprint="other")
    files = [night.write(tmp_path / f"{9 - index}.h5") for index, night in enumerate(nights)]
    expected = essence(*files)
    assert column(expected, "level") == pytest.approx([1000 * speed for speed in STEP])
    assert (expected["change"], expected["batch"]) == (pytest.approx(0.9), 8)
    batchsweep("merge", *files, "-o", tmp_path / "merged.h5")
    assert essence(*sorted(files)) == expected
    assert essence(tmp_path / "merged.h5") == expected
    assert essence(files[3], tmp_path / "merged.h5", *files[5:], files[3]) == expected


@pytest.mark.parametrize(
    ("device", "curve", "expected"),
    [
        ({}, {}, []),
        ({"driver": "570"}, {}, [("driver", "550", "570")]),
        ({"libraries": '{"cudnn":"9.2"}'}, {}, [("cudnn", "9.1", "9.2")]),
        ({}, {"versions": '{"torch":"2.6"}'}, [("torch", None, "2.6")]),
        ({"power_limit_w": 350.0}, {}, [("power limit", "700 W", "350 W")]),
        ({"power_limit_w": math.nan}, {}, []),
        ({"host": "node1"}, {}, [("hosts", "node0", "node1")]),
        ({"device": "GPU-new"}, {}, [("devices", "GPU-node0", "GPU-new")]),
        ({"version": "1.1"}, {}, [("batchsweep", "1.0", "1.1")]),
        ({}, {"content": "bbbb"}, [("model files", "aaaa", "bbbb")]),
        ({}, {"settings": {"options": {"threads": 2}}}, [("setting options.threads", "1", "2")]),
    ],
)
def test_it_names_what_changed_on_that_night(judge, device, curve, expected):
    found = judge(measured(STEP, device, **curve))
    assert found["since"] == started(6)
    assert [(d["what"], d["before"], d["after"]) for d in found["differences"]] == expected


@pytest.mark.parametrize("hosts", [2, 10])
def test_it_does_not_name_another_nights_change_or_hosts_that_take_turns(judge, hosts):
    nights = [Night(i, host=f"n{i % hosts}", driver="550" if i < 8 else "570") for i in range(10)]
    for night, speed in zip(nights, STEP, strict=True):
        night.measure(speed=speed)
    curve = judge(nights)
    assert (curve["verdict"], curve["differences"]) == ("slower", [])
    assert column(curve, "what_changed") == [None] * 8 + ["driver: 550 -> 570", None]


def test_the_level_does_not_follow_the_sizes_that_were_searched(judge):
    searched = [(1, 2, 4, 8, 16)] * 5 + [(1, 2, 4), (2, 4, 7), (1, 2), (1, 2, 4), (4, 16, 32)]
    curve = judge(with_points([latencies(sizes=sizes) for sizes in searched]))
    assert column(curve, "recommended_batch") == [8] * 5 + [4, 7, 2, 4, 16]
    assert column(curve, "level") == pytest.approx([curve["first_level"]] * 10)
    assert curve["verdict"] == "steady"


def test_a_night_that_lacks_the_batch_size_is_scaled_from_the_nearest(judge):
    late = [latencies(0.8, (1, 4)), latencies(0.8, (1, 4, 5)), latencies(0.8, (2,))]
    curve = judge(with_points([latencies()] * 6 + late + [latencies(sizes=(3,))]))
    assert column(curve, "level")[6:] == [pytest.approx(800)] * 3 + [None]
    assert column(curve, "note")[7:9] == ["scaled from batch 4", "scaled from batch 2"]
    assert curve["note"] == "no level on the last night: no batch size in common"


def test_a_batch_size_that_is_lost_for_good_is_a_slowdown(judge):
    curve = judge(with_points([latencies()] * 4 + [{**latencies(sizes=(1, 2)), 4: "oom"}] * 8))
    assert (curve["verdict"], curve["change"]) == ("slower", pytest.approx(0.4))
    assert curve["what_changed"] == "failure: none -> oom at batch 4"


def test_failed_wrong_and_unfinished_nights_have_no_level(judge):
    nights = with_points([latencies()] * 6 + [{1: "crashed"}, latencies(sizes=(1,)), latencies(2)])
    nights[7].curves[0]["status"] = "partial"
    for point in nights[8].points:
        point["status"] = "wrong"
    curve = judge(nights)
    assert (curve["verdict"], curve["change"], curve["nights"]) == ("steady", 1, 6)
    assert column(curve, "level")[6:] == [None] * 3
    assert column(curve, "note")[6:] == ["crashed", "unfinished", "wrong"]
    assert curve["note"] == "no level on the last 3 nights: wrong"

    never = judge(with_points([{1: "failed"}] * 7))
    assert (never["change"], never["note"]) == (None, "no level on the last 7 nights: failed")


@pytest.mark.parametrize(
    ("points", "device", "cause"),
    [
        ({8: "oom"}, {"driver": "570"}, "failure: none -> oom at batch 8; driver: 550 -> 570"),
        (
            {1: "crashed"},
            {"host": "n1"},
            "failure: none -> crashed at batch 1; hosts: node0 -> n1",
        ),
        ({}, {}, "failure: none -> failed"),
    ],
)
def test_lasting_failure_is_the_largest_slowdown(tmp_path, points, device, cause):
    nights = [Night(i, **{"driver": "550"} | (device if i >= 6 else {})) for i in range(10)]
    for index, night in enumerate(nights):
        night.measure("dead", **({"points": points, "status": "failed"} if index >= 6 else {}))
        night.measure("slow", STEP[index])
    path = write_together(tmp_path / "all.h5", nights)
    (dead,) = history(path, "--filter-in=model:dead")
    assert (dead["verdict"], dead["change"], dead["since"]) == ("slower", 0, started(6))
    assert (dead["what_changed"], dead["failed_nights"]) == (cause, 4)
    text = batchsweep("history", path, status=3).stdout
    assert text.index("slow / b") < text.index("dead / b")
    assert "2 slower\nFailing for 3 nights or more: 1 curve\n" in text

    # A filter chooses curves by their latest night, and leaves them all their nights.
    assert history(path, "--filter-in=status:failed") == [dead]
    assert [curve["model"] for curve in history(path, "--filter-in=status:complete")] == ["slow"]


def test_a_curve_begins_anew_at_other_batch_sizes(judge):
    resized = [latencies(speed, (16, 32)) for speed in [1] * 4 + [0.5] * 6]
    curve = judge(with_points([latencies(sizes=(8,))] * 14 + resized))
    assert (curve["verdict"], curve["change"]) == ("slower", pytest.approx(0.5))
    assert (curve["since"], curve["batch"]) == (started(18), 16)
    assert curve["note"] == "not compared with 14 earlier nights at other batch sizes"


def test_a_curve_that_is_no_longer_measured_is_noted_and_ages_out(tmp_path):
    nights = [Night(index) for index in range(20)]
    for index, night in enumerate(nights):
        night.measure("kept")
        if index < len(STEP):
            night.measure("retired", STEP[index])
    path = write_together(tmp_path / "all.h5", nights)
    kept, retired = history(path)
    assert (kept["note"], retired["note"]) == (None, "no longer measured: missed about 10 nights")
    assert (retired["verdict"], retired["missed_nights"]) == ("slower", 10)
    assert history(path, "--filter-in=model:retired") == [retired]
    assert "No longer measured: 1 curve\n" in batchsweep("history", path, status=3).stdout
    _, fading = history(path, "--nights=14")
    assert (fading["verdict"], fading["nights"]) == ("steady", 4)
    assert [curve["model"] for curve in history(path, "--nights=10")] == ["kept"]


def test_curves_on_other_schedules_are_still_measured(tmp_path):
    schedules = {
        "nightly": range(42),
        "late part": [night + 0.4 for night in range(42)],
        "weekly": range(0, 42, 7),
        "weekdays": [night for night in range(42) if night % 7 < 5],
        "all in an hour": [40 + run / 200 for run in range(8)],
    }
    nights = []
    for model, times in schedules.items():
        for time in times:
            nights.append(Night(time, run=f"{model}{time}"))
            nights[-1].measure(model)
    curves = history(write_together(tmp_path / "all.h5", nights), "--nights=6")
    assert [(curve["nights"], curve["note"]) for curve in curves] == [(6, None)] * len(schedules)


@pytest.mark.parametrize(
    ("speeds", "note"),
    [
        ([1] * 12 + [1, 0.6] * 6, "6 of the last 12 nights are slow, at 0.60x the others"),
        ([1] * 20 + [0.1, 0.2], "the last 2 nights are outliers, at 0.10x and 0.20x"),
        ([0.5, 1, 0.992, 0.992, 0.995, 1.046, 1.044], "too few nights are alike to judge"),
    ],
)
def test_bad_nights_that_make_no_level_are_noted(judge, speeds, note):
    curve = judge(measured(speeds))
    assert (curve["verdict"], curve["note"]) == ("steady", note)


def test_what_changes_every_night_is_not_named_as_the_cause(judge):
    nights = [Night(index, driver="550" if index < 6 else "570") for index in range(len(STEP))]
    for index, night in enumerate(nights):
        night.measure(speed=STEP[index], versions=f'{{"torch":"dev{index}"}}', content=f"{index}")
    curve = judge(nights)
    assert curve["what_changed"] == "driver: 550 -> 570"
    assert "torch: dev5 -> dev6" in curve["runs"][6]["what_changed"]


@pytest.mark.parametrize("command", ["history", "report"])
def test_the_folder_beside_a_file_is_passed_over(tmp_path, command):
    files = write_apart(tmp_path, measured([1.0, 1.0]))
    folder = tmp_path / "night0.h5.d"
    folder.mkdir()
    expected = batchsweep(command, *files).stdout
    assert batchsweep(command, folder, *files, f"{folder}/").stdout == expected
    assert folder.name in batchsweep(command, files[1], folder, status=2).stderr


def test_a_resumed_night_counts_once_and_without_its_superseded_points(tmp_path):
    begun, resumed = Night(0), Night(1)
    curve = begun.measure(points=latencies(sizes=(1, 2)), status="partial")
    begun.point(curve, 8, 100.0, role="surplus", flags="superseded")
    early = begun.write(tmp_path / "a.h5")
    for batch, latency in latencies(sizes=(4, 8, 16)).items():
        resumed.point(curve, batch, latency)
    curve.update(status="complete", planned=started(1))
    late = write_together(tmp_path / "b.h5", [begun, resumed])
    for files in ([early, late], [late, early]):
        (found,) = history(*files)
        assert [(run["started"], run["level"]) for run in found["runs"]] == [(started(0), 1000)]


def test_real_runs_into_one_file(tmp_path):
    sweep = sweeps.Sweep(tmp_path)
    for night in range(6):
        sweep.write(sweeps.model(latency=[4 if night < 3 else 5, 0]), batch_sizes=[1, 2])
        sweep.run("--fresh")
    shutil.copy(sweep.output, tmp_path / "copy.h5")
    sweep.run()  # reuses the last night's points
    (curve,) = history(sweep.output, tmp_path / "copy.h5")
    assert column(curve, "level") == pytest.approx([500] * 3 + [400] * 3)
    assert (curve["verdict"], curve["since"]) == ("slower", curve["runs"][3]["started"])
    assert curve["what_changed"] == "setting options.latency: [4,0] -> [5,0]"


def test_a_night_in_parts_is_one_night(tmp_path):
    sweep = sweeps.Sweep(tmp_path, *map(sweeps.model, "abcd"), batch_sizes=[1])
    sweep.run("--shard=0/2", "-o", "first.h5")
    sweep.run("--shard=1/2", "-o", "first.h5")
    sweep.run("--shard=0/2", "-o", "unfinished.h5")
    done = batchsweep("history", "unfinished.h5", "first.h5", "--format=json", cwd=tmp_path)
    assert "unfinished.h5 is incomplete" in done.stderr
    curves = json.loads(done.stdout)["curves"]
    assert [curve["model"] for curve in curves] == list("abcd")
    assert sorted(curve["nights"] for curve in curves) == [1, 1, 2, 2]


def test_a_slowdown_after_a_larger_gain_is_noted(judge):
    curve = judge(measured([1.0] * 4 + [1.3] * 4 + [1.15] * 4))
    assert (curve["verdict"], curve["note"]) == ("faster", "its latest change is a slowdown")


def test_the_threshold_and_the_number_of_nights(judge):
    assert judge(measured(STEP), "--threshold=12")["verdict"] == "steady"
    small = measured([1.0] * 6 + [0.98] * 6)
    assert judge(small)["verdict"] == "steady"
    assert judge(small, "--threshold=1")["verdict"] == "slower"
    latest = judge(measured([1.0] * 4 + [0.9] * 6), "--nights=6")
    assert (latest["verdict"], column(latest, "run")[0]) == ("steady", "night4")


def test_text_and_csv(tmp_path):
    nights = measured(STEP, {"driver": "570"})
    for night in nights[-2:]:
        night.measure("=new\x1b[2J")
    path = write_together(tmp_path / "all.h5", nights)
    text = batchsweep("history", path, status=3, env={"TZ": "EAST-3"}).stdout
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert "m / b 8 10 ██████▁▁▁▁ 900.0 0.0% 0.90x slower -" in lines
    assert "m / b step 0.90x 2026-01-08 01:00 driver: 550 -> 570" in lines
    assert text.index("too few nights") < text.index("slower") and "\x1b" not in text
    assert "Curves: 1 steady, 1 slower" in text and "For 1 curve `steady` means nothing" in text

    table = batchsweep("history", path, "--format=csv", status=3).stdout
    new, old = csv.DictReader(table.splitlines())
    assert new["model"].startswith("'=new") and new["since"] == ""
    assert (old["verdict"], float(old["since"])) == ("slower", started(6))
    assert [curve["model"] for curve in history(path, "--filter-in=model:m")] == ["m"]
    assert [curve["verdict"] for curve in history(path, "--filter-out=model:m")] == ["steady"]


def test_bad_input_is_refused_and_no_file_is_overwritten(tmp_path):
    first, second = write_apart(tmp_path, measured([1.0, 1.0]))
    notes, report, page = (tmp_path / name for name in ("notes.txt", "report.html", "page.html"))
    notes.write_text("mine")
    batchsweep("report", first, "--html", report)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for args, cause in [
        ([notes], "notes.txt"),
        ([tmp_path / "absent.h5"], "absent.h5"),
        (["--filter-in=model:typo"], "no file has a curve that the filters keep"),
        (["--filter-in=colour:red"], "colour"),
        (["--nights=5"], "--nights"),
        (["--nights=6.5"], "whole number"),
        (["--threshold=-1"], "--threshold"),
        (["--html", first], "would overwrite a file that this command reads"),
        (["--html", second], "is not a history page"),
        (["--html", report], "is not a history page"),
        (["--html", tmp_path / "no" / "page.html"], "its folder is missing"),
    ]:
        done = batchsweep("history", first, *args, status=2)
        assert cause in done.stderr and done.stdout == ""
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    for _ in range(2):
        batchsweep("history", first, "--html", page)
    assert "is not a page" in batchsweep("report", first, "--html", page, status=2).stderr


def test_more_files_than_may_be_open(tmp_path):
    files = write_apart(tmp_path, measured([1.0] * 40))
    (curve,) = history(*files, prefix=["prlimit", "--nofile=20"])
    assert curve["nights"] == 40


def test_the_page(tmp_path):
    need(PROGRAM, "Chromium is not installed")
    name = "</script><img src=x onerror=alert(1)>"
    nights = measured([1.0, 1.0, 0.5, *STEP[3:]], {"driver": name})
    for index, night in enumerate(nights):
        night.measure(name, points={1: "failed"} if index == 4 else latencies())
        night.measure("never", points={1: "oom"})
        if index < 4:
            night.measure("retired")
    nights[0].measure("once")
    page = tmp_path / "page.html"
    files = write_apart(tmp_path, nights)
    batchsweep("history", *files, "--html", page, status=3, env={"TZ": "UTC"})
    browser = Browser(tmp_path / "profile")
    try:
        browser.open(page)
        labels = [f"{model} / b" for model in ("m", name, "never", "once", "retired")]
        assert browser.texts("#curves td:first-child") == labels
        assert browser.texts("#changes td")[-1] == f"driver: 550 → {name}"
        (lead,) = browser.texts("#curves .lead")
        assert "Failing for 3 nights or more: 1 curve. No longer measured: 2 curves." in lead
        widths = "[...document.querySelectorAll('#curves path')].map((p) => p.getBBox().width)"
        whole, *_, retired = browser.evaluate(widths)
        assert retired == pytest.approx(whole / 3, abs=1)
        browser.click("#curves tbody a")
        assert browser.texts("article:first-child .note") == ["step 0.90×"]
        marks = [len(browser.texts(f"article:first-child .{kind}")) for kind in ("night", "setup")]
        assert marks == [9, 1]
        browser.hover("article:first-child .outlier")
        (tip,) = browser.texts("#tip")
        assert tip.startswith("2026-01-03 22:00 (outlier)Items/s500") and "night2.h5" in tip
        browser.hover("article:nth-child(2) .no-level")
        assert "failed" in browser.texts("#tip")[0]
        browser.hover("article:last-child")
        assert len(browser.texts(".plot")) == 4
        browser.type("#filter", "slower")
        assert browser.texts("article h3") == ["m / btoy"]
        assert browser.complaints() == [] and browser.requests() == [page.as_uri()]
    finally:
        browser.close()
