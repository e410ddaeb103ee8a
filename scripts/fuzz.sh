#!/usr/bin/env bash
# fuzz.sh [SECONDS [READER...]]: fuzzes each reader of tests/fuzz in turn; needs clang and libFuzzer
# (on Debian, the packages clang and libclang-rt-dev).
# An input that fails is saved in tests/fuzz/inputs/, where a unit test replays it.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

inputs=$root/tests/fuzz/inputs
folder=$build-fuzz
seconds=${1:-150}
readers=("${@:2}")
((${#readers[@]})) || mapfile -t readers < <(ls "$inputs")

configure "$root" "$folder" -DCMAKE_C_COMPILER=clang -DBATCHSWEEP_FUZZ=ON
cmake --build "$folder" --target "${readers[@]/#/fuzz_}"

failed=()
for reader in "${readers[@]}"; do
    corpus=$folder/corpus/$reader
    mkdir -p "$corpus"
    "$folder/tests/fuzz/fuzz_$reader" -max_total_time="$seconds" -timeout=20 -len_control=0 \
        -close_fd_mask=2 -dict="$root/tests/fuzz/words.dict" -artifact_prefix="$inputs/$reader/" \
        "$corpus" "$inputs/$reader" || failed+=("$reader")
done
((${#failed[@]} == 0)) || die "findings in: ${failed[*]}; see git status"
