#!/usr/bin/env bash
# fuzz.sh [SECONDS [READER...]]: fuzzes each reader of tests/fuzz in turn; needs clang and libFuzzer
# (on Debian, the packages clang and libclang-rt-dev), and for a reader in Python, `pip install atheris`.
# An input that fails is saved in tests/fuzz/inputs/, where a test replays it.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

inputs=$root/tests/fuzz/inputs
folder=$build-fuzz
seconds=${1:-150}
readers=("${@:2}")
((${#readers[@]})) || mapfile -t readers < <(ls "$inputs")

configured=false
failed=()
for reader in "${readers[@]}"; do
    fuzzer=(env "PYTHONPATH=$root/worker/probes/python" python3 "$root/tests/fuzz/fuzz_$reader.py")
    if [[ ! -e ${fuzzer[-1]} ]]; then
        $configured || configure "$root" "$folder" -DCMAKE_C_COMPILER=clang -DBATCHSWEEP_FUZZ=ON
        configured=true
        compile "$folder" --target "fuzz_$reader"
        fuzzer=("$folder/tests/fuzz/fuzz_$reader")
    fi
    corpus=$folder/corpus/$reader
    mkdir -p "$corpus"
    "${fuzzer[@]}" -max_total_time="$seconds" -timeout=20 -len_control=0 \
        -close_fd_mask=2 -dict="$root/tests/fuzz/words.dict" -artifact_prefix="$inputs/$reader/" \
        "$corpus" "$inputs/$reader" || failed+=("$reader")
done
((${#failed[@]} == 0)) || die "findings in: ${failed[*]}; see git status"
