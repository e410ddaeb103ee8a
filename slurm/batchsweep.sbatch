#!/bin/bash
# Runs a sweep under Slurm until it is done: it starts the run again after a lost rank, and requeues
# the job at its time limit. Ask for one task for each GPU:
#
#   sbatch --nodes=2 --ntasks-per-node=4 --gres=gpu:4 --time=8:00:00 \
#       batchsweep.sbatch [OPTION VALUE]... SPEC.json -o results.h5 [FLAGS OF batchsweep run]
#
#   --batchsweep PATH   the program (batchsweep, from the PATH)
#   --launcher NAME     srun, which is called with --mpi=pmix, or mpirun (srun)
#   --max-restarts N    after lost ranks, within one start of the job (5)
#   --max-requeues N    at the time limit (20)
#
# Use --gres, and not --gpus-per-task: that hides a node's other GPUs, which NCCL must reach.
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

# Sets status, cause and measured.
run_once() {
    : >"$exit_file" || refuse "cannot write to the job's working directory, $PWD"
    "${launch[@]}" "$program" run --exit-file "$exit_file" "$@" &
    child=$!
    while kill -0 "$child" 2>/dev/null; do
        wait "$child" # returns early when a signal comes
    done
    wait "$child"
    # A command line that is refused leaves no file, and would be refused again.
    local fallback=$(($? == 2 ? 2 : 75))
    child=
    read -r status cause measured <"$exit_file" || status=$fallback cause=lost measured=unknown
}

requeue() {
    local count=${SLURM_RESTART_COUNT:-0}
    if ((count >= max_requeues)); then
        say "not requeued, after $count requeues; submit it again to go on"
    elif ((count > 0)) && [[ $measured == 0 ]]; then
        say "not requeued, since no point fitted this job; submit it again with a longer --time"
    else
        say "the time limit is near: requeueing job $SLURM_JOB_ID"
        rm -f -- "$exit_file"
        if scontrol requeue "$SLURM_JOB_ID"; then
            # Slurm ends the script. An exit before that could be taken for the job's own.
            sleep 60 &
            wait
        else
            say "the requeue was refused; submit it again to go on"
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
        say "giving up after $restarts restarts; what was measured is kept"
        exit 75
    fi
    say "the run was cut short: restart $((restarts + 1)) of at most $max_restarts"
done
