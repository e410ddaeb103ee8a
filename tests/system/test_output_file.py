"""What a run does to its result file: on a bad file system, beside the user's data, and midway."""

import fcntl
import os
import re
import shutil
import signal
import subprocess
import sys

import h5py
import numpy
from harness import BATCHSWEEP, BUILD, batchsweep, environment
from sweeps import Sweep, model, statuses, wait_until

HANGS_AT_4 = model(faults=[{"do": "hang", "batch": 4, "times": 1}])


def stored_points(path):
    """Each point's batch size and samples, as h5py sees them."""
    with h5py.File(path) as file:
        return {
            row["batch"]: list(file["samples"][row["samples_offset"] :][: row["samples_count"]])
            for row in file["points"][:]
            if row["model"] == b"m"
        }


def test_a_first_run_whose_folder_is_removed_writes_out_what_it_holds(tmp_path):
    sweep = Sweep(tmp_path, HANGS_AT_4, batch_sizes=[1, 2, 4])
    run = sweep.start()
    try:
        wait_until(lambda: any(e["batch"] == 4 for e in sweep.events("run")), "the hang")
        sweep.journal.parent.rename(tmp_path / "removed")
        shutil.rmtree(tmp_path / "removed", ignore_errors=True)
        assert run.wait(60) == 74
    finally:
        run.kill()
    assert "the results so far were written to results.h5" in sweep.log()
    with h5py.File(sweep.output) as file:
        assert list(file["runs"]["outcome"]) == [b"failed"]  # so it is not from a refresh
    assert stored_points(sweep.output) == {1: [1.25] * 4, 2: [1.5] * 4}
    assert "Measured 1 point and reused 2" in sweep.run().stderr


def add_own_data(path):
    with h5py.File(path, "r+") as file:
        file.attrs["ticket"] = "ABC-1"
        file["points"].attrs["checked"] = [1, 2]
        own = file.create_dataset("mine/prices", data=[1.5, 2.5], compression="gzip")
        own.attrs["of"] = file["curves"].ref
        file["shortcut"] = h5py.SoftLink("/mine/prices")
    path.chmod(0o600)


def assert_own_data(path):
    with h5py.File(path) as file:
        assert file.attrs["ticket"] == "ABC-1"
        assert list(file["points"].attrs["checked"]) == [1, 2]
        assert list(file["shortcut"]) == [1.5, 2.5]
        assert file[file["mine/prices"].attrs["of"]].name == "/curves"
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_rerun_keeps_the_users_own_data_and_the_files_mode(tmp_path):
    sweep = Sweep(tmp_path, model(), batch_sizes=[1, 2])
    sweep.run()
    add_own_data(sweep.output)
    before = sweep.output.read_bytes()
    assert "Measured 0 points" in sweep.run().stderr
    assert sweep.output.read_bytes() == before
    sweep.write(model(), batch_sizes=[1, 2, 4])
    sweep.run()
    assert set(stored_points(sweep.output)) == {1, 2, 4}
    assert_own_data(sweep.output)
    batchsweep("merge", sweep.output, "-o", sweep.output)
    assert_own_data(sweep.output)


def test_merge_joins_the_users_groups_and_names_what_clashes(tmp_path):
    for name, value in ("a", 1), ("b", 2):
        sweep = Sweep(tmp_path / name, model(name), batch_sizes=[1])
        sweep.run()
        with h5py.File(sweep.output, "r+") as file:
            file[f"notes/deep/{name}"] = file["notes/price"] = file.attrs["night"] = value
    done = batchsweep("merge", "a/results.h5", "b/results.h5", "-o", "all.h5", cwd=tmp_path)
    with h5py.File(tmp_path / "all.h5") as file:
        assert {name: data[()] for name, data in file["notes/deep"].items()} == {"a": 1, "b": 2}
        assert file["notes/price"][()] == file.attrs["night"] == 1
    left_out = re.findall(r"(\w)/results.h5: your own (\S+) is left out", done.stderr)
    assert left_out == [("b", "/notes/price"), ("b", "/@night")]
    assert "warning" not in batchsweep("merge", "all.h5", "-o", "./all.h5", cwd=tmp_path).stderr


def test_what_is_added_while_the_file_is_being_replaced_is_kept(tmp_path):
    sweep = Sweep(tmp_path, model(), batch_sizes=[1])
    sweep.run()
    with h5py.File(sweep.output, "r+") as file:
        file["large"] = numpy.ones(25_000_000)
    draft = tmp_path / "results.h5.partial"
    with subprocess.Popen([BATCHSWEEP, "merge", sweep.output, "-o", sweep.output]) as merge:
        wait_until(lambda: draft.exists() and draft.stat().st_size > 1e6, "a draft", period=0.001)
        merge.send_signal(signal.SIGSTOP)
        try:
            add_own_data(sweep.output)
        finally:
            merge.send_signal(signal.SIGCONT)
    assert merge.returncode == 0
    assert_own_data(sweep.output)


def test_what_is_added_to_a_large_file_during_a_run_is_kept(tmp_path):
    """A run keeps such a file open, so HDF5 has its earlier state in a cache."""
    sweep = Sweep(tmp_path, model(), batch_sizes=[1])
    sweep.run()
    with h5py.File(sweep.output, "r+") as file:
        file["large"] = range(200_000)
    sweep.write(model(faults=[{"do": "hang", "batch": 2}]), batch_sizes=[1, 2])
    run = sweep.start()
    try:
        wait_until(lambda: any(e["batch"] == 2 for e in sweep.events("run")), "the hang")
        add_own_data(sweep.output)
        run.terminate()
        assert run.wait(60) == 75, sweep.log()
    finally:
        run.kill()
    assert_own_data(sweep.output)


def test_h5py_reads_a_run_in_progress(tmp_path):
    sweep = Sweep(tmp_path, HANGS_AT_4, batch_sizes=[1])
    sweep.run()
    add_own_data(sweep.output)
    sweep.write(HANGS_AT_4, batch_sizes=[1, 2, 4])
    with h5py.File(sweep.output) as opened_before:
        run = sweep.start()
        try:
            wait_until(lambda: 2 in stored_points(sweep.output), "a refresh", period=0.2)
            assert run.poll() is None
        finally:
            run.kill()
            run.wait()
        assert opened_before["points"]["batch"].max() == 1
    assert stored_points(sweep.output) == {1: [1.25] * 4, 2: [1.5] * 4}
    assert_own_data(sweep.output)
    shutil.rmtree(sweep.journal.parent)
    assert "Measured 1 point and reused 2" in sweep.run().stderr


def test_the_longest_name_works_and_a_longer_one_is_refused_at_the_start(tmp_path):
    sweep = Sweep(tmp_path, model(), batch_sizes=[1])
    limit = os.pathconf(tmp_path, "PC_NAME_MAX") - len(".partial")
    refusal = sweep.run("-o", "x" * (limit + 1), status=2).stderr
    assert f"has {limit + 1} bytes, and the limit there is {limit}" in refusal
    assert os.listdir(tmp_path) == ["spec.json"]
    sweep.run("-o", "x" * limit)
    assert set(stored_points(tmp_path / ("x" * limit))) == {1}


def test_a_file_that_another_program_has_locked_is_read(tmp_path):
    sweep = Sweep(tmp_path, model(), batch_sizes=[1])
    sweep.run()
    with open(sweep.output) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert statuses(sweep.curve()) == {1: "ok"}


def test_a_file_system_without_locks(tmp_path):
    env = {
        "LD_PRELOAD": BUILD / "doubles" / "libno_locks.so",
        "ASAN_OPTIONS": "verify_asan_link_order=0",
        "HDF5_USE_FILE_LOCKING": "TRUE",
    }
    sweep = Sweep(tmp_path, model(), batch_sizes=[1])
    assert "Measured 1 point" in sweep.run(env=env).stderr
    assert "reused 1" in sweep.run(env=env).stderr
    batchsweep("merge", sweep.output, "-o", tmp_path / "copy.h5", env=env)
    batchsweep("report", tmp_path / "copy.h5", env=env)
    reader = [sys.executable, "-c", f"import h5py; h5py.File({str(sweep.output)!r})"]
    plain = subprocess.run(reader, env=environment(env), capture_output=True, text=True)
    assert "No locks available" in plain.stderr, "the double has no effect"
