"""How command lines are parsed. `submit --dry-run` prints what was understood, so most use it."""

import json
import re
import shlex

import h5py
import pytest
from harness import BATCHSWEEP, batchsweep
from sweeps import Sweep, model

SUBMIT = ["submit", "--dry-run", "--gpus-per-node=0"]


@pytest.fixture
def folder(tmp_path):
    for name in "s.json", "-", "-s.json":
        (tmp_path / name).write_text(json.dumps({"models": [{"command": ["true"]}]}))
    return tmp_path


def submitted(folder, line, env=None):
    """The user's options for sbatch, and the words for `run`, with paths made relative again."""
    printed = batchsweep(*SUBMIT, *shlex.split(line), cwd=folder, env=env).stdout
    words = shlex.split(printed)
    script = words.index("--batchsweep") - 1
    for_run = words[words.index(str(BATCHSWEEP.resolve())) + 1 :]
    for_sbatch = words[words.index("--cpus-per-task=2") + 1 : script]
    return for_sbatch, " ".join(for_run).replace(f"{folder}/", "")


def commands():
    return re.findall(r"^  (\w+) ", batchsweep("--help").stdout, re.MULTILINE)


@pytest.mark.parametrize("env", [{}, {"POSIXLY_CORRECT": 1}])
@pytest.mark.parametrize(
    ("line", "for_run"),
    [
        ("s.json --fresh --output a", "s.json --output=a --fresh"),
        ("--output=a=b s.json", "s.json --output=a=b"),
        ("-o a s.json", "s.json --output=a"),
        ("s.json -oa", "s.json --output=a"),
        ("s.json -o=a", "s.json --output==a"),
        ("s.json -o a -o b", "s.json --output=b"),
        ("-o --fresh s.json", "s.json --output=--fresh"),
        ("-o --help s.json", "s.json --output=--help"),
        ("--output -- s.json", "s.json --output=--"),
        ("- -oa", "- --output=a"),
        ("--dim b=1 s.json -oa --dim=a=2", "s.json --output=a --dim=b=1 --dim=a=2"),
        ("s.json -oa --cache-dir c --", "s.json --output=a --cache-dir=c"),
    ],
)
def test_the_forms_of_a_flag(folder, line, for_run, env):
    assert submitted(folder, line, env) == ([], for_run)


def test_submit_passes_everything_after_two_dashes_to_sbatch(folder):
    for_sbatch, for_run = submitted(folder, "s.json -- -p '' --help -- x -o log")
    assert for_sbatch == ["-p", "", "--help", "--", "x", "-o", "log"]
    assert for_run == "s.json --output=results.h5"


def test_submit_passes_its_scripts_options_before_those_of_run(folder):
    line = "--fresh s.json --max-requeues 0 --max-restarts 1e1 --launcher mpirun -oa"
    script = "--launcher mpirun --max-restarts 10 --max-requeues 0"
    assert submitted(folder, line)[1] == f"{script} s.json --output=a --fresh"


def test_submit_passes_on_every_switch_that_it_shares_with_run(folder):
    def switches(command):
        return set(re.findall(r"^      (--[a-z-]+)  ", batchsweep(command, "-h").stdout, re.M))

    shared = sorted(switches("run") & switches("submit") - {"--health"})
    assert {"--fresh", "--retry-failed"} <= set(shared)
    assert submitted(folder, f"s.json {' '.join(shared)}")[1].split()[2:] == shared


def test_other_commands_take_operands_after_two_dashes(folder):
    assert "spec is valid" in batchsweep("check", "--", "-s.json", cwd=folder).stdout
    assert "--help: cannot be read" in batchsweep("check", "--", "--help", status=2).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("chek", 'unknown command "chek"; did you mean "check"?'),
        ("zzzzzz", 'unknown command "zzzzzz"; see --help'),
        ("run --fres", "run: unknown option --fres; did you mean --fresh?"),
        ("run --outpu=a", "run: unknown option --outpu; did you mean --output?"),
        ("run --outpu", "run: unknown option --outpu; did you mean --output?"),
        ("run -output a -fresh", "run: unknown option -f; see --help"),
        ("submit --max-re 1", "submit: unknown option --max-re;"),
        ("run --=a", "run: unknown option --;"),
        ("run -:", "run: unknown option -:;"),
        ("run --help --zzzzzz", "run: unknown option --zzzzzz; see --help"),
        ("run -o", "run: -o needs a value: -o FILE"),
        ("run --output", "run: --output needs a value: --output FILE"),
        ("run --output= a", "run: --output needs a value"),
        ("run -o ''", "run: -o needs a value"),
        ("run --fresh=", "run: --fresh takes no value"),
        ("run --fresh=no", "run: --fresh takes no value"),
        ("run -ho a", "run: -h takes no value"),
        ("compare a", "compare: needs BASE NEW"),
        ("compare a b ''", 'compare: unexpected argument ""'),
    ],
)
def test_bad_usage_gets_one_message(tmp_path, line, message):
    done = batchsweep(*shlex.split(line), cwd=tmp_path, status=2)
    assert message in done.stderr and done.stderr.count("\n") == 1 and not done.stdout


@pytest.mark.parametrize("line", ["-h", "a --help", "--help a b c", "--threshold x -h"])
def test_help_comes_before_the_checks_of_operands_and_values(line):
    assert batchsweep("compare", *line.split()).stdout.startswith("Usage: batchsweep compare")


def test_each_flag_is_listed_once_and_is_found_by_its_full_name():
    """Some names begin with others, such as --slow-script and --slow."""
    for command in commands():
        text = batchsweep(command, "--help").stdout
        flags = re.findall(r"^  (?:-\w,|   ) (--[a-z-]+)( \S)?", text, re.MULTILINE)
        assert len(dict(flags)) == len(flags) > 1
        words = [f"{name}=1" if value else name for name, value in flags]
        assert batchsweep(command, *words).stdout == text


def test_the_stored_command_keeps_its_order(tmp_path):
    sweep = Sweep(tmp_path, model(), batch_sizes=[1])
    words = ["run", "spec.json", "--fresh", "-o", sweep.output.name]
    batchsweep(*words, cwd=sweep.folder)
    with h5py.File(sweep.output) as file:
        (stored,) = file["runs"]["command"]
    assert json.loads(stored)[1:] == words
