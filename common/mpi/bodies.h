/* The records that messages carry. A field is F(type, name, names, help), as in records.h. */
#ifndef BATCHSWEEP_MPI_BODIES_H
#define BATCHSWEEP_MPI_BODIES_H

#include "common/records/records.h"
#include "common/records/strategy.h"

/* What a gang's leader can ask of a member. */
enum call_op {
    CALL_READY, /* nothing: it wakes the members, so that the next call starts on all at once */
    CALL_IS_LOADED,
    CALL_START_PROBE,
    CALL_END_PROBE,
    CALL_START_SENSORS,
    CALL_READ_SENSORS,
    CALL_CHECK,
    /* The rest are requests to the probe, and their names are those of the probe protocol. */
    CALL_GANG_ID,
    CALL_LOAD,
    CALL_PREPARE,
    CALL_RUN,
    CALL_OUTPUT,
    CALL_INFER,
    CALL_VALUES,
};
extern const char *const call_op_names[];

enum reply_error {
    REPLY_OK,
    REPLY_OOM,
    REPLY_UNSUPPORTED,
    REPLY_FAILED,
    REPLY_CRASHED,
    REPLY_TIMEOUT,
    REPLY_CANCELLED,  /* the task ended first */
    REPLY_UNWRITABLE, /* the cache or log folder cannot be made, which is not the model's fault */
};

// clang-format off
#define HOST_QUERY_FIELDS(F) \
    F(STRINGS, backends, NULL, "the backends whose runtimes to look for") \
    F(STRINGS, gpu_backends, NULL, "more of them, for ranks that see a GPU")

#define GPU_INFO_FIELDS(F) \
    F(TEXT, id, NULL, "UUID") \
    F(TEXT, name, NULL, "product name") \
    F(INT, memory_bytes, NULL, "total memory") \
    F(REAL, power_limit_w, NULL, "the limit that its driver enforces; NaN if not known") \
    F(TEXT, local_cpus, NULL, "the CPUs of its NUMA node, as in 0-3,8")

#define RUNTIME_INFO_FIELDS(F) \
    F(TEXT, backend, NULL, "the backend's name") \
    F(INT, available, NULL, "1 if its runtime is installed") \
    F(TEXT, reason, NULL, "why it is not") \
    F(TEXT, cpu_only, NULL, "why the installed build cannot use a GPU; empty if it can") \
    F(TEXT, install, NULL, "how to get it, or a build for GPUs") \
    F(JSON, versions, NULL, "by library, with sorted keys; null if the probe gave none")

#define HOST_INFO_FIELDS(F) \
    F(TEXT, version, NULL, "the rank's MESSAGE_VERSION") \
    F(TEXT, host, NULL, "host name") \
    F(TEXT, device_class, NULL, "BATCHSWEEP_DEVICE_CLASS, if set") \
    F(TEXT, cpu, NULL, "the CPU's product name") \
    F(REAL, memory_bytes, NULL, "what the job may use on this host") \
    F(STRINGS, core_cpus, NULL, "for each core that the rank may use, its CPUs, as in 0,4") \
    F(LIST(gpu_info), gpus, NULL, "the GPUs that the rank sees") \
    F(TEXT, driver, NULL, "the GPU driver's version") \
    F(TEXT, reason, NULL, "why it sees no GPU") \
    F(INT, driver_broken, NULL, "1 if that is because a driver is there, and fails or hangs") \
    F(INT, granted_gpus, NULL, "how many Slurm lets it see; 0 if not known") \
    F(TEXT, given_gpus, NULL, "the environment variable that says that the job has GPUs, if any") \
    F(LIST(runtime_info), runtimes, NULL, "one for each backend in the query") \
    F(JSON, libraries, NULL, "the versions of all those runtimes")

#define TASK_FIELDS(F) \
    F(TEXT, id, NULL, "the curve and the gang; tasks with one id can share a loaded probe") \
    F(TEXT, label, NULL, "the curve, for messages") \
    F(SERIES, members, NULL, "the gang's ranks; the first is the leader") \
    F(STRINGS, hosts, NULL, "each member's host") \
    F(STRINGS, devices, NULL, "each member's device") \
    F(TEXT, backend, NULL, "the backend's name") \
    F(JSON, model, NULL, "the model's entry, for the probe") \
    F(STRINGS, launcher, NULL, "words before the probe's command") \
    F(STRINGS, command, NULL, "the user's own probe; empty for a built-in one") \
    F(TEXT, python, NULL, "the model's own interpreter") \
    F(TEXT, folder, NULL, "the probe's working directory") \
    F(TEXT, cache_dir, NULL, "the curve's cache folder") \
    F(TEXT, conversions_dir, NULL, "the folder for what is converted from the model") \
    F(TEXT, run, NULL, "id of the run") \
    F(TEXT, log, NULL, "path of the probe's log, without .RANK.log") \
    F(REAL, load_timeout_s, NULL, "for load and prepare") \
    F(REAL, point_timeout_s, NULL, "for a point's samples") \
    F(REAL, time_left_s, NULL, "until the run's deadline; NaN if it has none") \
    F(REAL, memory_limit_mb, NULL, "NaN for the worker's share") \
    F(INT, linked, NULL, "1 if the members work on one batch together, rather than split it") \
    F(INT, new_tokens, NULL, "that each item generates; 0 without `generate`") \
    F(INT, check_outputs, NULL, "1 to ask for outputs") \
    F(INT, fresh, NULL, "1 to start a new probe") \
    F(INT, load_only, NULL, "1 to learn the runtime's versions, and measure nothing") \
    F(TEXT, measure, NULL, "the stop strategy's name") \
    F(SERIES, measure_values, NULL, "its parameters") \
    F(SERIES, batches, NULL, "each step's batch size") \
    F(SERIES, goals, NULL, "each step's struct goal, as GOAL_DOUBLES numbers")

#define CALL_FIELDS(F) \
    F(INT, serial, NULL, "counts the leader's calls") \
    F(INT, index, NULL, "the member's position in the gang") \
    F(CHOICE, op, call_op_names, "what to do") \
    F(RECORD(task), task, NULL, "start_probe: what for") \
    F(TEXT, id, NULL, "is_loaded: the task's id; load: the gang's") \
    F(INT, batch, NULL, "prepare, check: the member's share") \
    F(INT, count, NULL, "run: samples to take") \
    F(REAL, timeout_s, NULL, "run: the time left") \
    F(INT, generates, NULL, "run: 1 if the reply must have first_token_ms") \
    F(SERIES, positions, NULL, "infer: places in the batch") \
    F(SERIES, items, NULL, "infer: the item at each of them") \
    F(INT, rest, NULL, "infer: the item everywhere else") \
    F(INT, output, NULL, "values: which of the model's") \
    F(SERIES, indices, NULL, "values: which of its elements")

#define REPLY_FIELDS(F) \
    F(INT, serial, NULL, "as in the call") \
    F(INT, index, NULL, "as in the call") \
    F(CHOICE, error, reply_error_names, "whether the call failed, and how") \
    F(TEXT, message, NULL, "on failure: why") \
    F(RECORD(device), device, NULL, "on failure: where") \
    F(TEXT, log, NULL, "on failure: the probe's log") \
    F(JSON, notes, NULL, "the probe's notes for the point") \
    F(TEXT, warning, NULL, "the probe's warning for the user") \
    F(INT, loaded, NULL, "is_loaded, check: 1 if the probe is") \
    F(RECORD(point), readings, NULL, "read_sensors: a point with only the sensors' fields") \
    F(TEXT, gang_id, NULL, "gang_id: what the other members need to join") \
    F(JSON, versions, NULL, "load: the runtime's, with sorted keys") \
    F(TEXT, dtype, NULL, "load: the precision that the model computes in") \
    F(TEXT, own_dtype, NULL, "load: its precision before any cast") \
    F(TEXT, converted_file, NULL, "load: the file that was made from the model") \
    F(REAL, inputs_digest, NULL, "load: a number that is alike for like inputs") \
    F(INT, fixed_batch, NULL, "load, or a failure: the only batch size that the model takes") \
    F(INT, memory_is_total, NULL, "load: 1 if NVML's reading must not replace memory_bytes") \
    F(INT, check_items, NULL, "load: how many distinct items `infer` can be asked for") \
    F(INT, given_items, NULL, "load: how many of those are the user's") \
    F(REAL, compile_ms, NULL, "prepare: time spent compiling") \
    F(REAL, flops, NULL, "prepare: operations in one call") \
    F(REAL, bytes, NULL, "prepare: bytes moved in one call") \
    F(SERIES, latencies_ms, NULL, "run: one for each sample") \
    F(SERIES, device_ms, NULL, "run: the same on the device's clock, or none") \
    F(SERIES, first_token_ms, NULL, "run: each generation's time to its first token") \
    F(INT, memory_bytes, NULL, "run: peak memory") \
    F(SERIES, first, NULL, "output: of the batch's first item") \
    F(SERIES, last, NULL, "output: of its last item") \
    F(SERIES, ranks, NULL, "infer: each output's number of axes") \
    F(SERIES, dims, NULL, "infer: the sizes of all those axes") \
    F(SERIES, values, NULL, "values: one for each index") \
    F(SERIES, rows, NULL, "check: for the point's output_rows") \
    F(INT, differs, NULL, "check: 1 if the batch's rows differ from those alone") \
    F(TEXT, unchecked, NULL, "check: why there are no rows")

#define TASK_RESULT_FIELDS(F) \
    F(LIST(point), points, NULL, "none if it was cancelled, or the model takes another batch size") \
    F(RECORD(reply), load, NULL, "the leader's reply to load, if it got that far") \
    F(INT, fixed_batch, NULL, "the only size that the model takes, if the last point's failure says") \
    F(STRINGS, warnings, NULL, "from the probes, for the user") \
    F(INT, still_loaded, NULL, "1 if the probes can take another task of this curve") \
    F(RECORD(reply), unwritable, NULL, "of a member that cannot make the cache or log folder")

#define PING_FIELDS(F) \
    F(REAL, timeout_s, NULL, "from rank 0: how long it may be silent from now on") \
    F(TEXT, host, NULL, "to rank 0: the sender's host") \
    F(INT, worker_beats, NULL, "to rank 0: as in struct channel") \
    F(REAL, worker_allowance_s, NULL, "to rank 0: as in struct channel")

#define CANCEL_FIELDS(F) F(INT, at_once, NULL, "1 to not wait for the current block of samples")
#define CAUGHT_SIGNAL_FIELDS(F) F(INT, signal, NULL, "its number")

#define MESSAGE_BODIES(B) \
    B(host_query, HOST_QUERY) B(gpu_info, GPU_INFO) B(runtime_info, RUNTIME_INFO) \
    B(host_info, HOST_INFO) B(task, TASK) B(call, CALL) B(reply, REPLY) \
    B(task_result, TASK_RESULT) B(cancel, CANCEL) B(ping, PING) B(caught_signal, CAUGHT_SIGNAL)

/* For each: struct NAME, and its description NAME_type. */
#define DECLARE_BODY(name, NAME) \
    struct name { NAME##_FIELDS(FIELD_MEMBER) }; \
    extern const struct record_type name##_type;
MESSAGE_BODIES(DECLARE_BODY)
// clang-format on

enum {
    GOAL_DOUBLES = sizeof(struct goal) / sizeof(double)
};

#endif
