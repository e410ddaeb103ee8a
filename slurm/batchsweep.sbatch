#!/bin/bash
# Runs a sweep under Slurm until it is done: it restarts the run after a lost rank, and requeues
# the job at its time limit or without a node that has failed. Ask for one task per GPU:
#
#   sbatch --nodes=2 --ntasks-per-node=4 --gres=gpu:4 --time=8:00:00 \
#       batchsweep.sbatch [OPTION VALUE]... SPEC.json -o results.h5 [FLAGS OF batchsweep run]
#
# The options, with their defaults:
#   --batchsweep PATH   the program (batchsweep, from the PATH)
#   --launcher NAME     srun or mpirun (srun)
#   --max-restarts N    restarts after a lost rank, counted anew after each requeue (5)
#   --max-requeues N    requeues at the time limit or after a failed node (20)
#   --parts N           the job is one of N parts, by its index in an array (the whole sweep)
#
# Use --gres, not --gpus-per-task, which hides the node's other GPUs from NCCL. Give --mem too.
# SLURM_MPI_TYPE overrides the choice of srun's --mpi.
#
#SBATCH --job-name=batchsweep
#SBATCH --cpus-per-task=2
#SBATCH --signal=B:USR1@90
#SBATCH --requeue
#SBATCH --open-mode=append

set -u

program=batchsweep launcher=srun max_restarts=5 max_requeues=20 parts=''
while (($# > 1)); do
    case $1 in
    --batchsweep) program=$2 ;;
    --launcher) launcher=$2 ;;
    --max-restarts) max_restarts=$2 ;;
    --max-requeues) max_requeues=$2 ;;
    --parts) parts=$2 ;;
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

# One task of an array has the array's id, by which Slurm would understand all of them.
job=$SLURM_JOB_ID
[[ ${SLURM_ARRAY_JOB_ID:-} != "$job" ]] || job+=_$SLURM_ARRAY_TASK_ID

[[ -z $parts ]] || set -- --shard "${SLURM_ARRAY_TASK_ID:-0}/$parts" "$@"
output=results.h5 previous=''
for word; do
    [[ $previous != -o && $previous != --output ]] || output=$word
    [[ $word != --output=* ]] || output=${word#*=}
    previous=$word
done

# Open MPI needs PMIx, whatever the site's default is. Other libraries take that default.
mpi_type() {
    local default offered type
    default=$(scontrol show config | awk '$1 == "MpiDefault" && $3 !~ /none|null/ { print $3 }')
    offered=$(srun --mpi=list 2>&1)
    ldd "$(command -v -- "$program")" 2>&1 | grep -Eq 'libopen-pal|libpmix|not a dynamic' &&
        [[ $offered == *pmix* && $default != pmix* ]] && default=pmix
    for type in pmi2 cray_shasta pmix; do
        [[ -n $default || $offered != *$type* ]] || default=$type
    done
    echo "${default:-none}"
}

export SLURM_EXPORT_ENV=ALL # or sbatch's --export=NONE would apply to the ranks too

# Tasks are left unbound, since batchsweep pins each probe to cores near its own GPU.
if [[ $launcher == srun ]]; then
    options=(--mpi="${SLURM_MPI_TYPE:-$(mpi_type)}" --export=ALL --kill-on-bad-exit=1 --cpu-bind=none)
    launch=(srun "${options[@]}" --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}")
    for ((group = 1; group < ${SLURM_HET_SIZE:-1}; group++)); do
        cpus=SLURM_CPUS_PER_TASK_HET_GROUP_$group
        launch+=(: "${options[@]}" --cpus-per-task="${!cpus:-1}")
    done
elif [[ $launcher == mpirun ]]; then
    ((${SLURM_HET_SIZE:-1} == 1)) || refuse "mpirun cannot span a heterogeneous job; use srun"
    launch=(mpirun --bind-to none)
else
    refuse "--launcher must be srun or mpirun"
fi

# The job counts its own requeues, and hands the count to its next start in this file. The inherited
# SLURM_RESTART_COUNT may be that of the job which submitted this one, or count scrontab's runs.
requeues_file=$PWD/.batchsweep-requeues.$SLURM_JOB_ID
requeues=$(cat -- "$requeues_file" 2>/dev/null) || requeues=0
rm -f -- "$requeues_file"
record=$(scontrol show job "$job")
export SLURM_RESTART_COUNT=$requeues
if [[ $record != *CronJob=Yes* && $record =~ \ Restarts=([0-9]+) ]]; then
    SLURM_RESTART_COUNT=${BASH_REMATCH[1]} # with Slurm's own requeues, as after a preemption
fi

# A job that has shrunk to its good nodes still inherits the task count that it was submitted with.
if [[ $record =~ \ NumTasks=([0-9]+) ]] && ((BASH_REMATCH[1] < ${SLURM_NTASKS:-0})); then
    export SLURM_NTASKS=${BASH_REMATCH[1]} SLURM_NPROCS=${BASH_REMATCH[1]}
fi

# A launcher may hide rank 0's exit status, so rank 0 also writes it to this file.
exit_file=$PWD/.batchsweep-exit.$SLURM_JOB_ID
warned=false child='' cause=none

# A part writes all parts into the result file when it ends. A killed one cannot, and may be the last.
clean_up() {
    rm -f -- "$exit_file"
    [[ -n $parts && $cause == lost ]] || return 0
    [[ -z $child ]] || wait "$child"
    "$program" merge --output="$output" -- "$output"
}

trap 'warned=true; [[ -z $child ]] || kill -USR1 "$child" 2>/dev/null' USR1
trap 'exit 75' TERM
trap clean_up EXIT

# The srun of a heterogeneous job can hang after all its tasks have ended (seen in Slurm 22.05),
# which would hold the nodes until the time limit. The exit file is written after the results.
end_lingering_launcher() {
    local seconds=0
    while kill -0 "$1" 2>/dev/null; do
        [[ ! -s $exit_file ]] || ((++seconds))
        if ((seconds == 20)); then
            say "the run has ended, but $launcher has not; ending it"
            kill "$1"
        fi
        ((seconds < 25)) || kill -KILL "$1"
        sleep 1 &>/dev/null
    done
}

# Sets status, cause and measured (the number of points) from the exit file.
run_once() {
    : >"$exit_file" || refuse "cannot write to the job's working directory, $PWD"
    status=75 cause=lost measured=unknown
    "${launch[@]}" "$program" run --exit-file "$exit_file" "$@" &
    child=$!
    end_lingering_launcher "$child" &
    while kill -0 "$child" 2>/dev/null; do
        wait "$child" # returns early when a signal comes
    done
    child=
    # Rank 0 removes the file when it begins. If it never has, a restart would fail in the same way.
    if [[ -s $exit_file ]]; then
        read -r status cause measured <"$exit_file"
    elif [[ -e $exit_file ]] && ((restarts == 0)) && ! $warned; then
        status=2
        say "the ranks did not start; see the error above. If it is MPI's, set SLURM_MPI_TYPE" \
            "to another type of 'srun --mpi=list', or use --launcher mpirun. Tried: ${launch[*]}"
    fi
}

host_of() {
    timeout --kill-after=5 30 srun --overlap --mpi=none --nodes=1 --ntasks=1 --nodelist="$1" \
        uname -n 2>/dev/null
}

# Prints the job's nodes that no longer start a task, or on which the run had no working device.
bad_nodes() {
    local node host
    for node in $(scontrol show hostnames); do
        host=$(host_of "$node") && ! grep -qsxF "failed_host $host" "$exit_file" || echo "$node" &
    done
    wait
}

# Prints one of the job's lists of nodes, given as a field of squeue.
nodes_in() {
    scontrol show hostnames "$(squeue --noheader --jobs "$job" --format="$1")" 2>/dev/null
}

# Sets bad, and update to the changes that keep those nodes out of the requeued job. Fails if
# there is no bad node, or if the partition has no other.
plan_without_bad_nodes() {
    local excluded required good tasks nodes=${SLURM_JOB_NUM_NODES:-1}
    [[ $cause == lost ]] || grep -qs ^failed_host "$exit_file" || return
    ((${SLURM_HET_SIZE:-1} == 1)) && bad=$(bad_nodes) && [[ -n $bad ]] || return
    # If not even this node starts a task, the job is ending or srun is at fault.
    host_of "$SLURMD_NODENAME" >/dev/null || return
    excluded=$(echo "$bad" && nodes_in %x)
    sinfo --noheader --Node --format=%N --partition="$SLURM_JOB_PARTITION" |
        grep -qvxF "$excluded" || return
    required=$(nodes_in %n | grep -vxF "$bad")
    update=(ReqNodeList="${required//$'\n'/,}" ExcNodeList="${excluded//$'\n'/,}")
    # The job shrinks to its good nodes, since the cluster may have no others of their kind.
    good=$((nodes - $(wc -l <<<"$bad")))
    tasks=$((${SLURM_NTASKS:-$nodes} * good / nodes))
    ((good == 0)) || update+=(NumNodes="$good-$good" NumTasks="$tasks"
        NumCPUs=$((tasks * ${SLURM_CPUS_PER_TASK:-1})))
}

# Slurm sends SIGTERM at the requeue, and only after that can the job's nodes be changed.
requeue_and_update() (
    trap '' TERM
    scontrol requeue "$job" || return
    [[ -z ${update+set} ]] || scontrol update JobId="$job" "${update[@]}" || true
)

# The argument says why.
requeue() {
    if ((requeues >= max_requeues)); then
        say "not requeued: --max-requeues ($max_requeues) is reached; submit the job again to resume"
    elif ((requeues > 0)) && [[ $measured == 0 && -z ${update+set} ]]; then
        say "not requeued: no point could be measured in the job's time; use a longer --time"
    else
        say "$1: requeueing job $job"
        rm -f -- "$exit_file"
        echo $((requeues + 1)) >"$requeues_file"
        if requeue_and_update; then
            # Wait for Slurm to end the script, or it might record our exit as the job's end.
            sleep 60 &
            wait
        else
            rm -f -- "$requeues_file"
            say "Slurm refused the requeue; submit the job again to resume"
        fi
    fi
    exit 75
}

for ((restarts = 0; ; restarts++)); do
    export BATCHSWEEP_RESTART_COUNT=$restarts
    run_once "$@"
    if [[ $status =~ ^(2|75)$ && $cause != time_limit ]] && plan_without_bad_nodes; then
        requeue "leaving out ${bad//$'\n'/, }, which failed"
    elif ((status != 75)) || [[ $cause == time_limit ]]; then
        exit "$status"
    elif $warned || [[ $cause == job_end || $cause == warned ]]; then
        requeue "the time limit is near"
    elif ((restarts >= max_restarts)); then
        say "giving up after $restarts restarts; the results so far are kept. If srun said" \
            "Out Of Memory, ask for more with --mem"
        exit 75
    fi
    say "the run ended early: restart $((restarts + 1)) of at most $max_restarts"
done
