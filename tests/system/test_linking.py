"""Which libraries the programs that `batchsweep` starts may load."""

import subprocess

from harness import BATCHSWEEP


def libraries(program):
    return subprocess.run(["ldd", program], capture_output=True, text=True).stdout


def test_no_probe_nor_the_reaper_loads_icu():
    """ICU loads the system's libstdc++, which can be too old for a probe's runtime."""
    folder = BATCHSWEEP.parents[1] / "libexec" / "batchsweep"
    programs = [path for path in folder.iterdir() if path.is_file()]
    assert {"probe-cpu", "probe-onnx", "probe-reaper"} <= {path.name for path in programs}
    assert "libicuuc" in libraries(BATCHSWEEP)
    assert [path.name for path in programs if "libicu" in libraries(path)] == []
