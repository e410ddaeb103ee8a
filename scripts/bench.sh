#!/usr/bin/env bash
# bench.sh [NAME...]: runs the benchmarks, or those whose names contain a NAME, and prints
# their figures as a table. Details go to stderr. Run scripts/test.sh first, which builds them, and
# keep the machine quiet.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
export BATCHSWEEP_BUILD=$build

[[ -d $build/bench && -x $python ]] || die "run scripts/test.sh first"

is_wanted() {
    local word
    for word in "${words[@]}"; do
        [[ $1 != *"$word"* ]] || return 0
    done
    ((${#words[@]} == 0))
}

run_benchmark() {
    local interpreter=()
    [[ $benchmark != *.py ]] || interpreter=("$python")
    say "running ${benchmark##*/}"
    "${interpreter[@]}" "$benchmark" </dev/null | sed 's/\t/ | /g; s/.*/| & |/'
}

words=("$@")
printf '| What | Measured | Target | |\n|---|---|---|---|\n'
for benchmark in "$build"/bench/bench_* "$root"/tests/bench/*/bench_*.py; do
    if is_wanted "${benchmark##*/}"; then
        run_benchmark || failed_steps+=("${benchmark##*/}")
    fi
done
finish
