#!/bin/sh
# Eight nodes for an hour at a time, since short jobs start sooner in a busy queue. The job requeues
# itself until the sweep is done.  Usage: many-nodes.sh SPEC.json [SBATCH-OPTION...]
set -eu
spec=${1:?name a spec}
shift
batchsweep submit "$spec" --nodes 8 --gpus-per-node 8 -o results.h5 -- --time=1:00:00 "$@"
