#include "common/util/clock.h"
#include "coordinator/cli/results_flags.h"
#include "coordinator/status/status_view.h"

static enum status run_status(const struct arguments *arguments, struct error *error) {
    enum format format;
    if (!results_flags_format(arguments, &format, error))
        return error->status;
    struct results results = {0};
    struct activity activity = activity_find(arguments->operands.at[0]);
    if (results_flags_load(arguments->operands.at, 1, &results, error) ||
        activity_explain_no_results(&activity, arguments->operands.at[0], error)) {
        struct sweep_status status;
        activity_match_run(&activity, status_last_run(&results));
        status_assess(&results, clock_wall(), &status);
        status_print(&status, &activity, format, stdout);
        status_free(&status);
    }
    free(activity.owner);
    results_free(&results);
    return error->status;
}

const struct command status_command = {
    .name = "status",
    .operands = "FILE",
    .summary = "show the progress of a queued, running or stopped sweep",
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
