#!/bin/sh
# One spec on two types of GPU, in separate jobs so that neither waits for the other. A third job
# compares them.  Usage: two-gpu-types.sh SPEC.json [SBATCH-OPTION...]
set -eu
spec=${1:?name a spec}
shift
jobs=
for type in a100 h100; do
    job=$(batchsweep submit "$spec" --nodes 1 --gpus-per-node "$type:4" -o "$type.h5" -- \
        --time=4:00:00 "$@")
    jobs=$jobs:$job
done
sbatch --dependency="afterany$jobs" --time=10 "$@" \
    --wrap 'batchsweep report a100.h5 h100.h5 --html comparison.html'
