#include "common/util/clock.h"
#include "coordinator/cli/results_flags.h"
#include "coordinator/status/status_view.h"
#include "coordinator/store/store.h"

static enum status run_status(const struct arguments *arguments, struct error *error) {
    struct results results = {0};
    enum format format;
    if (results_flags_format(arguments, &format, error) &&
        results_flags_load(arguments->operands.at, 1, &results, error)) {
        char *owner = store_owner(arguments->operands.at[0]);
        struct sweep_status status;
        status_assess(&results, clock_wall(), &status);
        status_print(&status, owner, format, stdout);
        status_free(&status);
        free(owner);
    }
    results_free(&results);
    return error->status;
}

const struct command status_command = {
    .name = "status",
    .operands = "FILE",
    .summary = "show the progress of a running or stopped sweep",
    .details = "Shows the points done, the failures, who is working on what and the time left, or\n"
               "how the last run ended. It only reads, so it is safe at any moment.\n"
               "\n"
               "  batchsweep status results.h5\n"
               "  batchsweep status results.h5 --format json\n",
    .flags = {format_flags},
    .min_operands = 1,
    .max_operands = 1,
    .run = run_status,
};
