"""Every dtype that a spec accepts is either run by a probe, or refused by name."""

import json
import sys
from types import SimpleNamespace

import gpu_doubles
import pytest
from harness import LIBEXEC, batchsweep, need
from onnx_models import linear
from probe_client import Probe, describe

sys.path.append(str(LIBEXEC / "python"))

from batchsweep_probe import errors, request  # noqa: E402

FLOATS = {"fp32", "tf32", "fp16", "bf16", "fp64"}
BMM = {"bmm": {"m": 2, "k": 3, "n": 2}}


@pytest.fixture(scope="module")
def dtypes():
    schema = json.loads(batchsweep("check", "--schema").stdout)
    return schema["definitions"]["dtype"]["anyOf"][0]["enum"]


@pytest.mark.parametrize(
    ("program", "backend", "model", "expected"),
    [
        ("probe-cpu", "openblas", BMM, {"fp32", "fp64"}),
        ("probe-cuda", "cublas", BMM, FLOATS),
        ("probe-cuda", "nccl", {"allreduce": {"bytes_per_item": 8}}, FLOATS - {"tf32"}),
        ("probe-onnx", "onnx-cpu", None, {"fp32", "fp16", "int8"}),
    ],
)
def test_a_c_probe_runs_or_refuses_each(tmp_path, dtypes, program, backend, model, expected):
    need((LIBEXEC / program).exists(), f"{program} was not built")
    env, device = {"BATCHSWEEP_PYTHON": sys.executable}, None
    if program == "probe-cuda":
        env = gpu_doubles.environment(tmp_path)
        device = {"kind": "gpu", "id": gpu_doubles.ids(env)[0]}
    need(describe(LIBEXEC / program, env=env)[backend]["available"], f"{backend} is not installed")
    assert expected <= set(dtypes)
    for dtype in dtypes:
        entry = {**(model or linear(tmp_path)), "dtype": dtype}
        with Probe(LIBEXEC / program, env=env) as probe:
            if dtype in expected:
                assert probe.load(backend, entry, device)["dtype"] == dtype
                probe.outputs(2)
            else:
                assert dtype in probe.load(backend, entry, device, "unsupported")["message"]


def test_the_python_probe_casts_to_or_refuses_each(dtypes):
    assert set(request.ELEMENT_TYPES) == FLOATS <= set(dtypes)
    for dtype in set(dtypes) - FLOATS:
        with pytest.raises(errors.Unsupported, match=dtype):
            request.Load.element_type(SimpleNamespace(dtype=dtype))
