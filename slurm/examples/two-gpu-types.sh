#!/bin/sh
# One spec on two types of GPU, in jobs of one GPU each, so that none waits for a whole node.
# `batchsweep report types.h5` compares them.  Usage: two-gpu-types.sh SPEC.json [SBATCH-OPTION...]
set -eu
spec=${1:?name a spec}
shift
batchsweep submit "$spec" --array 4 -o types.h5 \
    --on "--gres=${FIRST_GRES:-gpu:a100:1}" --on "--gres=${SECOND_GRES:-gpu:h100:1}" \
    -- --time=4:00:00 "$@"
