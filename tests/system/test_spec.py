"""Specs, the flags that override them, and the commands `check`, `backends` and `init`."""

import json
import re
import shutil
import subprocess

import jsonschema
import onnx
import pytest
from harness import BATCHSWEEP, ROOT, batchsweep, environment

SCHEMA = json.loads((ROOT / "docs" / "spec.schema.json").read_text())
BMM = {"bmm": {"m": 1, "k": 2, "n": 3}}
COMMAND = {"command": ["true"]}


def write_probe_double(path, backends):
    path.write_text(f"#!/bin/sh\necho banner\necho '{json.dumps({'backends': backends})}'\n")
    path.chmod(0o755)


@pytest.fixture
def program(tmp_path):
    """Runs batchsweep beside doubles of the probes, so that what is installed is known."""
    libexec = tmp_path / "prefix" / "libexec" / "batchsweep"
    libexec.mkdir(parents=True)
    (tmp_path / "prefix" / "bin").mkdir()
    copy = shutil.copy(BATCHSWEEP, tmp_path / "prefix" / "bin")
    write_probe_double(
        libexec / "probe-cpu",
        {
            "openblas": {"available": True, "versions": {"openblas": "1.2"}},
            "onednn": {"available": False, "reason": "built without it"},
        },
    )
    write_probe_double(libexec / "probe-cuda", {"cublas": {"available": True}})

    def run(*args, status=0):
        done = subprocess.run(
            [copy, *args], cwd=tmp_path, env=environment(), capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done

    return run


def plan(program, *args):
    return json.loads(program("check", *args, "--format", "json").stdout)["plan"]


def write_onnx(path, **shapes):
    values = [
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
        for name, shape in shapes.items()
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph([], "g", values, values[:1])), path)


def test_the_published_schema_is_the_programs():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    printed = json.loads(batchsweep("check", "--schema").stdout)
    assert printed == SCHEMA, "run: batchsweep check --schema > docs/spec.schema.json"


def test_the_manual_names_every_key_and_flag():
    manual = (ROOT / "docs" / "spec.md").read_text()
    keys = [*SCHEMA["properties"], *SCHEMA["definitions"]["model"]["properties"]]
    for family in ("measure", "search"):
        names, *objects = SCHEMA["definitions"][family]["anyOf"]
        keys += names["enum"] + [key for each in objects for key in each["properties"]]
    flags = set(re.findall(r"--[a-z-]+", batchsweep("check", "--help").stdout)) - {"--help"}
    assert [key for key in keys if f"`{key}`" not in manual] == []
    assert [flag for flag in flags if flag not in manual] == []


VALUES = [
    *(None, True, False, 0, 1, -1, 1.5, 31, 32, 2**31, 2**41, "", [], {}, [0], [1, 2], [[1]]),
    *("true", ["true"], "fp16", ["fp16", 1], "tensor", ["data"], "per_device", "all", "num_steps"),
    *({"a": 1}, {"a": None}, {"a": [1, 2]}, {"a": []}, {"atol": 0.5}, {"atol": -1}),
    *({"new_tokens": 2}, {"prompt_tokens": [1, 2]}, {"prompt_tokens": 0}, {"new_tokens": []}),
    *({"file": "true"}, {"names": {}}, {"file": "true", "names": {"a": "b"}}),
    *({"num_steps": 3}, {"num_steps": 0}, {"strategy": "all", "num_steps": 3}, {"strategy": 1}),
    *({"strategy": "saturation", "throughput_backoff_limit": 0}, {"max_cv_ratio": 1.5}),
]


def entries_to_compare():
    for key in SCHEMA["definitions"].keys() - {"model"}:
        for value in VALUES:
            # Left out: a truth in quotes, which is not clean, and texts that name no file or label.
            names_nothing = isinstance(value, str | list) and key in {"files", "inputs", "baseline"}
            if not (
                names_nothing and value or key in {"tolerance", "generate"} and value == "true"
            ):
                model = {**COMMAND, "generate": True} if key.endswith("budget_ms") else COMMAND
                yield {**model, key: value} if key != "unpack" else {**BMM, key: value}
    kinds = [
        BMM,
        COMMAND,
        {"mlp": {"layers": [1, 2]}},
        {"onnx": "true"},
        {"python": "a:f"},
        {"server": ["true", "{port}"]},
        {"allreduce": {"bytes_per_item": 4}},
        {"copy": {"bytes_per_item": 4, "direction": "to_host"}},
    ]
    extras = [
        *({}, BMM, {"other": 1}, {"canary": False}, {"name": 1}, {"parallel": "tensor"}),
        *({"backends": ["openblas"]}, {"backends": "jax"}, {"dims": {"a": 1}}, {"unpack": "a:f"}),
        *({"inputs": "true"}, {"files": ["true"]}, {"backends": "nccl", "baseline": "nccl"}),
    ]
    yield from ({**kind, **extra} for kind in kinds for extra in extras)
    yield from ({}, {"bmm": {"m": 1}}, {"mlp": {"layers": [1]}}, {"command": []}, {"onnx": ""})


def test_the_schema_and_the_parser_agree(program, tmp_path):
    (tmp_path / "true").touch()
    validator = jsonschema.Draft7Validator(SCHEMA)
    tops = [{"canary": False}, {"canary": BMM}, {"canary": 1}, {"backends": ["x"]}, {"name": "x"}]
    specs = [{"models": [entry]} for entry in entries_to_compare()]
    specs += [{"models": [COMMAND], **top} for top in tops] + [{}, [], {"models": []}]
    verdicts = []
    for spec in specs:
        (tmp_path / "s.json").write_text(json.dumps(spec))
        verdicts.append(validator.is_valid(spec))
        try:
            program("check", "s.json", status=0 if verdicts[-1] else 2)
        except AssertionError as error:
            pytest.fail(f"the schema says {verdicts[-1]} of {spec}: {error}")
    assert verdicts.count(True) > 100 and verdicts.count(False) > 100


@pytest.mark.parametrize("name", ["bmm.json", "mlp.json"])
def test_examples_are_clean_specs(program, name):
    jsonschema.validate(json.loads((ROOT / "examples" / name).read_text()), SCHEMA)
    assert any(row["status"] == "planned" for row in plan(program, ROOT / "examples" / name))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_spec_as_people_write_it_gives_the_clean_plan(program, tmp_path, encoding):
    folder = tmp_path / "мои [модели]"
    write_onnx(folder / "模型 1.onnx", x=["n"])
    clean = {"models": [{"onnx": "模型 1.onnx"}, {**BMM, "backends": ["openblas"]}], "gpus": [2]}
    (folder / "clean.json").write_text(json.dumps(clean))
    written = """// the sweep
    {"Models": [{"ONNX": "模型*.onnx",}, /* and */
      {"bmm": {"M": "1", "K": 2, "N": 3.0}, "Backends": ["OpenBLAS",]},], "GPUs": "2",}"""
    (folder / "written.json").write_text(written, encoding=encoding, newline="\r\n")
    expected = plan(program, folder / "clean.json")
    assert expected[0]["model"] == "模型 1"
    assert plan(program, folder / "written.json") == expected


def test_flags_override_the_spec(program, tmp_path):
    models = [
        {**BMM, "backends": ["onednn"], "baseline": "onednn", "batch_sizes": [5], "dtype": "bf16"},
        {**COMMAND, "backends": ["mine"], "dims": {"a": 1, "b": 2}},
    ]
    (tmp_path / "s.json").write_text(json.dumps({"models": models, "search": "till_oom"}))
    flags = """--backends OpenBLAS --batch-sizes 4,2 --batch-sizes 64 --max-batch-size 8 --dim b=3,4
        --dtype fp32 --measure num_steps=3 --search all --gpus 1,2 --placement per_device
        --latency-budget-ms 2.5 --memory-limit-mb 100"""
    rows = plan(program, "s.json", *flags.split())
    assert [(row["backend"], row["variant"]) for row in rows] == [
        ("openblas", "fp32"),
        ("mine", "fp32 a=1 b=3"),
        ("mine", "fp32 a=1 b=4"),
    ]
    common = {
        "batch_sizes": "2, 4",
        "measure": "num_steps,num_steps=3",
        "search": "all",
        "gpus": "1, 2",
        "placement": "per_device",
        "latency_budget_ms": 2.5,
    }
    assert all(common.items() <= row.items() for row in rows)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "name a spec"),
        ("gone.json", "gone.json: cannot be read"),
        ("gone.onnx", "gone.onnx cannot be read"),
        ("/dev/zero", "limit of 16 MiB"),
        ("m.onnx s.json", "either one spec or only models"),
        ("m.onnx --health", "give it no spec"),
        ("m.onnx --dim 5", "--dim 5: needs an axis"),
        ("m.onnx --batch-sizes 1,x", 'not "x"'),
        ("m.onnx --backends onnx-cpuu", 'did you mean "onnx-cpu"?'),
        ("m.onnx --backends openblas", "names none that runs these models"),
        ("m.onnx --measure num_steps,num_step=3", 'did you mean "num_steps"?'),
    ],
)
def test_bad_usage_gets_one_message(program, tmp_path, words, message):
    (tmp_path / "m.onnx").touch()
    done = program("check", *words.split(), status=2)
    assert message in done.stderr and done.stderr.count("\n") == 1 and not done.stdout


def test_check_says_what_it_leaves_out(program, tmp_path):
    models = [
        {"name": "a\x1b[31m", **BMM},
        {"name": "named", **BMM, "backends": ["onednn"]},
        {"name": "boxed", **BMM, "backends": ["onednn"], "launcher": ["env"]},
    ]
    (tmp_path / "s.json").write_text(json.dumps({"models": models}))
    rows = {(row["model"][0], row["backend"]): row for row in plan(program, "s.json")}
    assert rows["a", "openblas"]["status"] == rows["b", "onednn"]["status"] == "planned"
    assert rows["a", "onednn"]["status"] == rows["a", "cublas"]["status"] == "left_out"
    assert rows["n", "onednn"]["status"] == "fails"
    table = program("check", "s.json").stdout
    assert re.search("onednn +built without it; install libdnnl-dev", table)
    assert re.search("cublas +no GPU here", table)
    assert "has 2 curves" in table and "\x1b" not in table


def test_check_tells_the_canary_from_the_models(program, tmp_path):
    spec = {"canary": {**COMMAND, "name": "bird"}, "models": [COMMAND]}
    (tmp_path / "s.json").write_text(json.dumps(spec))
    assert [row["kind"] for row in plan(program, "s.json")] == ["canary", "sweep"]
    table = program("check", "s.json").stdout
    assert "bird (canary)" in table and "has 1 curve." in table


def test_health_needs_no_spec(program):
    rows = plan(program, "--health")
    assert {row["backend"] for row in rows} == {"cublas", "cuda-copy", "openblas", "memcpy"}
    assert {(row["placement"], row["search"]) for row in rows} == {("per_device", "all")}


def test_backends_tells_not_installed_from_no_gpu(program):
    listed = json.loads(program("backends", "--format", "json").stdout)["backends"]
    rows = {row["backend"]: (row["status"], row["detail"]) for row in listed}
    assert rows["openblas"] == ("available", "openblas 1.2")
    assert rows["cublas"][0] == "no GPU here"
    assert rows["onednn"][0] == rows["nccl"][0] == rows["onnx-cpu"][0] == "not installed"
    assert "ONNXRUNTIME_ROOT" in rows["onnx-cpu"][1]
    assert "onednn:\n  built without it\n  install libdnnl-dev" in program("backends").stdout


def test_init_writes_the_axes_that_it_finds(program, tmp_path):
    write_onnx(tmp_path / "a" / "model.onnx", ids=["n", "seq"], mask=["n", "seq"], scale=[4])
    write_onnx(tmp_path / "b" / "model.onnx", x=["seq", "batch", 8])
    write_onnx(tmp_path / 'fixed "1".onnx', x=[1, 3])
    (tmp_path / "specs").mkdir()
    done = program("init", "*/model.onnx", 'fixed "1".onnx', "-o", "specs/s.json")
    assert "no dynamic batch axis" in done.stderr
    written = (tmp_path / "specs" / "s.json").read_text()
    assert json.loads(written)["models"] == [
        {
            "name": "a/model",
            "onnx": "../a/model.onnx",
            "dims": {"seq": 128},
            "batch_dim": {"scale": None},
        },
        {"name": "b/model", "onnx": "../b/model.onnx", "dims": {"seq": 128}, "batch_dim": {"x": 1}},
        {"name": 'fixed "1"', "onnx": '../fixed "1".onnx'},
    ]
    jsonschema.validate(json.loads(written), SCHEMA)
    program("check", "specs/s.json")
    assert (
        "exists already" in program("init", "a/model.onnx", "-o", "specs/s.json", status=2).stderr
    )
    assert (tmp_path / "specs" / "s.json").read_text() == written
    assert json.loads(program("init", "a/model.onnx").stdout)["models"][0]["onnx"] == "a/model.onnx"


def test_init_refuses_what_is_no_model(program, tmp_path):
    (tmp_path / "m.onnx").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "m.onnx" in program("init", "m.onnx", "-o", "s.json", status=2).stderr
    assert not (tmp_path / "s.json").exists()
