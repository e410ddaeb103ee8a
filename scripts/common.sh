# shellcheck shell=bash disable=SC2034
# Paths and build functions that the other scripts share. Sourced, not run.
#   BATCHSWEEP_BUILD        the build folder (build/)
#   BATCHSWEEP_DEPS         where downloads are installed (.deps/)
#   BATCHSWEEP_TEST_PYTHON  an interpreter to use in place of the one in BATCHSWEEP_DEPS
#   ONNXRUNTIME_ROOT        an ONNX Runtime to use in place of the one in BATCHSWEEP_DEPS
#   BATCHSWEEP_LLAMA_CPP    a prefix with llama.cpp to use in place of the one in BATCHSWEEP_DEPS
#   BATCHSWEEP_ESLINT       a prefix with ESLint 9 to use in place of the one in BATCHSWEEP_BUILD

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath -m "${BATCHSWEEP_BUILD:-$root/build}")
deps=$(realpath -m "${BATCHSWEEP_DEPS:-$root/.deps}")
python=${BATCHSWEEP_TEST_PYTHON:-$deps/python/bin/python}
llama_cpp=${BATCHSWEEP_LLAMA_CPP:-$deps/llama.cpp}
eslint=${BATCHSWEEP_ESLINT:-$build/eslint}

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }
have() { command -v "$1" >/dev/null; }
die() {
    say "$*"
    exit 1
}

# CMake looks for libraries beside each folder of the PATH. A conda environment's HDF5 does not link
# with the system's MPI, so a conda folder is left out unless it has its own mpirun.
path_for_cmake() {
    local folder folders
    IFS=: read -ra folders <<<"$PATH"
    for folder in "${folders[@]}"; do
        [[ -d $folder/../conda-meta && ! -x $folder/mpirun ]] || echo "$folder"
    done | paste -s -d :
}

configure() { # SOURCE-FOLDER BUILD-FOLDER [CMAKE-OPTION...]
    local options=(-S "$1" -B "$2") cmake path
    cmake=$(command -v cmake)
    path=$(path_for_cmake)
    if [[ ! -e $2/CMakeCache.txt && -z ${CMAKE_GENERATOR:-} ]] && PATH=$path have ninja; then
        options+=(-G Ninja)
    fi
    if [[ -n ${ONNXRUNTIME_ROOT:-} || -d $deps/onnxruntime ]]; then
        options+=("-DONNXRUNTIME_ROOT=$(realpath -m "${ONNXRUNTIME_ROOT:-$deps/onnxruntime}")")
    fi
    PATH=$path "$cmake" "${options[@]}" "${@:3}"
}

# The variables BATCHSWEEP_WERROR and BATCHSWEEP_REQUIRE_ALL set the CMake options of those names.
configure_with_tests() { # BUILD-FOLDER [CMAKE-OPTION...]
    configure "$root" "$@" -DBUILD_TESTING=ON "-DBATCHSWEEP_TEST_PYTHON=$python" \
        "-DBATCHSWEEP_VENDOR_PYTHON=$deps/vendor/bin/python" \
        "-DBATCHSWEEP_WERROR=${BATCHSWEEP_WERROR:-OFF}" \
        "-DBATCHSWEEP_REQUIRE_ALL=${BATCHSWEEP_REQUIRE_ALL:-OFF}"
}

compile() { # BUILD-FOLDER [CMAKE-BUILD-OPTION...]
    cmake --build "$@" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
}

run_tests() { # BUILD-FOLDER [CTEST-OPTION...]
    ctest --parallel 2 --output-on-failure --no-tests=error --test-dir "$@"
}

# step FUNCTION: runs it even if an earlier step failed. `finish` then fails if any step did.
failed_steps=()
step() {
    local start=$SECONDS
    "$1" || failed_steps+=("$1")
    say "$1 took $((SECONDS - start)) s"
}
finish() { ((${#failed_steps[@]} == 0)) || die "failed: ${failed_steps[*]}"; }
