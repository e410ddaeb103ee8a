"""The manual's enroot recipe, with the ONNX probe in an image that holds little more than glibc."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from harness import BUILD, LIBEXEC, ROOT, need
from onnx_models import echo, value
from sweeps import Sweep, statuses

ENROOT = [
    "unshare",
    "--mount",
    sys.executable,
    str(ROOT / "tests" / "doubles" / "enroot_double.py"),
]
RUNTIME = (LIBEXEC / "onnxruntime" / "libonnxruntime.so").resolve()


def add_to_image(image, file, wanted):
    """Copies those of the file's libraries whose names match."""
    listed = subprocess.run(["ldd", file], capture_output=True, text=True).stdout
    for library in re.findall(rf"(/\S*/(?:{wanted})\S*) \(0x", listed):
        (image / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, image / library[1:])


@pytest.fixture
def image(tmp_path):
    need(RUNTIME.exists(), "the ONNX probe was not built")
    allowed = subprocess.run([*ENROOT[:2], "true"], capture_output=True).returncode == 0
    need(allowed, "a container needs root, and the right to make namespaces")
    folder = tmp_path / "image"
    (folder / "usr" / "bin").mkdir(parents=True)
    shutil.copy(shutil.which("env"), folder / "usr" / "bin")
    add_to_image(folder, RUNTIME, "(?!libonnx)")
    return folder


def sweep_in(image, **keys):
    manual = (ROOT / "docs" / "slurm.md").read_text().partition("### Pyxis and enroot")[2]
    recipe = json.loads(re.search(r"```json\n(.*?)```", manual, re.DOTALL)[1])
    shared = [f"--mount={folder}:{folder}" for folder in (BUILD, RUNTIME.parent)]
    ours = {
        "enroot": ENROOT,
        "/shared:/shared": [f"{image.parent}:{image.parent}", *shared],
        "/shared/ngc.sqsh": [str(image)],
        "--chdir=/shared/sweep": [f"--chdir={image.parent}"],
    }
    launcher = [part for word in recipe["models"][0]["launcher"] for part in ours.get(word, [word])]
    onnx = echo(image.parent, value("x", ["n", 2]))["onnx"]
    entry = {"name": "m", "onnx": onnx, "launcher": launcher, **keys}
    return Sweep(image.parent, entry, batch_sizes=[1, 2])


def test_the_onnx_probe_carries_what_it_needs(image):
    sweep = sweep_in(image)
    sweep.run()
    assert statuses(sweep.curve()) == {1: "ok", 2: "ok"}


def test_npz_samples_need_only_the_libraries_that_the_manual_names(image):
    np.savez(image.parent / "s.npz", x=np.ones((4, 2), np.float32))
    sweep = sweep_in(image, inputs="s.npz")
    assert "the reader of .npz does not load here" in sweep.run(status=3).stderr
    add_to_image(image, LIBEXEC / "samples-npz.so", r"libz\.|libbz2|libcrypto")
    sweep.run("--retry-failed")
    assert statuses(sweep.curve()) == {1: "ok", 2: "ok"}
