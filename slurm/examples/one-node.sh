#!/bin/sh
# One node with four GPUs, with plain sbatch.  Usage: one-node.sh SPEC.json [SBATCH-OPTION...]
set -eu
spec=${1:?name a spec}
shift
sbatch --nodes=1 --ntasks-per-node=4 --gres=gpu:4 --mem=128G --time=4:00:00 "$@" \
    "$(dirname -- "$0")/../batchsweep.sbatch" "$spec" -o results.h5
