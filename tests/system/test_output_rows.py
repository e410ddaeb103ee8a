"""The output check of probes that offer `check_items`, on models with one trait or fault each."""

import json
import sys

import pytest
from harness import ROOT, batchsweep
from sweeps import Sweep, counted, statuses

sys.path.insert(0, str(ROOT / "tests" / "doubles"))
from numpy_probe_double import RIGHT, UNCHECKED, WRONG, WRONG_FROM_8

DOUBLE = [sys.executable, "-B", str(ROOT / "tests" / "doubles" / "numpy_probe_double.py")]
SIZES = [1, 2, 3, 8, 100]
LOW = {  # a model, the int8 build that stands for it, and the sizes at which that build is wrong
    "zero": ("score", "zero", {1, 8}),
    "thousand": ("offset_score", "thousand", {1, 8}),
    "bias_only": ("alike", "bias_only", {1, 8}),
    "alike_reversed": ("alike", "alike_reversed", {8}),
    "faint_signal": ("alike", "faint_signal", {1, 8}),
    "ones": ("noise", "ones", {1, 8}),
    "garbage": ("plain", "random_length", {1, 8}),
    "mixed": ("plain", "centred", {1, 8}),
    "nan": ("plain", "log", {1, 8}),
    "static": ("plain", "off_by_a_fifth", set()),
    "dynamic": ("scaled_input", "coarse_dynamic", set()),
    "normalised": ("centred", "centred", set()),
}


def model(name, keys=None, **options):
    return {"name": name, "command": DOUBLE, "options": {"model": name, **options}, **(keys or {})}


def with_int8(name, source, low, **keys):
    keys = {"dtype": ["int8", "fp32"], "batch_sizes": [1, 8], **keys}
    return model(name, keys, model=source, low=low)


def wrong_sizes(curve):
    return {batch for batch, status in statuses(curve).items() if status == "wrong"}


def messages(curve):
    return " | ".join(point["message"] or "" for point in counted(curve))


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    models = [model(name) for name in (*RIGHT, *UNCHECKED)]
    models += [model(name, {"batch_sizes": [1, 2]}) for name in WRONG]
    models += [model(f"{name}-100", {"batch_sizes": [100]}, model=name) for name in WRONG]
    models += [model(name) for name in WRONG_FROM_8]
    models += [with_int8(name, source, low) for name, (source, low, _) in LOW.items()]
    sweep = Sweep(tmp_path_factory.mktemp("rows"), *models, batch_sizes=SIZES)
    sweep.run(status=3, ranks=2)
    return json.loads(batchsweep("report", sweep.output, "--format", "json", status=3).stdout)


def curve_of(report, name, dtype=None):
    (curve,) = [
        c for c in report["curves"] if c["model"] == name and c["variant"].get("dtype") == dtype
    ]
    return curve


def caveats_of(report, name):
    (decision,) = [d for d in report["decisions"] if d["model"] == name]
    return decision["caveats"]


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_model_is_checked_and_usable_at_every_size(report, name):
    curve = curve_of(report, name)
    expected = {size: "failed" if (name, size) == ("batch_norm", 1) else "ok" for size in SIZES}
    assert statuses(curve) == expected, messages(curve)
    assert not any("unchecked" in point["flags"] for point in counted(curve)), messages(curve)


@pytest.mark.parametrize("name", UNCHECKED)
def test_what_cannot_be_checked_stays_usable_and_says_why(report, name):
    curve = curve_of(report, name)
    assert statuses(curve) == dict.fromkeys(SIZES, "ok"), messages(curve)
    assert "unchecked" in caveats_of(report, name)
    reasons = {"log": "NaN for the generated inputs", "loss": "no output has a row"}
    reasons |= {"detections": reasons["loss"], "nothing": "every value that was read is zero"}
    assert reasons.get(name, "changes from call to call") in counted(curve)[-1]["message"]


@pytest.mark.parametrize("name", WRONG)
def test_wrong_rows_are_found_with_or_without_a_point_at_batch_1(report, name):
    assert statuses(curve_of(report, name)) == {1: "ok", 2: "wrong"}
    assert statuses(curve_of(report, f"{name}-100")) == {100: "wrong"}


@pytest.mark.parametrize("name", WRONG_FROM_8)
def test_a_fault_that_begins_at_a_larger_size_is_not_taken_for_a_trait(report, name):
    curve = curve_of(report, name)
    assert min(wrong_sizes(curve)) == 8 and curve["recommended_batch"] == 3


@pytest.mark.parametrize("name", LOW)
def test_a_low_precision_is_judged_by_the_spread_of_the_most_precise(report, name):
    low = curve_of(report, name, "int8")
    assert wrong_sizes(low) == LOW[name][2] & set(statuses(low)), messages(low)
    assert bool(wrong_sizes(low)) == bool(LOW[name][2])
    assert statuses(curve_of(report, name, "fp32")) == {1: "ok", 8: "ok"}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("zero_after_first", "the output is zero, unlike the same item run alone, in row 1"),
        ("reversed", "has another item's values in row 0"),
        ("last_row_missing-100", "has 99 rows for 100 items"),
        ("second_output_zero", "output 1 is zero"),
    ],
)
def test_the_message_says_what_is_wrong(report, name, words):
    assert words in messages(curve_of(report, name))


def test_the_stored_error_can_be_judged_again(tmp_path):
    sweep = Sweep(tmp_path, with_int8("m", "plain", "off_by_a_fifth"))
    sweep.run()

    def int8(*args):
        return sweep.curves("--filter-in", "dtype:int8", *args)[0]

    error = max(point["output_error"] for point in counted(int8()))
    assert 0.2 <= error < 0.3
    for strict in (error * 0.99, "atol=0.01,rtol=0.1", '{"atol": 0, "rtol": 0.19}'):
        assert wrong_sizes(int8("--tolerance", strict)) == {1, 8}
    for loose in (error * 1.01, "atol=0,rtol=0.21"):
        assert not wrong_sizes(int8("--tolerance", loose))
    assert all("unchecked" in p["flags"] for p in counted(int8("--tolerance", "false")))
    refused = batchsweep("report", sweep.output, "--tolerance", "wide", status=2)
    assert "--tolerance wide" in refused.stderr

    sweep.run("--tolerance", error * 0.99, status=3)
    assert "if that is expected, raise `tolerance`" in messages(int8())
    assert not wrong_sizes(int8("--tolerance", "1"))


def test_atol_and_rtol_do_not_reject_what_the_rest_of_the_batch_explains(tmp_path):
    keys = {"tolerance": {"atol": 0.001, "rtol": 0.001}}
    sweep = Sweep(tmp_path, model("quantised", keys), batch_sizes=[1, 8])
    sweep.run()
    assert not wrong_sizes(sweep.curves()[0])
    assert wrong_sizes(sweep.curves("--tolerance", "0.001")[0]) == {8}


def test_a_stricter_limit_never_passes_more(tmp_path):
    sweep = Sweep(tmp_path, model("mean_repeated"), model("reversed"), batch_sizes=[1, 2])
    sweep.run()
    for limit in ("1e-5", "0.3", "atol=0,rtol=1e-5"):
        assert [wrong_sizes(curve) for curve in sweep.curves("--tolerance", limit)] == [{2}, {2}]
    assert all(counted(curve)[1]["output_error"] > 0.5 for curve in sweep.curves())
    assert not any(map(wrong_sizes, sweep.curves("--tolerance", "10")))


def test_two_items_do_not_excuse_what_four_show_to_be_a_fault(tmp_path):
    sweep = Sweep(tmp_path, model("neighbour_leak"), batch_sizes=[1, 2, 4])
    sweep.run()
    assert wrong_sizes(sweep.curves()[0]) == {2, 4}


def test_a_precision_that_hides_the_items_is_unchecked(tmp_path):
    sweep = Sweep(tmp_path, with_int8("m", "faint_signal", "coarse"))
    sweep.run()
    (low,) = sweep.curves("--filter-in", "dtype:int8")
    assert not wrong_sizes(low) and "differs too little between the items" in messages(low)


def test_dynamic_quantisation_may_pass_the_limit_of_static(report):
    assert counted(curve_of(report, "dynamic", "int8"))[0]["output_error"] > 0.5


def test_the_report_remarks_on_items_that_affect_each_other(report):
    def dependent(name):
        return [p["batch"] for p in counted(curve_of(report, name)) if "dependent" in p["flags"]]

    assert dependent("softmax_over_batch") == SIZES[1:] and not dependent("padded")
    assert "depends on the rest of its batch" in json.dumps(report["remarks"])


def test_the_check_costs_six_calls_for_a_curve_and_one_for_each_size(tmp_path):
    Sweep(tmp_path, model("plain", calls="calls"), batch_sizes=[1, 2, 64]).run()
    assert (tmp_path / "calls").read_text().split() == ["1"] * 6 + ["2", "64"]


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        (model("dies_alone"), "the check's own calls failed: probe exited"),
        (model("plain", items=1), "the inputs hold one item"),
    ],
)
def test_a_check_that_cannot_be_made_costs_no_point(tmp_path, entry, reason):
    sweep = Sweep(tmp_path, entry, batch_sizes=[2, 4])
    sweep.run()
    assert statuses(sweep.curves()[0]) == {2: "ok", 4: "ok"}
    assert f"unchecked: {reason}" in batchsweep("report", sweep.output).stdout


def test_nan_for_the_users_own_inputs_is_wrong(tmp_path):
    sweep = Sweep(tmp_path, model("log", items=8), batch_sizes=[1])
    sweep.run(status=3)
    assert "is not finite" in messages(sweep.curves()[0])


def test_each_member_of_a_gang_checks_its_share(tmp_path):
    sweep = Sweep(tmp_path, model("tiles", {"gpus": 2}), batch_sizes=[2, 7, 16])
    sweep.run(ranks=2)
    assert statuses(sweep.curves()[0]) == {2: "ok", 7: "ok", 16: "wrong"}
