#include "coordinator/cli/server_flags.h"

#include <math.h>

#include "common/util/file.h"
#include "coordinator/capacity/arrivals.h"

const struct flag server_flags[] = {
    {"slo-ms", 0, "MS", "the bound on the p99 of a request's latency, queueing included"},
    {"max-batch", 0, "N", "use this batch cap, instead of the best"},
    {"queue-delay-ms", 0, "MS", "use this queue delay, instead of the best"},
    {"overhead-ms", 0, "MS", "the server's own time for each batch (0)"},
    {"item-overhead-ms", 0, "MS", "its further time for each item of a batch (0)"},
    {"network-ms", 0, "MS", "a request's time outside the server, which delays no other (0)"},
    {0},
};

const struct flag arrivals_flags[] = {
    {"arrivals", 0, "FILE", "replay these timestamps, scaled in time, instead of Poisson arrivals"},
    {0},
};

bool arrivals_flags_read(const struct arguments *arguments, struct traffic *traffic,
                         struct error *error) {
    const char *path = arguments_text(arguments, "arrivals");
    struct text file = {0};
    struct series timestamps = {0};
    bool ok = !path ||
              (file_read(path, ARRIVALS_MAX_BYTES, &file, error) &&
               (arrivals_parse(path, &file, &timestamps, error) || error_wrap(error, "%s", path)));
    free(file.data);
    if (ok)
        traffic_make(&timestamps, 0, traffic);
    free(timestamps.at);
    return ok || error_wrap(error, "--arrivals");
}

bool server_flags_read(const struct arguments *arguments, struct tuning_goal *goal,
                       struct error *error) {
    *goal = (struct tuning_goal){.slo_ms = NAN, .queue_delay_ms = NAN};
    struct overhead *overhead = &goal->overhead;
    double cap = 0;
    bool ok =
        arguments_number(arguments, "slo-ms", TUNING_MIN_SLO_MS, TUNING_MAX_MS, &goal->slo_ms,
                         error) &&
        arguments_number(arguments, "max-batch", 1, INT32_MAX, &cap, error) &&
        arguments_number(arguments, "queue-delay-ms", 0, TUNING_MAX_MS, &goal->queue_delay_ms,
                         error) &&
        arguments_number(arguments, "overhead-ms", 0, TUNING_MAX_MS, &overhead->batch_ms, error) &&
        arguments_number(arguments, "item-overhead-ms", 0, TUNING_MAX_MS, &overhead->item_ms,
                         error) &&
        arguments_number(arguments, "network-ms", 0, TUNING_MAX_MS, &overhead->network_ms, error);
    goal->max_batch = (int64_t)cap;
    return ok && (cap == floor(cap) ||
                  error_set(error, "--max-batch must be a whole number, not %g", cap));
}
