"""The options of packaging/install.sh that each take a build of their own. CI leaves these out."""

from pathlib import Path

from cluster_user import (
    OVERSUBSCRIBE,
    User,
    check_results,
    newest_glibc,
    outside_library_folders,
    traces_of_the_builder,
    write_spec,
)


def check_a_sweep(user, prefix):
    folder = user.new_folder()
    write_spec(prefix, folder)
    sweep = ["mpirun", *OVERSUBSCRIBE, "batchsweep", "run", "spec.json"]
    user.run(*sweep, cwd=folder, path=[prefix / "bin"])
    check_results(user, prefix, folder)
    assert newest_glibc(prefix) <= (2, 28)
    assert traces_of_the_builder(user, prefix) == []


def test_by_default_it_brings_cuda_and_needs_nothing_outside():
    with User() as user:
        prefix = user.install()
        check_a_sweep(user, prefix)
        assert outside_library_folders(prefix) == set()
        for package in "libcublas", "nccl":
            assert list(prefix.glob(f"share/doc/batchsweep/licenses/{package}-[0-9]*/LICENSE*"))
        probe = prefix / "libexec" / "batchsweep" / "probe-cuda"
        loaded = user.run(probe, "--describe", env={"LD_DEBUG": "libs"}).stderr
        for name in "libcudart.so.12", "libcublasLt.so.12", "libnccl.so.2":
            assert f"calling init: {probe.parent}/runtime/cuda/lib/{name}" in loaded


def test_with_the_sites_mpi_it_brings_none():
    with User() as user:
        prefix = user.install("--mpi", "site", "--cuda", "none")
        check_a_sweep(user, prefix)
        assert not [*prefix.rglob("mpirun"), *prefix.rglob("libmpi*"), *prefix.rglob("probe-cuda")]
        for folder in outside_library_folders(prefix):
            assert list(Path(folder).glob("libmpi.so*")), folder
