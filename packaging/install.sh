#!/usr/bin/env bash
# Installs batchsweep without root, as one folder that can be moved and runs on glibc 2.28 or later.
#
# The compiler comes from conda-forge with RHEL 8's C library, and is deleted afterwards. The
# libraries come from there too and stay, in runtime/ beside the probes. Conda writes an
# environment's path into its files, so this one is given a path that does not exist. Our programs
# then find the libraries relative to themselves, and tell Open MPI where it really is (packaging/mpi/).
set -euo pipefail

usage() {
    cat <<'END'
usage: packaging/install.sh [OPTION VALUE]... PREFIX

  --mpi conda|site        conda-forge's Open MPI, or the MPI of the mpicc on the PATH (conda)
  --cuda 12|13|site|none  conda-forge's CUDA and NCCL, the toolkit of the nvcc on the PATH, or none (12)
  --load MODULE           a module that batchsweep's own must load, such as the site's MPI; repeatable
  --archives FOLDER       holds the archives of cJSON, libcsv and libxlsxwriter; others are downloaded
END
}

readonly GLIBC=2.28
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

say() { printf 'install.sh: %s\n' "$*" >&2; }
refuse() {
    say "$*"
    exit 2
}

read_arguments() {
    mpi=conda cuda=12 modules='' archives='' prefix=''
    while (($#)); do
        [[ $1 != --*=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
        [[ ! $1 =~ ^--(mpi|cuda|load|archives)$ || -n ${2:-} ]] || refuse "$1 needs a value"
        case $1 in
        --mpi) mpi=$2 && shift ;;
        --cuda) cuda=$2 && shift ;;
        --load) modules+=" $2" && shift ;;
        --archives) archives=$(realpath -m -- "$2") && shift ;;
        -h | --help) usage && exit ;;
        -* | '') refuse "unknown option '$1'; see --help" ;;
        *)
            [[ -z $prefix ]] || refuse "give one PREFIX, not both $prefix and $1"
            prefix=$(realpath -m -- "$1")
            ;;
        esac
        shift
    done
    [[ -n $prefix ]] || refuse "name the folder to install in; see --help"
}

check_arguments() {
    local path
    [[ $mpi =~ ^(conda|site)$ ]] || refuse "--mpi must be conda or site, not '$mpi'"
    [[ $cuda =~ ^(12|13|site|none)$ ]] || refuse "--cuda must be 12, 13, site or none, not '$cuda'"
    [[ $modules =~ ^[[:alnum:]\ _./+@-]*$ ]] || refuse "--load takes a module's name, not '${modules# }'"
    for path in "$prefix" "$root"; do
        [[ $path =~ ^[[:alnum:]_./+@-]+$ ]] ||
            refuse "the compiler cannot work in '$path': use a path of letters, digits and _./+@-." \
                "The installation can be moved afterwards"
    done
    [[ ! -e $prefix || (-d $prefix && -z $(ls -A "$prefix")) ]] ||
        refuse "$prefix is not an empty folder; name a new one"
    micromamba=${MAMBA_EXE:-}
    [[ $micromamba == */micromamba ]] || micromamba=$(type -P micromamba) ||
        refuse "micromamba is not on the PATH; docs/install.md says how to get it"
    [[ $mpi != site ]] || mpicc=$(type -P mpicc) || refuse "--mpi site needs mpicc: load your MPI's module"
    [[ $cuda != site ]] || nvcc=$(type -P nvcc) || refuse "--cuda site needs nvcc: load your CUDA module"
}

# Packages are chosen for the oldest node that is supported, not for this one.
create() { # FOLDER [OPTION...] PACKAGE...
    CONDA_OVERRIDE_GLIBC=$GLIBC CONDA_OVERRIDE_ARCHSPEC=$(uname -m) "$micromamba" create --yes \
        --override-channels --channel conda-forge --prefix "$@"
}

# With CMake alone, so that a missing archive is known before the large downloads.
get_archives() {
    create "$tools" cmake ninja patchelf
    "$tools/bin/cmake" "-DBATCHSWEEP_ARCHIVES=$archives" -P "$root/cmake/SourceArchives.cmake"
}

get_packages() {
    local platform libraries=('hdf5=1.14=nompi*' icu libhwloc libzip onednn 'onnxruntime-cpp=*=*cpu'
        openblas xxhash zlib)
    platform=linux-$(uname -m | sed s/x86_//)
    [[ $mpi == site ]] || libraries+=(openmpi=5)
    create "$runtime" --relocate-prefix /nonexistent "${libraries[@]}"
    create "$compiler" "gcc_impl_$platform=14" "sysroot_$platform=$GLIBC"
    [[ $cuda != site && $cuda != none ]] || return 0
    # Apart from the rest, whose folder comes before LD_LIBRARY_PATH: pip's CUDA must be able to win.
    create "$runtime/cuda" --relocate-prefix /nonexistent "cuda-version=$cuda" cuda-cudart-dev \
        "cuda-crt-dev_$platform" cuda-nvcc-tools libcublas-dev nccl
    # CMake looks here where nvcc cannot name its headers, which is on a host without g++.
    ln -s "$runtime"/cuda/targets/*/include "$runtime/cuda/include"
}

build() (
    # Loaded modules and active environments set these, and would bring in their own libraries.
    unset CFLAGS CPPFLAGS LDFLAGS CPATH C_INCLUDE_PATH LIBRARY_PATH LD_RUN_PATH CONDA_PREFIX \
        ONNXRUNTIME_ROOT "${!CMAKE_PREFIX@}" "${!HDF5_@}"
    local options=(-G Ninja "-DCMAKE_MAKE_PROGRAM=$tools/bin/ninja"
        "-DCMAKE_C_COMPILER=$compiler/bin/$(uname -m)-conda-linux-gnu-gcc"
        "-DCMAKE_C_FLAGS=-ffile-prefix-map=$root=. -ffile-prefix-map=$work=."
        -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE=-O2 -DBUILD_TESTING=OFF
        "-DCMAKE_INSTALL_PREFIX=$prefix" "-DCMAKE_PREFIX_PATH=$runtime"
        "-DONNXRUNTIME_ROOT=$runtime" -DCMAKE_POLICY_DEFAULT_CMP0144=NEW -DBATCHSWEEP_COPY_ONNXRUNTIME=OFF
        "-DBATCHSWEEP_ARCHIVES=$archives" "-DBATCHSWEEP_MODULES=${modules# }")
    # HDF5's own descriptions of itself name the path that does not exist.
    options+=(-DHDF5_NO_FIND_PACKAGE_CONFIG_FILE=ON -DHDF5_C_COMPILER_EXECUTABLE=/nonexistent)
    # A site's libraries may need a newer C library than the compiler has. The site's nodes have it.
    options+=("-DCMAKE_"{EXE,MODULE}"_LINKER_FLAGS=-Wl,--allow-shlib-undefined")
    if [[ $mpi == site ]]; then
        options+=("-DMPI_C_COMPILER=$mpicc")
    else
        export OPAL_PREFIX=$runtime
        options+=("-DMPI_C_COMPILER=$runtime/bin/mpicc" -DBATCHSWEEP_OWN_MPI=ON)
    fi
    [[ $cuda == none ]] || options+=(-DBATCHSWEEP_REQUIRE_ALL=ON)
    case $cuda in
    none) options+=(-DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON) ;;
    site) options+=("-DCUDAToolkit_ROOT=$(dirname "$(realpath "$nvcc")")/..") ;;
    *) options+=("-DCUDAToolkit_ROOT=$runtime/cuda") ;;
    esac
    "$tools/bin/cmake" -S "$root" -B "$work/build" "${options[@]}"
    "$tools/bin/cmake" --build "$work/build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-4}"
    "$tools/bin/cmake" --install "$work/build" --strip
)

# Makes the file's library path relative where it is within the prefix, and drops the compiler's.
relocate() { # FILE
    local folder folders kept='' kind=(--force-rpath)
    IFS=: read -ra folders < <("$tools/bin/patchelf" --print-rpath "$1")
    for folder in "${folders[@]}"; do
        case $folder in
        "$work"/*) continue ;;
        "$prefix"/*) folder=\$ORIGIN/$(realpath --relative-to "${1%/*}" "$folder") ;;
        esac
        [[ $kept: == *":$folder:"* ]] || kept+=:$folder
    done
    # RPATH comes before the LD_LIBRARY_PATH of loaded modules. Only CUDA is the user's to choose.
    [[ $1 != */cuda-backends.so ]] || kind=()
    "$tools/bin/patchelf" "${kind[@]}" --set-rpath "${kept#:}" "$1"
}

# Conda leaves a package's licences in its cache, at the place that the package's record names.
copy_licences() {
    local record package licences=$prefix/share/doc/batchsweep/licenses
    mkdir "$licences"
    find "$runtime" -path '*/conda-meta/*.json' | while read -r record; do
        package=$(sed -n 's/^ *"extracted_package_dir": "\(.*\)",$/\1/p' "$record")
        [[ -d $package/info ]] || refuse "$record does not say where its package's licences are"
        [[ ! -d $package/info/licenses ]] || cp -rLT "$package/info/licenses" "$licences/${package##*/}"
    done
}

finish() {
    local file
    find "$prefix/bin/batchsweep" "$libexec" -maxdepth 1 -type f |
        while read -r file; do relocate "$file"; done
    ln -sfr "$runtime/lib/libonnxruntime.so" "$libexec/onnxruntime/"
    find "$runtime" \( -name conda-meta -o -name include -o -name '*.a' \) -prune -exec rm -r {} +
    rm -rf "$runtime"/cuda/{bin,nvvm}
    # mpirun may put this folder on the ranks' PATH, where it must not hide the user's programs.
    find "$runtime/bin" ! -type d ! -name mpirun ! -name 'prte*' ! -name ompi_info -delete
}

clean_up() {
    local status=$?
    if ((status != 0)); then
        tail -n 30 "$work/log" >&3
        say "failed with the error above; nothing was installed" 2>&3
        find "$prefix" -mindepth 1 -delete
    fi
    rm -rf "$work"
}

read_arguments "$@"
check_arguments
libexec=$prefix/libexec/batchsweep
runtime=$libexec/runtime work=$prefix/.build tools=$prefix/.build/tools compiler=$prefix/.build/compiler
archives=${archives:-$work/archives}
mkdir -p "$work" || refuse "cannot write to $prefix"
exec 3>&2 </dev/null &>"$work/log"
trap clean_up EXIT
trap 'exit 1' INT TERM HUP
say "getting CMake and the source archives" 2>&3
get_archives
say "getting the compiler and the libraries from conda-forge" 2>&3
get_packages
say "building" 2>&3
build
copy_licences
finish
say "installed. Put $prefix/bin on your PATH, or: module use $prefix/share/modulefiles" 2>&3
