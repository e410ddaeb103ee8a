#!/usr/bin/env bash
# install-deps.sh PART...: installs the missing dependencies of these parts:
#   build    the tools and libraries for batchsweep and its CPU probes; ONNX Runtime goes to .deps/
#   test     the additional packages for the tests
#   lint     the additional packages for lint.sh
#   eslint   ESLint for lint.sh, in build/
#   python   the tests' Python environment, in .deps/
#   llama    llama.cpp for the tests of servers, in .deps/
#   vendor   onnxruntime-gpu with NVIDIA's libraries for the tests labelled vendor, in .deps/
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
PATH=$PATH:/usr/sbin:/sbin

# PART NEED KIND NAME PACKAGE. Programs are looked for on the PATH (a|b: either will do), and
# libraries by CMake, so that anything from a cluster's modules counts as installed.
packages() {
    cat <<'END'
build required program cc|gcc|clang build-essential
build required program make|ninja   make
build required program cmake        cmake
build required program mpirun       openmpi-bin
build required library MPI          libopenmpi-dev
build required library HDF5         libhdf5-dev
build required library cjson        libcjson-dev
build required library csv          libcsv-dev
build required library hwloc        libhwloc-dev
build required library icui18n      libicu-dev
build required library xlsxwriter   libxlsxwriter-dev
build required library xxhash       libxxhash-dev
build required library zip          libzip-dev
build optional library openblas     libopenblas-dev
build optional library dnnl         libdnnl-dev
build optional program python3      python3
test  required library cmocka       libcmocka-dev
test  optional program dpkg-shlibdeps dpkg-dev
test  optional program g++          g++
test  optional program h5dump       hdf5-tools
test  optional program ip           iproute2
test  optional program man          man-db
test  optional program patchelf     patchelf
test  optional program /usr/share/lmod/lmod/libexec/lmod lmod
test  optional program munge        munge
test  optional program sbatch       slurm-wlm
test  optional program chromium|google-chrome chromium
lint  required program clang-format clang-format
lint  required program clang-tidy   clang-tidy
lint  required program shellcheck   shellcheck
END
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
conda=$(type -P micromamba mamba conda | head -n 1 || true)

is_missing() { # KIND NAME
    local programs found
    if [[ $1 == program ]]; then
        IFS='|' read -ra programs <<<"$2"
        found=$(type -P "${programs[@]}")
    else
        found=$(grep -x -e "-- found $2" "$scratch/libraries")
    fi
    [[ -z $found ]]
}

look_for_libraries() {
    rm -rf "$scratch/cmake"
    configure "$root/scripts/find-libraries" "$scratch/cmake" &>"$scratch/libraries" || true
    if is_missing library compiler; then
        die "CMake cannot build a C program here: $(cat "$scratch/libraries")"
    fi
}

missing() { # KIND NEED-PATTERN
    local part need kind name package
    packages | while read -r part need kind name package; do
        if [[ " ${parts[*]} " == *" $part "* && $kind == "$1" && $need =~ $2 ]] &&
            is_missing "$kind" "$name"; then
            echo "$package"
        fi
    done | xargs
}

# Asks for a password only if the user is in a sudo group, which most cluster users are not.
apt_install() {
    local sudo=()
    have apt-get || return 1
    if ((EUID != 0)); then
        have sudo || return 1
        sudo -n true 2>/dev/null || { [[ $(id -nG) =~ (^| )(sudo|admin|wheel)( |$) ]] && sudo -v; } ||
            return 1
        sudo=(sudo)
    fi
    say "installing $*"
    "${sudo[@]}" "$root/scripts/apt-install.sh" "$@"
}

install_system() { # KIND
    local wanted
    [[ $1 == program ]] || look_for_libraries
    read -ra wanted <<<"$(missing "$1" .)"
    ((${#wanted[@]})) || return 0
    if apt_install "${wanted[@]}" && [[ $1 == library ]]; then
        look_for_libraries
    fi
    wanted=("$(missing "$1" required)" "$(missing "$1" optional)")
    [[ -z ${wanted[0]} ]] ||
        die "missing: ${wanted[0]}. Run this as root or after 'sudo -v', or load the modules" \
            "that provide them. docs/install.md shows how to build without root."
    [[ -z ${wanted[1]} ]] || say "continuing without ${wanted[1]}"
}

conda_create() { # PREFIX SPEC...
    rm -rf "$1"
    MAMBA_COMPILE_PYC=false "$conda" create --yes --quiet --override-channels \
        --channel conda-forge --prefix "$@" >&2
}

install_onnxruntime() {
    is_missing library OnnxRuntime || return 0
    if [[ -n ${ONNXRUNTIME_ROOT:-} ]]; then
        die "ONNXRUNTIME_ROOT is $ONNXRUNTIME_ROOT, which lacks ONNX Runtime's C header or library"
    elif [[ -z $conda ]]; then
        say "continuing without ONNX Runtime: set ONNXRUNTIME_ROOT to an installation of it," \
            "or put micromamba, mamba or conda on the PATH"
    else
        say "installing ONNX Runtime in $deps/onnxruntime"
        conda_create "$deps/onnxruntime" 'onnxruntime-cpp=*=*cpu' || {
            rm -rf "$deps/onnxruntime"
            say "continuing without ONNX Runtime"
        }
    fi
}

# Debian 12's ESLint cannot parse `?.`, and ESLint 10 no longer brings the recommended rules.
install_eslint() {
    [[ ! -e $eslint/lib/node_modules/eslint ]] || return 0
    [[ -z ${BATCHSWEEP_ESLINT:-} ]] || die "BATCHSWEEP_ESLINT is $eslint, which lacks lib/node_modules/eslint"
    [[ -n $conda ]] || die "ESLint needs micromamba, mamba or conda on the PATH, or BATCHSWEEP_ESLINT"
    say "installing ESLint in $eslint"
    conda_create "$eslint" eslint=9
}

# Debian's python3 package lacks ensurepip, and the headers that torch.compile needs.
python3_is_complete() {
    python3 -c 'import ensurepip, os, sysconfig
os.stat(sysconfig.get_path("include") + "/Python.h")' 2>/dev/null
}

install_python() {
    local prefix=$deps/python lists=$root/tests/requirements complete
    [[ -z ${BATCHSWEEP_TEST_PYTHON:-} ]] || return 0
    complete=$prefix/.complete-$(cat "$lists"{-conda,-pip,}.txt | cksum | tr ' ' -)
    [[ ! -e $complete ]] || return 0
    say "installing the tests' Python environment in $prefix (about 5 GB, once)"
    if [[ -n $conda ]]; then
        conda_create "$prefix" --file "$lists.txt" --file "$lists-conda.txt"
    else
        python3_is_complete || apt_install python3-venv python3-dev || true
        python3 -m venv --clear "$prefix" &&
            "$prefix/bin/pip" install --quiet --no-compile -r "$lists.txt" -r "$lists-pip.txt"
    fi || die "could not install it; BATCHSWEEP_TEST_PYTHON can name an interpreter that has" \
        "the packages of tests/requirements.txt"
    touch "$complete"
}

install_llama_cpp() {
    [[ ! -x $llama_cpp/bin/llama-server ]] || return 0
    [[ -z ${BATCHSWEEP_LLAMA_CPP:-} ]] || die "BATCHSWEEP_LLAMA_CPP is $llama_cpp, which lacks bin/llama-server"
    if [[ -n $conda ]]; then
        say "installing llama.cpp in $llama_cpp (about 1 GB, once)"
        conda_create "$llama_cpp" 'llama.cpp=*=cpu*' && return
        rm -rf "$llama_cpp"
    fi
    say "continuing without llama.cpp: set BATCHSWEEP_LLAMA_CPP to an installation of it," \
        "or put micromamba, mamba or conda on the PATH"
}

install_vendor() {
    local prefix=$deps/vendor base=$python
    [[ -x $base ]] || base=python3
    say "installing onnxruntime-gpu and NVIDIA's libraries in $prefix (about 2.5 GB, once)"
    { [[ -x $prefix/bin/pip ]] || "$base" -m venv --clear "$prefix"; } &&
        "$prefix/bin/pip" install --quiet --no-compile -r "$root/tests/vendor/requirements.txt" &&
        return
    rm -rf "$prefix"
    die "could not install it; it needs Python 3.11 or later, with venv"
}

parts=("$@")
known='build|test|lint|eslint|python|llama|vendor'
[[ "$* " =~ ^(($known)\ )+$ ]] || die "usage: $0 $known..."
install_system program
if [[ $* =~ build|test ]]; then install_system library; fi
if [[ $* =~ build ]]; then install_onnxruntime; fi
if [[ $* =~ eslint ]]; then install_eslint; fi
if [[ $* =~ python ]]; then install_python; fi
if [[ $* =~ llama ]]; then install_llama_cpp; fi
if [[ $* =~ vendor ]]; then install_vendor; fi
