"""The manual's examples run, and its links are valid."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest
from harness import BATCHSWEEP, LIBEXEC, ROOT, environment, need

PAGES = sorted(
    str(page.relative_to(ROOT)) for at in ("*.md", "docs/*.md") for page in ROOT.glob(at)
)
FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def examples(page):
    """Each runnable block, as its line, language and code."""
    text = (ROOT / page).read_text()
    return [
        (text.count("\n", 0, block.start()) + 1, block[2], re.sub(f"(?m)^{block[1]}", "", block[3]))
        for block in FENCED.finditer(text)
        if block[2] in RUNNERS
    ]


def prose(path):
    return FENCED.sub("", path.read_text())


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)])
def test_a_pages_examples_run_in_order(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    path = [BATCHSWEEP.parent, Path(sys.executable).parent, os.environ["PATH"]]
    # The examples may ask for more ranks than this machine has cores, under Open MPI 4 or 5.
    env = {
        "PATH": os.pathsep.join(map(str, path)),
        "OMPI_MCA_rmaps_base_oversubscribe": 1,
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    }
    for line, language, code in examples(page):
        if re.search(r"examples/(tiny\.onnx|onnx\.json)", code):
            need((LIBEXEC / "probe-onnx").exists(), "the example needs the ONNX probe")
        done = subprocess.run(
            [*RUNNERS[language], code],
            cwd=tmp_path,
            env=environment(env),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, f"{page}:{line}:\n{code}\n{done.stdout}{done.stderr}"


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_are_valid(page):
    source = ROOT / page
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", re.sub(r"`[^`\n]*`", "", prose(source))):
        name, _, anchor = unquote(link).partition("#")
        target = source.parent / name if name else source
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


def test_the_readme_links_to_every_page():
    readme = prose(ROOT / "README.md")
    assert not [page for page in PAGES if page.startswith("docs/") and f"]({page}" not in readme]
