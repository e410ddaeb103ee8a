#!/usr/bin/env bash
# Installs what is missing, builds batchsweep, and sweeps the bundled examples on two ranks.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

batchsweep=$build/bin/batchsweep
results=$build/demo

"$root/scripts/install-deps.sh" build

say "building in $build"
options=()
[[ -e $build/CMakeCache.txt ]] || options+=(-DBUILD_TESTING=OFF)
configure "$root" "$build" "${options[@]}" >/dev/null
compile "$build"

# The PyTorch backends are skipped, because compiling alone would take minutes.
available=$("$batchsweep" backends --format csv | grep -e ',available,' | grep -v '^torch' || true)
backends_for() { # KIND
    grep -E "^[^,]*,(\"[^\"]*)?$1" <<<"$available" | cut -d , -f 1 | paste -s -d ,
}

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
sweep() { # NAME SPEC [OPTION...]
    printf '\n== mpirun -n 2 batchsweep run %s\n' "${*:2}"
    mpirun --oversubscribe -n 2 "$batchsweep" run "${@:2}" -o "$results/$1.h5" </dev/null
}

sweep_built_in() { # KIND [OPTION...]
    local backends
    if backends=$(backends_for "$1"); then
        sweep "$1" "examples/$1.json" --backends "$backends" "${@:2}"
    else
        say "leaving out examples/$1.json; '$batchsweep backends' says what it needs"
    fi
}

# Remove the last demo's results, or batchsweep would resume them and measure nothing.
rm -f "$results"/*.h5
rm -rf "$results"/*.h5.d
mkdir -p "$results"
cd "$root"
# On a busy machine, the default would sample the largest products for a minute or more.
sweep_built_in bmm --measure num_steps
sweep_built_in mlp
sweep_built_in onnx
sweep command examples/command/spec.json

printf '\nThe results are in %s. For plots:\n  %s report %s/*.h5 --html report.html\n' \
    "$results" "$batchsweep" "$results"
