"""batchsweep for Spack. It builds the last commit of the checkout that holds this file."""
# mypy: disable-error-code="import-not-found, misc"

from pathlib import Path

from spack.package import depends_on, license, resource, variant, version

try:
    from spack_repo.builtin.build_systems.cmake import CMakePackage
except ImportError:  # before Spack 1.0
    from spack.package import CMakePackage


def archive(name: str, url: str, sha256: str) -> None:
    """Puts it at the top of the source, where cmake/SourceArchives.cmake is told to look."""
    placement = {url.rpartition("/")[2]: f"{name}.tar.gz"}
    resource(name=name, url=url, sha256=sha256, expand=False, placement=placement)


class Batchsweep(CMakePackage):
    """Finds the best batch size and backend for ML models, on each kind of GPU or CPU."""

    git = Path(__file__).resolve().parents[4].as_uri()

    license("Apache-2.0")

    version("develop", get_full_repo=True)

    variant("cuda", default=False, description="Build the cuBLAS, NCCL and copy backends")
    variant("onednn", default=True, description="Build the onednn backend")
    variant("onnx", default=True, description="Build the ONNX Runtime backends")
    variant("openblas", default=True, description="Build the openblas backend")

    depends_on("c", type="build")
    depends_on("cmake@3.22:", type="build")
    depends_on("hdf5")
    depends_on("hwloc@2:")
    depends_on("icu4c")
    depends_on("libzip")
    depends_on("mpi", type=("build", "link", "run"))
    depends_on("xxhash")
    depends_on("zlib-api")
    depends_on("cuda@12:", when="+cuda")
    depends_on("onednn", when="+onednn")
    depends_on("py-onnxruntime@1.16:", when="+onnx")
    depends_on("openblas", when="+openblas")

    # Spack has no package for the last two, and the build takes all three or none from source.
    archive(
        "cjson",
        "https://github.com/DaveGamble/cJSON/archive/refs/tags/v1.7.18.tar.gz",
        "3aa806844a03442c00769b83e99970be70fbef03735ff898f4811dd03b9f5ee5",
    )
    archive(
        "libcsv",
        "https://downloads.sourceforge.net/project/libcsv/libcsv/libcsv-3.0.3/libcsv-3.0.3.tar.gz",
        "d9c0431cb803ceb9896ce74f683e6e5a0954e96ae1d9e4028d6e0f967bebd7e4",
    )
    archive(
        "libxlsxwriter",
        "https://github.com/jmcnamara/libxlsxwriter/archive/refs/tags/RELEASE_1.1.4.tar.gz",
        "b379eb35fdd9c653ebe72485b9c992f612c7ea66f732784457997d6e782f619b",
    )

    # The annotation is quoted for RHEL 8's Python 3.6, on which Spack runs.
    def cmake_args(self) -> "list[str]":
        optional = dict(cuda="CUDAToolkit", onednn="dnnl", onnx="OnnxRuntime", openblas="openblas")
        left_out = [name for key, name in optional.items() if self.spec.satisfies(f"~{key}")]
        return [
            self.define("BUILD_TESTING", False),
            self.define("BATCHSWEEP_ARCHIVES", self.stage.source_path),
            self.define("BATCHSWEEP_COPY_ONNXRUNTIME", False),
            self.define("MPI_C_COMPILER", self.spec["mpi"].mpicc),
            *(self.define(f"CMAKE_DISABLE_FIND_PACKAGE_{name}", True) for name in left_out),
        ]
