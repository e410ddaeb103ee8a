"""How the cost of `batchsweep check` grows from 1,000 to 10,000 models."""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = Path(os.environ.get("BATCHSWEEP_BUILD", Path(__file__).resolve().parents[3] / "build"))
SMALL, LARGE, REPEATS, TARGET = 1_000, 10_000, 5, 12


def write_spec(folder: Path, count: int) -> Path:
    """Command models, so that no probe is asked what is installed: that constant would flatter."""
    models = [
        {"name": f"model-{i}", "command": ["./probe", str(i)], "dims": {"length": [128, 512]}}
        for i in range(count)
    ]
    path = folder / f"{count}.json"
    path.write_text(json.dumps({"models": models, "batch_sizes": [1, 8, 64]}, indent=1))
    return path


def cpu_seconds(spec: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    for _ in range(REPEATS):
        subprocess.run(
            [BUILD / "bin" / "batchsweep", "check", spec], stdout=subprocess.DEVNULL, check=True
        )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) / REPEATS


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "probe").touch(mode=0o755)
        small, large = (cpu_seconds(write_spec(folder, count)) for count in (SMALL, LARGE))
    print(f"check: {small:.3f} s and {large:.3f} s of CPU time", file=sys.stderr)
    ratio = large / small
    verdict = "met" if ratio <= TARGET else "missed"
    print(f"check, {LARGE:,} models over {SMALL:,}\t{ratio:.1f}x\tat most {TARGET}x\t{verdict}")


if __name__ == "__main__":
    main()
