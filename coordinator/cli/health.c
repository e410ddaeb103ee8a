#include "coordinator/cli/results_flags.h"
#include "coordinator/health/health_view.h"

static enum status run_health(const struct arguments *arguments, struct error *error) {
    const struct strings *paths = &arguments->operands;
    struct results results = {0};
    enum format format;
    bool ok = results_flags_format(arguments, &format, error) &&
              results_flags_load(paths->at, paths->count, &results, error) &&
              (results.devices.count ||
               error_set(error, "%s: lists no device; `batchsweep run --health` tests each one",
                         paths->at[0]));
    struct health health = {0};
    enum status status = STATUS_DONE;
    if (ok) {
        health_assess(&results, NULL, &health);
        health_print(&health, format, stdout);
    }
    for (size_t i = 0; i < health.devices.count; i++)
        if (health.devices.at[i].verdict != HEALTH_OK)
            status = STATUS_FINDING;
    health_free(&health);
    results_free(&results);
    return status;
}

const struct command health_command = {
    .name = "health",
    .operands = "FILE...",
    .summary = "say which devices are slower than their peers",
    .details = "Compares each device with the others of its class on the same points: those of\n"
               "the canary, of `run --health` and of per_device curves. A verdict is ok, slow,\n"
               "failed or untested (fewer than two peers). Exits with 3 unless all are ok.\n"
               "\n"
               "  batchsweep health results.h5\n"
               "  batchsweep health node*.h5 --format csv\n",
    .flags = {format_flags},
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run_health,
};
