#include "common/spec/canary.h"

#include "common/spec/keys.h"

#define JSON(...) #__VA_ARGS__

// clang-format off

/* Large enough that compute, not launch overhead, sets its time on the fastest GPUs. It is only 16
 * TFLOP in all and the user did not ask for it, so its time-outs are short. */
static const char default_canary[] = JSON([
    {"bmm": {"m": 2048, "k": 2048, "n": 2048}, "dtype": "fp16", "backends": "cublas",
     "batch_sizes": 8, "measure": {"num_steps": 100, "warmup_samples": 20},
     "load_timeout_s": 30, "point_timeout_s": 10}
]);

/* gpu-compute is 1,300 TFLOP: two seconds on a fast GPU, so that power and heat limits show. */
static const char health_canaries[] = JSON([
    {"name": "gpu-compute", "bmm": {"m": 4096, "k": 4096, "n": 4096}, "dtype": "fp16",
     "backends": "cublas", "batch_sizes": 4, "measure": {"num_steps": 2000, "warmup_samples": 400}},
    {"name": "gpu-memory", "copy": {"bytes_per_item": 4194304},
     "backends": "cuda-copy", "batch_sizes": 128, "measure": {"num_steps": 100}},
    {"name": "host-to-gpu", "copy": {"bytes_per_item": 4194304, "direction": "to_device"},
     "backends": "cuda-copy", "batch_sizes": 32},
    {"name": "gpu-to-host", "copy": {"bytes_per_item": 4194304, "direction": "to_host"},
     "backends": "cuda-copy", "batch_sizes": 32},
    {"name": "cpu-compute", "bmm": {"m": 256, "k": 256, "n": 256},
     "backends": "openblas", "batch_sizes": 8, "measure": {"num_steps": 100}},
    {"name": "cpu-memory", "copy": {"bytes_per_item": 1048576},
     "backends": "memcpy", "batch_sizes": 64}
]);

static const char always[] = JSON(
    {"placement": "per_device", "search": {"strategy": "all"}, "gpus": [1]});

static const char unless_given[] = JSON(
    {"batch_sizes": [1], "measure": {"strategy": "num_steps", "num_steps": 30}});

// clang-format on

cJSON *canary_built_in(bool for_health) {
    return cJSON_Parse(for_health ? health_canaries : default_canary);
}

void canary_constrain(cJSON *entry) {
    cJSON *forced = cJSON_Parse(always), *defaults = cJSON_Parse(unless_given);
    keys_set_all(entry, forced, true);
    keys_set_all(entry, defaults, false);
    cJSON_Delete(forced);
    cJSON_Delete(defaults);
}
