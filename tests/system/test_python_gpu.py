"""The Python probe's own calls to the driver, on the GPU doubles."""

import subprocess
import sys

import gpu_doubles
import pytest
from harness import LIBEXEC, environment
from python_probe import BYTECODE, need_frameworks

TRITON = """
from batchsweep_probe.engines.torch_compile import TorchTriton
from batchsweep_probe.request import Load
TorchTriton(Load(None, {}, {}, %r, "GPU-double", 1, 0, ""), None, None, None, Gpu("", False))
"""


def last_line(folder, code, **doubles):
    variables = {**gpu_doubles.environment(folder, **doubles), **BYTECODE}
    done = subprocess.run(
        [sys.executable, "-c", f"from batchsweep_probe.gpu import Gpu\n{code}"],
        env=environment({**variables, "PYTHONPATH": LIBEXEC / "python"}),
        capture_output=True,
        text=True,
    )
    return (done.stderr if done.returncode else done.stdout).splitlines()[-1]


def test_l2_is_flushed_only_on_request(tmp_path):
    code = "gpu = Gpu('GPU-1', %s); gpu.warm_clocks(); gpu.flush_l2(); print(gpu.context_bytes)"
    assert last_line(tmp_path, code % False, fault="l2_flush:fail") == str(2**21)
    assert "cannot use GPU-1: cuMemsetD8" in last_line(tmp_path, code % True, fault="l2_flush:fail")


@pytest.mark.parametrize("dtype, sms, words", [("fp16", 58, "has 58"), ("fp64", 68, "fp64")])
def test_triton_is_unsupported_where_inductor_has_no_template(tmp_path, dtype, sms, words):
    need_frameworks("torch")
    line = last_line(tmp_path, TRITON % dtype, sms=sms)
    assert "Unsupported: Inductor" in line and words in line
