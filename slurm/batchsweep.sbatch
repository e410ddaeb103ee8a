#!/bin/bash
# Runs a sweep under Slurm until it is done: it restarts the run after a lost rank, and requeues
# the job at its time limit. Ask for one task per GPU:
#
#   sbatch --nodes=2 --ntasks-per-node=4 --gres=gpu:4 --time=8:00:00 \
#       batchsweep.sbatch [OPTION VALUE]... SPEC.json -o results.h5 [FLAGS OF batchsweep run]
#
# The options, with their defaults:
#   --batchsweep PATH   the program (batchsweep, from the PATH)
#   --launcher NAME     srun, which is called with --mpi=pmix, or mpirun (srun)
#   --max-restarts N    restarts after a lost rank, counted anew after each requeue (5)
#   --max-requeues N    requeues at the time limit (20)
#
# Use --gres, not --gpus-per-task, which hides the node's other GPUs from NCCL.
#
#SBATCH --job-name=batchsweep
#SBATCH --cpus-per-task=2
#SBATCH --signal=B:USR1@90
#SBATCH --requeue
#SBATCH --open-mode=append

set -u

program=batchsweep launcher=srun max_restarts=5 max_requeues=20
while (($# > 1)); do
    case $1 in
    --batchsweep) program=$2 ;;
    --launcher) launcher=$2 ;;
    --max-restarts) max_restarts=$2 ;;
    --max-requeues) max_requeues=$2 ;;
    *) break ;;
    esac
    shift 2
done

say() {
    printf 'batchsweep.sbatch: %s\n' "$*" >&2
}

refuse() {
    say "$@"
    exit 2
}

[[ -n ${SLURM_JOB_ID:-} ]] || refuse "submit this script with sbatch"
[[ $max_restarts =~ ^[0-9]+$ && $max_requeues =~ ^[0-9]+$ ]] ||
    refuse "--max-restarts and --max-requeues take whole numbers"
command -v -- "$program" >/dev/null || refuse "$program was not found; give --batchsweep PATH"

# Tasks are left unbound, since batchsweep pins each probe to cores near its own GPU.
case $launcher in
srun)
    launch=(srun --mpi=pmix --kill-on-bad-exit=1 --cpu-bind=none
        --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}")
    ;;
mpirun) launch=(mpirun --bind-to none) ;;
*) refuse "--launcher must be srun or mpirun" ;;
esac

# A launcher may hide rank 0's exit status, so rank 0 also writes it to this file.
exit_file=$PWD/.batchsweep-exit.$SLURM_JOB_ID
warned=false child=
trap 'warned=true; [[ -z $child ]] || kill -USR1 "$child" 2>/dev/null' USR1
trap 'exit 75' TERM
trap 'rm -f -- "$exit_file"' EXIT

# Sets status, cause and measured (the number of points) from the exit file.
run_once() {
    : >"$exit_file" || refuse "cannot write to the job's working directory, $PWD"
    "${launch[@]}" "$program" run --exit-file "$exit_file" "$@" &
    child=$!
    while kill -0 "$child" 2>/dev/null; do
        wait "$child" # returns early when a signal comes
    done
    wait "$child"
    # An empty file means a lost rank (75), unless the command line was refused (2): a restart
    # would not help then.
    local fallback=$(($? == 2 ? 2 : 75))
    child=
    read -r status cause measured <"$exit_file" || status=$fallback cause=lost measured=unknown
}

requeue() {
    local count=${SLURM_RESTART_COUNT:-0}
    if ((count >= max_requeues)); then
        say "not requeued: --max-requeues ($max_requeues) is reached; submit the job again to resume"
    elif ((count > 0)) && [[ $measured == 0 ]]; then
        say "not requeued: no point could be measured in the job's time; use a longer --time"
    else
        say "the time limit is near: requeueing job $SLURM_JOB_ID"
        rm -f -- "$exit_file"
        if scontrol requeue "$SLURM_JOB_ID"; then
            # Wait for Slurm to end the script, or it might record our exit as the job's end.
            sleep 60 &
            wait
        else
            say "Slurm refused the requeue; submit the job again to resume"
        fi
    fi
    exit 75
}

for ((restarts = 0; ; restarts++)); do
    export BATCHSWEEP_RESTART_COUNT=$restarts
    run_once "$@"
    if ((status != 75)) || [[ $cause == time_limit ]]; then
        exit "$status"
    elif $warned || [[ $cause == job_end || $cause == warned ]]; then
        requeue
    elif ((restarts >= max_restarts)); then
        say "giving up after $restarts restarts; the results so far are kept"
        exit 75
    fi
    say "the run ended early: restart $((restarts + 1)) of at most $max_restarts"
done
