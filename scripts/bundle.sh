#!/usr/bin/env bash
# Packs a finished build into a folder that can be copied to a GPU host without a package manager:
# the programs, the GPU check, Open MPI's launcher, and their libraries. The host provides the C
# library, Python, the NVIDIA driver, CUDA's libraries and NCCL.
set -euo pipefail
PATH=$PATH:/usr/sbin # Debian's place for ICU's tools

readonly LIMIT_MIB=50
# glibc is not relocatable, and the host's Python frameworks need the host's own C++ runtime.
readonly HOST_LIBRARIES='^(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|util|stdc\+\+|gcc_s))\.so'
# Each of the runtimes alone would exceed the size limit.
readonly RUNTIMES='^lib(cuda|cudart|cublas|cublasLt|nccl|openblas|gfortran|quadmath|dnnl|OpenCL)\.so'
# MPI carries only short messages here, so its fabrics and one-sided parts are left out.
readonly UNUSED_PLUGINS='ucx|ofi|psm|openib|flux|romio|_(osc|spml|sshmem|scoll|memheap|atomic)_'

source_folder=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

fail() {
    echo "bundle.sh: $*" >&2
    exit 2
}

mpi_path() {
    ompi_info --path "$1" --parsable | sed -n "s/^path:$1://p"
}

# Prints the path of each library that the files load.
libraries_of() {
    ldd "$@" 2>/dev/null | sed -n 's/^\t[^ ]* => \(\/.*\) (0x[0-9a-f]*)$/\1/p' | sort -u || true
}

copy_plugins() {
    local plugin
    mkdir -p "$2"
    for plugin in "$1"/*mca_*.so; do
        if [[ -f $plugin && ! ${plugin##*/} =~ $UNUSED_PLUGINS ]]; then
            cp "$plugin" "$2"
        fi
    done
}

copy_launcher() {
    local program pmix
    mkdir -p "$bundle/mpi/bin" "$bundle/mpi/share" "$bundle/mpi/etc"
    for program in mpirun orted; do
        cp -L "$(mpi_path bindir)/$program" "$bundle/mpi/bin/"
    done
    cp -RL "$(mpi_path pkgdatadir)" "$bundle/mpi/share/openmpi"
    copy_plugins "$(mpi_path pkglibdir)" "$bundle/mpi/plugins"
    pmix=$(libraries_of "$bundle"/mpi/plugins/*.so | grep '/libpmix\.so' || true)
    if [[ -n $pmix ]]; then
        pmix=$(dirname "$(readlink -f "$pmix")")
        copy_plugins "$pmix/pmix" "$bundle/mpi/pmix-plugins"
        [[ ! -d $pmix/../share/pmix ]] || cp -RL "$pmix/../share/pmix" "$bundle/mpi/share/pmix"
    fi
}

elf_files() {
    LC_ALL=C grep -rlZ $'^\x7fELF' "$bundle"
}

# ICU's data library takes 30 MiB, mostly for locales. batchsweep needs only its converters, so the
# library is rebuilt without the rest.
trim_icu_data() (
    library=$(compgen -G "$bundle/lib/libicudata.so.*") || return 0
    name=icudt${library##*.}
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch"
    objcopy --output-target=binary --only-section=.rodata "$library" "${name}l.dat"
    icupkg --list "${name}l.dat" | grep -E '\.(res|brk|dict|spp|cfu)$' >unused.txt
    icupkg --remove unused.txt "${name}l.dat"
    genccode --quiet --assembly gcc --entrypoint "$name" "${name}l.dat"
    cc -shared -Wl,-soname,"${library##*/}" -o "$library" "${name}l_dat".[sS]
)

# Each file finds the libraries relative to itself. LD_LIBRARY_PATH is not used, because the user's
# own probes would inherit it.
copy_libraries() {
    local files library file
    mapfile -d '' files < <(elf_files)
    mkdir -p "$bundle/lib"
    while IFS= read -r library; do
        if [[ ! ${library##*/} =~ $HOST_LIBRARIES|$RUNTIMES ]]; then
            cp -L "$library" "$bundle/lib/"
        fi
    done < <(libraries_of "${files[@]}")
    chmod -R u+w "$bundle"
    trim_icu_data
    elf_files | xargs -0 strip --strip-unneeded
    while IFS= read -r -d '' file; do
        library=$(realpath --relative-to "${file%/*}" "$bundle/lib")
        patchelf --set-rpath "\$ORIGIN/$library:/usr/local/cuda/lib64" "$file"
    done < <(elf_files)
}

newest_glibc() {
    elf_files | xargs -0 readelf --version-info | sed -n 's/.*Name: GLIBC_\([0-9.]*\) .*/\1/p' |
        sort -V | tail -n 1
}

main() {
    (($# == 2)) || fail "usage: scripts/bundle.sh BUILD-FOLDER NEW-FOLDER"
    local build=$1 tool size
    [[ -x $build/gpu-check/bare-loop ]] || fail "$build holds no finished build with the CUDA probe"
    [[ ! -e $2 ]] || fail "$2 exists already; remove it or name another folder"
    for tool in cc cmake genccode icupkg objcopy ompi_info patchelf readelf strip; do
        command -v "$tool" >/dev/null || fail "$tool is needed; install it"
    done
    [[ -x $(mpi_path bindir)/orted ]] || fail "only Open MPI 4 can be bundled; build against that"
    mkdir -p "$2"
    bundle=$(realpath "$2")

    cmake --install "$build" --prefix "$bundle" >/dev/null
    rm -rf "$bundle/libexec/batchsweep/onnxruntime"
    mkdir "$bundle/gpu-check"
    cp "$build/gpu-check/bare-loop" "$source_folder"/tests/gpu/*.py "$bundle/gpu-check/"
    cp "$source_folder"/scripts/bundle/* "$bundle/"
    copy_launcher
    copy_libraries

    size=$(du -sm --apparent-size "$bundle" | cut -f 1)
    ((size < LIMIT_MIB)) || fail "$2 takes $size MiB, which is not under $LIMIT_MIB"
    echo "$2 takes $size MiB, and needs glibc $(newest_glibc) or later."
    echo "On the GPU host, run its ./check, or ./with mpirun -n 2 batchsweep run SPEC.json"
}

main "$@"
