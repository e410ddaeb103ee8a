"""packaging/install.sh: one installation by a user without root, which is moved and then used."""

import os
import platform
import shutil
import signal
from pathlib import Path

import h5py
import pytest
from cluster_user import (
    OVERSUBSCRIBE,
    User,
    check_results,
    newest_glibc,
    output,
    outside_library_folders,
    traces_of_the_builder,
    write_spec,
)
from harness import need
from slurm_cluster import Cluster

NVCC = shutil.which("nvcc")
LMOD = Path("/usr/share/lmod/lmod/libexec/lmod")

# The daemons of Open MPI 5 ignore `lo`, which is the private cluster's only interface.
ADD_INTERFACE = """ip link add eth0 type veth peer name eth1; ip address add 127.0.1.1/32 dev eth0
    ip link set eth0 up; ip link set eth1 up"""


@pytest.fixture(scope="module")
def user():
    with User() as user:
        yield user


@pytest.fixture(scope="module")
def prefix(user):
    cuda, path = ("site", [Path(NVCC).resolve().parent]) if NVCC else ("none", [])
    return user.install("--cuda", cuda, "--load", "site/1", path=path)


def test_it_runs_a_sweep_whatever_libraries_and_settings_other_modules_offer(user, prefix):
    folder = user.new_folder()
    offered = folder / "lib"
    offered.mkdir()
    for name in "libmpi.so.40", "libstdc++.so.6", "libhwloc.so.15", "libopenblas.so.0":
        (offered / name).write_text("would not load")
    probe = prefix / "share/batchsweep/examples/command/probe.py"
    command = ["sh", "-c", 'echo "$LD_LIBRARY_PATH" >seen; exec python3 "$0"', str(probe)]
    write_spec(prefix, folder, {"name": "own", "command": command})
    sweep = ["mpirun", *OVERSUBSCRIBE, "batchsweep", "run", "spec.json"]
    env = {"LD_LIBRARY_PATH": offered, "OMPI_MCA_pml": "ucx", "OMPI_MCA_btl": "self,vader,openib"}
    env |= {"OMPI_MCA_mtl": "psm2", "OMPI_MCA_osc": "ucx", "OMPI_MCA_coll": "hcoll"}
    user.run(*sweep, cwd=folder, path=[prefix / "bin"], env=env)
    check_results(user, prefix, folder)
    assert (folder / "seen").read_text() == f"{offered}\n"


def test_its_mpirun_keeps_a_line_that_stderr_interrupts(user, prefix):
    script = 'for part; do printf %s "$part"; sleep 0.1; echo log >&2; done'
    parts = "a\n", "b", "c", "d\n"
    done = user.run(prefix / "bin" / "mpirun", "-n", 1, "sh", "-c", script, "sh", *parts)
    assert done.stdout == "".join(parts)


def test_ucx_neither_patches_the_c_library_nor_undoes_nohup(user, prefix):
    """Looks at the program while it waits on a pipe. A patched page of code becomes anonymous."""
    script = """mkfifo a.csv; nohup "$0" aggregate a.csv & exec 3>a.csv
        awk '/^SigIgn/ { print $2 }' /proc/$!/status
        awk '/^[0-9a-f]+-/ { code = /r-xp.*libc.so/ }
            code && /^Anonymous/ { print $2 }' /proc/$!/smaps
    """
    words = "timeout", 60, "sh", "-c", script, prefix / "bin" / "batchsweep"
    ignored, *patched = user.run(*words, cwd=user.new_folder()).stdout.split()
    assert int(ignored, 16) & 1 << (signal.SIGHUP - 1)
    assert patched == ["0"]


def test_it_has_the_licences_of_what_it_holds_and_no_others(prefix):
    for package in "openmpi", "hdf5", "onnxruntime-cpp", "libopenblas", "onednn", "xxhash":
        assert list(prefix.glob(f"share/doc/batchsweep/licenses/{package}-[0-9]*/*")), package
    assert os.listdir(prefix / "libexec/batchsweep/lib") == ["libxxhash.so.0"]


def test_it_has_the_cuda_backends(user, prefix):
    need(NVCC, "there is no CUDA Toolkit")
    lines = user.run(prefix / "bin" / "batchsweep", "backends").stdout.splitlines()
    (cublas,) = [line for line in lines if line.startswith("cublas ")]
    assert "cuda 1" in cublas


def test_no_binary_needs_more_than_rhel_8s_glibc(prefix):
    assert (2, 17) <= newest_glibc(prefix) <= (2, 28)


def test_it_holds_no_path_but_that_of_the_sites_cuda(user, prefix):
    assert traces_of_the_builder(user, prefix) == []
    for folder in outside_library_folders(prefix):
        assert list(Path(folder).glob("libcudart.so*")), folder


@pytest.mark.parametrize("glibc", ["2.28", "2.34"])
def test_it_runs_a_sweep_on_nothing_but_rhels_glibc_and_a_shell(user, prefix, glibc, tmp_path):
    """conda-forge's sysroots are the glibc packages of AlmaLinux 8 and 9, which rebuilds RHEL."""
    system = user.folder / f"glibc-{glibc}"
    sysroot = f"sysroot_linux-{platform.machine().removeprefix('x86_')}={glibc}"
    channel = ["--override-channels", "--channel", "conda-forge"]
    output("micromamba", "create", "-y", *channel, "-p", system, sysroot, "bash", "coreutils")
    (root,) = system.glob("*/sysroot")
    script = """set -e; root=$1 system=$2 folder=$3; shift 3
        for shared in /proc /sys /dev "$folder"; do
            mkdir -p "$root$shared"; mount --rbind "$shared" "$root$shared"
        done
        ln -s "$system/bin" "$root/bin"; ln -s /bin/bash "$root/usr/bin"; ln -sf bash "$root/bin/sh"
        cp /etc/passwd /etc/hosts "$root/etc"
        chmod 1777 "$root/tmp"
        exec chroot --userspec=65534:65534 "$root" /bin/env -i -C "$@"
    """
    folder = user.new_folder()
    write_spec(prefix, folder)
    inside = "getconf GNU_LIBC_VERSION && mpirun --oversubscribe -n 2 batchsweep run spec.json"
    variables = [f"PATH={prefix}/bin:/usr/bin:/bin", f"HOME={user.home}"]
    enter = ["unshare", "--mount", "sh", "-c", script, "sh", root, system, user.folder, folder]
    printed = output(*enter, *variables, "sh", "-c", inside, timeout=120)
    assert printed.startswith(f"glibc {glibc}\n")
    check_results(user, prefix, folder)


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_it_runs_a_job_on_two_nodes(user, prefix, launcher):
    folder = user.new_folder()
    probe = prefix / "share/batchsweep/examples/command/probe.py"
    command = ["sh", "-c", 'echo "[$LD_LIBRARY_PATH]" >>seen; exec python3 "$0"', str(probe)]
    write_spec(prefix, folder, {"name": "own", "command": command})
    submit = ["batchsweep", "submit", "spec.json", "--nodes", 2, "--gpus-per-node", 0]
    with Cluster() as cluster:
        cluster.call("sh", "-ec", ADD_INTERFACE)
        names = "SLURM_CONF", "OMPI_MCA_btl_tcp_if_include"
        env = {name: cluster.environment[name] for name in names}
        words = user.command(*submit, "--launcher", launcher, path=[prefix / "bin"], env=env)
        job = cluster.call(*words, cwd=folder).stdout.strip()
        state = cluster.wait_for_end(job)["JobState"]
        assert state == "COMPLETED", (folder / f"slurm-{job}.out").read_text() + cluster.logs()
    check_results(user, prefix, folder)
    with h5py.File(folder / "results.h5") as file:
        assert set(file["devices"]["host"]) == {b"n1", b"n2"}
    assert set((folder / "seen").read_text().split("\n")) == {"[]", ""}


def environment_modules(folder):
    """Unpacked and not installed, because Debian's package conflicts with Lmod's."""
    output("apt-get", "download", "environment-modules", cwd=folder)
    output("dpkg", "--extract", *folder.glob("*.deb"), folder)
    return ["tclsh", next(folder.glob("usr/lib/*/modulecmd.tcl"))]


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("system", ["lmod", "environment-modules"])
def test_the_module_loads_and_unloads(user, prefix, system, linked):
    need(LMOD.exists(), "Lmod is not installed")
    folder = user.new_folder()
    program = [LMOD] if system == "lmod" else environment_modules(folder)
    tree, own = folder / "modules", prefix / "share" / "modulefiles"
    (tree / "site").mkdir(parents=True)
    (tree / "site" / "1").write_text("#%Module\nsetenv SITE loaded\n")
    if linked:
        (tree / "batchsweep").mkdir()
        os.symlink(*own.glob("batchsweep/*"), tree / "batchsweep" / "1.0")
    script = """program=("$@"); module() { eval "$("${program[@]}" bash "$@")"; }
        module load batchsweep; type -P batchsweep mpirun mpiexec; echo "$SITE"
        module unload batchsweep; type -P batchsweep || echo "gone$SITE"
    """
    env = {"MODULEPATH": tree if linked else f"{own}:{tree}"}
    done = user.run("bash", "-c", script, "bash", *program, env=env)
    expected = [f"{prefix}/bin/{name}" for name in ("batchsweep", "mpirun", "mpiexec")]
    assert done.stdout.splitlines() == [*expected, "loaded", "gone"], done.stderr
