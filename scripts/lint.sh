#!/usr/bin/env bash
# lint.sh [CHECK...]: runs the formatters' and linters' checks on all code, or the named ones.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
cd "$root"

checks=(clang_format shellcheck ruff mypy eslint clang_tidy)

sources() { # FIND-TEST...
    find . \( -path './build*' -o -path './.deps' -o -name .git -o -name '.*_cache' \) -prune \
        -o -type f \( "$@" \) -print0
}

check_clang_format() {
    sources -name '*.[ch]' | xargs -0 clang-format --dry-run --Werror
}

check_shellcheck() {
    # shellcheck disable=SC2016 # the dollar is awk's
    sources ! -name '*.[ch]' | xargs -0 awk 'FILENAME ~ /\.(sh|bash|sbatch)$/ ||
        /^(#!.*[\/ ](ba)?sh( |$)|# shellcheck shell=)/ { print FILENAME } { nextfile }' |
        xargs -d '\n' shellcheck --external-sources
}

check_ruff() {
    "$python" -m ruff check . && "$python" -m ruff format --check .
}

# One call per program, because mypy refuses two files with the same module name.
check_mypy() {
    "$python" -m mypy worker/probes/python &&
        sources -name '*.py' ! -path './tests/*' ! -path './worker/probes/python/*' |
        xargs -0 -r -n 1 "$python" -m mypy
}

# The configuration takes the recommended rules and the browser's names from ESLint's own packages.
check_eslint() {
    local package=$eslint/lib/node_modules/eslint
    PATH=$eslint/bin:$PATH NODE_PATH=$package/node_modules \
        node "$package/bin/eslint.js" --max-warnings 0 .
}

# A probe whose runtime is not installed cannot be parsed, so this takes the files that are built.
# Each gets its own process, since clang-tidy 14 loses track of va_list from the second file on. With the
# analyzer's default budget of 225,000 states a function, this step alone would take half of CI's time.
check_clang_tidy() {
    local budget=(--extra-arg=-Xclang --extra-arg=-analyzer-config --extra-arg=-Xclang
        --extra-arg=max-nodes=20000)
    grep -qs '^BUILD_TESTING:BOOL=ON' "$build/CMakeCache.txt" || configure_with_tests "$build" ||
        return
    {
        sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' "$build/compile_commands.json" | grep -vF "$build/"
        find "$root/examples" "$root/packaging" -name '*.c'
    } | sort -u | xargs -d '\n' -n 1 -P "$(nproc)" \
        clang-tidy --quiet -p "$build" "${budget[@]}" 2>&1 |
        sed '/^[0-9]* warnings\? generated\.$/d'
}

(($#)) || set -- "${checks[@]}"
for check; do
    [[ " ${checks[*]} " == *" $check "* ]] || die "no check '$check'; there are: ${checks[*]}"
done
[[ $* == eslint ]] || "$root/scripts/install-deps.sh" build test lint python
[[ $* != *eslint* ]] || "$root/scripts/install-deps.sh" eslint
for check; do
    step "check_$check"
done
finish
