#!/usr/bin/env bash
# test.sh [CTEST-OPTION...]: installs what is missing, builds, and runs the tests.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

"$root/scripts/install-deps.sh" build test

# Download the Python frameworks and llama.cpp during the build.
"$root/scripts/install-deps.sh" python llama &
installer=$!
built=true
{ configure_with_tests "$build" && compile "$build"; } || built=false
wait "$installer"
$built || die "the build failed"

run_tests "$build" "$@"
