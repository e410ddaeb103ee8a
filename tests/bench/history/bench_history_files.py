"""`history` on many nights' files: whether its time is linear, and its memory beside `report`'s."""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "system"))

from harness import command  # noqa: E402
from nights import Night, latencies  # noqa: E402

NIGHTS = CURVES = 300
SIZES = [2**power for power in range(10)]


def write(folder: Path) -> list[Path]:
    """Every tenth curve has a step half way."""
    noise = random.Random(1)
    files = []
    for index in range(NIGHTS):
        night = Night(index, host=f"node{noise.randrange(50)}", driver=str(index // 50))
        for curve in range(CURVES):
            speed = noise.gauss(1, 0.02) * (0.9 if curve % 10 == 0 and index >= NIGHTS / 2 else 1)
            night.measure(f"model{curve}", points=latencies(speed, SIZES))
        files.append(night.write(folder / f"{index}.h5"))
    return files


def cost(*args: str | Path) -> tuple[float, float]:
    """CPU seconds, and peak memory in MB, which is never less than this script's."""
    child = subprocess.Popen(command(*args), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 3)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = write(folder)
        costs = {
            "tenth": cost("history", *files[: NIGHTS // 10]),
            "history": cost("history", *files),
            "json": cost("history", *files, "--format=json"),
            "html": cost("history", *files, "--html", folder / "page.html"),
            "report": cost("report", *files),
        }
        print(f"the page: {(folder / 'page.html').stat().st_size / 1e6:.0f} MB", file=sys.stderr)
    for what, (seconds, megabytes) in costs.items():
        print(f"{what}: {seconds:.2f} s of CPU time, {megabytes:.0f} MB", file=sys.stderr)
    rows = [
        (f"time over that for {NIGHTS // 10}", costs["history"][0] / costs["tenth"][0], 15),
        ("memory over that of `report`", costs["history"][1] / costs["report"][1], 0.25),
    ]
    for what, ratio, limit in rows:
        what = f"`history` on {NIGHTS} files of {CURVES} curves, {what}"
        print(f"{what}\t{ratio:.2f}x\tat most {limit}x\t{'met' if ratio <= limit else 'missed'}")


if __name__ == "__main__":
    main()
