/* Every record that batchsweep sends or stores. A field is F(type, name, names, help); the names
 * are the columns of the result file, so they are part of the format. Times are Unix seconds. */
#ifndef BATCHSWEEP_RECORDS_RECORDS_H
#define BATCHSWEEP_RECORDS_RECORDS_H

#include "common/records/record.h"
#include "common/records/variant.h"
#include "common/util/memory.h"

enum run_outcome {
    RUN_RUNNING,
    RUN_DONE,
    RUN_FINDING,
    RUN_STOPPED,
    RUN_FAILED,
    RUN_KILLED
};
enum device_kind {
    DEVICE_CPU,
    DEVICE_GPU
};
enum device_state {
    DEVICE_WORKING,
    DEVICE_SPARE,
    DEVICE_SLOW,
    DEVICE_RETIRED,
    DEVICE_FROZEN,
    DEVICE_FAILED
};
enum curve_kind {
    CURVE_SWEEP,
    CURVE_CANARY,
    CURVE_LEFT_OUT
};
enum curve_status {
    CURVE_PARTIAL,
    CURVE_COMPLETE,
    CURVE_FAILED
};
enum point_role {
    ROLE_SEARCH,
    ROLE_CONFIRM,
    ROLE_SURPLUS
};

enum point_status {
    POINT_OK,
    POINT_UNSTABLE,
    POINT_OOM,
    POINT_CRASHED,
    POINT_TIMEOUT,
    POINT_FAILED,
    POINT_WRONG,
};

enum point_flag {
    FLAG_UNSETTLED = 1 << 0,   /* latencies never steadied; its status is `unstable` or `wrong` */
    FLAG_FRESH = 1 << 1,       /* the first point of its probe process */
    FLAG_AT_LOAD = 1 << 2,     /* it failed while the model was loading */
    FLAG_UNSUPPORTED = 1 << 3, /* the probe answered `unsupported` */
    FLAG_SUPERSEDED = 1 << 4,  /* it was measured again; its role is `surplus` */
    FLAG_THROTTLED = 1 << 5,   /* heat or a hardware alarm slowed the GPU */
    FLAG_DISTURBED = 1 << 6,   /* another process used the GPU */
    FLAG_UNCHECKED = 1 << 7,   /* its outputs could not be checked, or the check is off */
    FLAG_SUSTAINED = 1 << 8,   /* a long run, in which power and heat limits show */
    FLAG_FATAL = 1 << 9,       /* the MPI job died every time that this point ran */
    FLAG_DEPENDENT = 1 << 10,  /* its items affect each other's outputs */
};

/* The stored names of the values of each enum above, up to NULL. */
typedef const char *const name_list[];
extern name_list run_outcome_names, device_kind_names, device_state_names, curve_kind_names,
    curve_status_names, point_role_names, point_status_names, point_flag_names;

// clang-format off
#define RUN_FIELDS(F) \
    F(TEXT, id, NULL, "unique id of this start of `batchsweep run`") \
    F(REAL, started, NULL, "when it started") \
    F(REAL, ended, NULL, "when it ended; NaN if it is running or was killed") \
    F(CHOICE, outcome, run_outcome_names, "how it ended") \
    F(TEXT, message, NULL, "why it stopped early or failed") \
    F(TEXT, version, NULL, "batchsweep's version") \
    F(TEXT, mpi, NULL, "the MPI library's version") \
    F(JSON, command, NULL, "the command line, as a list") \
    F(TEXT, folder, NULL, "the folder that the spec's paths are relative to") \
    F(JSON, spec, NULL, "the spec, normalized, with the command line's settings") \
    F(TEXT, host, NULL, "rank 0's host") \
    F(INT, ranks, NULL, "number of MPI ranks") \
    F(TEXT, slurm_job, NULL, "Slurm's job id") \
    F(INT, points_measured, NULL, "points that this run measured") \
    F(INT, points_reused, NULL, "points that it took from earlier runs") \
    F(JSON, files, NULL, "for the `content` of each curve that it began, the files' hashes") \
    F(JSON, environment, NULL, "rank 0's search paths and compilers, by variable") \
    F(INT, slurm_restarts, NULL, "how often Slurm had requeued the job") \
    F(TEXT, slurm_array, NULL, "id of the job array that the job is a task of") \
    F(INT, shard, NULL, "I of `--shard I/N`") \
    F(INT, shards, NULL, "N of that flag; 0 if the run had the whole sweep") \
    F(JSON, other_parts, NULL, "for each of a part's classes, the models that it left to other parts") \
    F(REAL, fresh_since, NULL, "the time of `--fresh-since`; NaN without that flag")

#define DEVICE_FIELDS(F) \
    F(TEXT, id, NULL, "RUN/RANK") \
    F(TEXT, run, NULL, "id of the run") \
    F(INT, rank, NULL, "MPI rank of the worker") \
    F(TEXT, host, NULL, "host name") \
    F(TEXT, device, NULL, "a GPU's UUID, or HOST/cpu-LOCALRANK; HOST/rank-RANK if not known") \
    F(CHOICE, kind, device_kind_names, "kind of device") \
    F(TEXT, device_class, NULL, "devices of one class share curves") \
    F(TEXT, name, NULL, "product name") \
    F(INT, memory_bytes, NULL, "a GPU's memory, or a CPU worker's share of the job's") \
    F(INT, threads, NULL, "threads that its probes may use") \
    F(TEXT, cpus, NULL, "the CPUs that its probes are pinned to, as in 0-3,8") \
    F(TEXT, driver, NULL, "the GPU driver's version") \
    F(JSON, libraries, NULL, "versions of the runtimes that it found, by name") \
    F(CHOICE, state, device_state_names, "whether it worked to the end, or why not") \
    F(TEXT, message, NULL, "why it was taken out of the run") \
    F(REAL, power_limit_w, NULL, "the GPU's power limit when the run began; under MIG, the whole GPU's")

#define CURVE_FIELDS(F) \
    F(TEXT, id, NULL, "unique id") \
    F(TEXT, run, NULL, "id of the run that began it") \
    F(CHOICE, kind, curve_kind_names, "left_out: a default backend that does not fit the model") \
    F(TEXT, model, NULL, "the model's name") \
    F(JSON, variant, NULL, "its dtype, dims, generate, parallel, mode and options, with sorted keys") \
    F(TEXT, backend, NULL, "the backend's name") \
    F(TEXT, device_class, NULL, "the class of the devices that measured it") \
    F(INT, gpus, NULL, "devices that work together on a point") \
    F(TEXT, device, NULL, "the one device that measured it; empty if a class shares it") \
    F(TEXT, fingerprint, NULL, "hash of `setup` and `versions`") \
    F(TEXT, setup, NULL, "hash of `content`, the settings, the driver and the installed runtime") \
    F(TEXT, content, NULL, "hash of the files of the model and its samples") \
    F(TEXT, cache, NULL, "its folder within the cache folder") \
    F(JSON, settings, NULL, "the model's entry as the probe got it") \
    F(JSON, versions, NULL, "versions that the probe reported on loading") \
    F(TEXT, dtype, NULL, "the precision that the probe reported, else the one asked for") \
    F(TEXT, baseline, NULL, "the spec's baseline backend, if it names one") \
    F(INT, backend_order, NULL, "the backend's place among the model's, from 0") \
    F(REAL, latency_budget_ms, NULL, "the spec's limit on p99") \
    F(INT, check_outputs, NULL, "1 unless the spec turns the output check off") \
    F(REAL, atol, NULL, "the spec's absolute tolerance; NaN for the dtype's default") \
    F(REAL, rtol, NULL, "the spec's relative tolerance; NaN for the dtype's default") \
    F(REAL, error_limit, NULL, "the spec's limit on output_error; NaN for the dtype's default") \
    F(INT, fixed_batch, NULL, "the only batch size that the model takes; 0 if it takes any") \
    F(REAL, planned, NULL, "when a run last asked for it; reports show the latest version") \
    F(REAL, revised, NULL, "older points predate a change to its sizes, search or budget, or a retry") \
    F(CHOICE, status, curve_status_names, "partial: unfinished; failed: no usable point") \
    F(TEXT, stop_reason, NULL, "a keyword for why its search ended") \
    F(TEXT, message, NULL, "why it failed, or advice") \
    F(INT, best_batch, NULL, "usable batch with the highest throughput; 0 if none") \
    F(REAL, best_throughput, NULL, "its items per second") \
    F(INT, recommended_batch, NULL, "smallest batch within 2% of the best in budget; 0 if none") \
    F(INT, budget_verified, NULL, "1 if its p99 passed the binomial test against a budget") \
    F(INT, max_batch, NULL, "largest batch that ran; 0 if none") \
    F(INT, check_key, NULL, "hash of what the output check last judged, and of its verdicts") \
    F(TEXT, converted_file, NULL, "the ONNX file that batchsweep made from the model, and measured") \
    F(TEXT, own_dtype, NULL, "the model's precision before any cast; empty stands for fp32") \
    F(INT, source_only, NULL, "1 if it is only the reference for converted curves") \
    F(TEXT, group, NULL, "the name of the row that it shares with other models") \
    F(TEXT, group_source, NULL, "hash of the files and settings of that group's source model") \
    F(INT, member_order, NULL, "orders the models of its group; 0 for the source") \
    F(INT, options_order, NULL, "the place of its options among those of `vary`, from 0") \
    F(REAL, inputs_digest, NULL, "in a group, a number that is alike for like inputs") \
    F(TEXT, converted_content, NULL, "hash of `converted_file` and its weights; empty if the run was stopped") \
    F(REAL, ttft_budget_ms, NULL, "the spec's limit on the p99 of the time to the first token") \
    F(REAL, tpot_budget_ms, NULL, "its limit on the p99 of the time per later token")

/* What is derived from a point's samples, so that they need not be read again: see samples.h. */
#define POINT_SUMMARY_FIELDS(F) \
    F(REAL, sampling_ms, NULL, "sum of all samples") \
    F(REAL, max_ms, NULL, "largest of the samples from kept_first on") \
    F(INT, overruns, NULL, "how many of those are over overrun_budget_ms") \
    F(REAL, overrun_budget_ms, NULL, "the budget that they were last counted against") \
    F(REAL, pooled_p50_ms, NULL, "p50_ms of this and the earlier visits to its size together") \
    F(REAL, pooled_p99_ms, NULL, "p99_ms of the same") \
    F(INT, pooled_key, NULL, "hash of the ids of those visits; 0 if none were pooled")

#define POINT_FIELDS(F) \
    F(TEXT, id, NULL, "unique id") \
    F(TEXT, curve, NULL, "id of its curve") \
    F(TEXT, run, NULL, "id of the run that measured it") \
    F(INT, batch, NULL, "batch size, of the whole gang") \
    F(CHOICE, status, point_status_names, "ok and unstable are usable") \
    F(CHOICE, role, point_role_names, "surplus points are never counted") \
    F(INT, stage, NULL, "the step of the search that asked for it; 0 is the first scan") \
    F(FLAGS, flags, point_flag_names, "remarks, joined by commas") \
    F(REAL, throughput, NULL, "batch over mean_ms, in items per second") \
    F(REAL, interval_low, NULL, "lower end of the throughput's 95% interval, for this visit") \
    F(REAL, interval_high, NULL, "upper end of that interval") \
    F(REAL, mean_ms, NULL, "mean of the kept samples") \
    F(REAL, stdev_ms, NULL, "their standard deviation") \
    F(REAL, p50_ms, NULL, "median of the samples from kept_first on, spikes included") \
    F(REAL, p99_ms, NULL, "their 99th percentile") \
    F(INT, samples_taken, NULL, "inferences, warm-up included") \
    F(INT, samples_kept, NULL, "samples from kept_first on that are not above spike_ms") \
    F(INT, kept_first, NULL, "index of the first sample after the warm-up") \
    F(REAL, spike_ms, NULL, "samples above this are left out of the mean; NaN if none is") \
    F(TEXT, stop_reason, NULL, "a keyword for why sampling ended") \
    F(REAL, device_ms, NULL, "mean of the kept samples by the device's own clock") \
    F(REAL, started, NULL, "when the worker began it") \
    F(REAL, elapsed_s, NULL, "how long it held the device, loading included") \
    F(REAL, load_ms, NULL, "time to start the probe and load; NaN if it was loaded") \
    F(REAL, prepare_ms, NULL, "time to build the inputs and compile") \
    F(REAL, compile_ms, NULL, "the part of that which the probe spent compiling") \
    F(REAL, flops, NULL, "floating-point operations of one inference, over the gang") \
    F(REAL, bytes, NULL, "bytes that one inference moves; for allreduce, the message's size") \
    F(INT, memory_bytes, NULL, "peak memory on the fullest device; 0 if not known") \
    F(INT, memory_limit_bytes, NULL, "the memory that the probe could use; 0 if not known") \
    F(REAL, power_w, NULL, "mean power, over the gang; only from runs long enough for the sensor") \
    F(REAL, joules_per_item, NULL, "power_w over throughput") \
    F(REAL, sm_clock_mhz, NULL, "lowest clock of the GPU's cores while sampling") \
    F(REAL, memory_clock_mhz, NULL, "lowest clock of its memory") \
    F(REAL, temperature_c, NULL, "its highest temperature") \
    F(TEXT, throttle, NULL, "the reasons that it gave for lowering its clock, joined by commas") \
    F(INT, other_processes, NULL, "other processes on the GPU") \
    F(REAL, discrepancy, NULL, "largest absolute difference from the reference outputs") \
    F(REAL, output_error, NULL, "the worst row's difference from them, over their spread") \
    F(INT, rank, NULL, "MPI rank of the worker, or of a gang's leader") \
    F(TEXT, host, NULL, "its host") \
    F(TEXT, device, NULL, "its device") \
    F(TEXT, members, NULL, "a gang's devices, joined by commas") \
    F(INT, threads, NULL, "threads that the probe could use") \
    F(JSON, notes, NULL, "the probe's notes, such as NCCL's transport") \
    F(TEXT, message, NULL, "why it is not usable, or why its outputs are unchecked") \
    F(TEXT, log, NULL, "path of the probe's log") \
    POINT_SUMMARY_FIELDS(F) \
    F(INT, new_tokens, NULL, "tokens that each item generates in a sample; 0 without `generate`") \
    F(REAL, ttft_ms, NULL, "mean time to the first token, of the kept samples") \
    F(REAL, tpot_ms, NULL, "their mean time per later token") \
    F(REAL, ttft_p99_ms, NULL, "99th percentile of the former, from kept_first on") \
    F(REAL, tpot_p99_ms, NULL, "that of the latter") \
    F(SERIES, samples, NULL, "every latency in ms, warm-up included") \
    F(SERIES, device_samples, NULL, "the same by the device's own clock") \
    F(SERIES, output_first, NULL, "the first item's outputs, subsampled") \
    F(SERIES, output_last, NULL, "the last item's outputs, subsampled; none for a batch of one") \
    F(SERIES, output_rows, NULL, "the rows that the output check compares") \
    F(SERIES, first_samples, NULL, "the first samples again, which show the warm-up") \
    F(SERIES, first_token_samples, NULL, "each sample's time to the first token, in ms")

/* The next two are in the journal only. */
#define TASK_RECORD_FIELDS(F) \
    F(TEXT, id, NULL, "CURVE/STAGE/BATCH") \
    F(TEXT, run, NULL, "id of the run that last dispatched it") \
    F(TEXT, curve, NULL, "id of its curve") \
    F(INT, stage, NULL, "the step of the search") \
    F(INT, batch, NULL, "batch size") \
    F(INT, flying, NULL, "1 from its dispatch until its result") \
    F(INT, deaths, NULL, "how many runs died between its dispatch and its result") \
    F(INT, unexplained, NULL, "how many more vanished then, for no known reason") \
    F(INT, rank, NULL, "the worker that has it") \
    F(REAL, started, NULL, "when it was dispatched")

#define PROGRESS_FIELDS(F) \
    F(TEXT, id, NULL, "id of the run") \
    F(REAL, updated, NULL, "when the estimate was made") \
    F(INT, points_left, NULL, "points that remain, estimated") \
    F(REAL, seconds_left, NULL, "time that remains, with this run's workers")
// clang-format on

struct run {
    RUN_FIELDS(FIELD_MEMBER)
};

struct device {
    DEVICE_FIELDS(FIELD_MEMBER)
};

struct point {
    POINT_FIELDS(FIELD_MEMBER)
    int64_t journalled_summary; /* not a field: the record_key of the summary in the journal */
};

struct points {
    struct point **at;
    size_t count, capacity;
};

struct curve {
    CURVE_FIELDS(FIELD_MEMBER)
    struct points points; /* not a field: borrowed from, and kept by, struct results */
};

struct task_record {
    TASK_RECORD_FIELDS(FIELD_MEMBER)
};

struct progress {
    PROGRESS_FIELDS(FIELD_MEMBER)
};

extern const struct record_type run_type, device_type, curve_type, point_type, task_record_type,
    progress_type;

/* Two views of struct point: its id with the output check's verdict, and those with its summary. */
extern const struct record_type point_verdict_type, point_summary_type;

enum {
    MAX_SHARDS = 10000
};

/* The class of a device that could not be identified. */
#define UNKNOWN_DEVICE_CLASS "unknown"

/* Whether it reached the end of its work, perhaps with a finding. */
static inline bool run_is_done(const struct run *run) {
    return run->outcome == RUN_DONE || run->outcome == RUN_FINDING;
}

static inline bool device_is_lost(const struct device *device) {
    return device->state >= DEVICE_RETIRED;
}

static inline bool point_usable(const struct point *point) {
    return point->status == POINT_OK || point->status == POINT_UNSTABLE;
}

/* Whether the model ran, though perhaps with a wrong output. */
static inline bool point_ran(const struct point *point) {
    return point_usable(point) || point->status == POINT_WRONG;
}

/* Whether it is unfinished, and the last run that asked for it could not work on it. */
static inline bool curve_is_stranded(const struct curve *curve) {
    return curve->status == CURVE_PARTIAL && *curve->stop_reason;
}

/* The name of its row in a report. */
static inline const char *curve_row_name(const struct curve *curve) {
    return *curve->group ? curve->group : curve->model;
}

/* Sets the versions that the curve's probe reported, and recomputes its fingerprint. */
void curve_set_versions(struct curve *curve, const char *versions);

/* A device as messages name it: "HOST ID", or only the id if that starts with the host. */
struct place {
    char text[256];
};

struct place place_of(const char *host, const char *device);

/* A key that is equal for curves of the same model, variant, backend and devices. Free it. */
char *curve_identity(const struct curve *curve);

/* A curve's label, as in "bert fp16 / onnx-cuda x4". The caller frees it. */
char *curve_label(const struct curve *curve);

/* Of each item of a generation. Both are 0 for a curve that does not generate. */
struct lengths {
    int64_t prompt_tokens, new_tokens;
};

struct lengths curve_lengths(const struct curve *curve);

/* Sets the point's rank, host and device. */
void point_set_device(struct point *point, const struct device *device);

#endif
