#include "common/util/clock.h"
#include "coordinator/analysis/finalize.h"
#include "coordinator/cli/results_flags.h"
#include "coordinator/status/status_parts.h"
#include "coordinator/status/status_view.h"
#include "coordinator/store/store.h"

static enum status run_status(const struct arguments *arguments, struct error *error) {
    enum format format;
    if (!results_flags_format(arguments, &format, error))
        return error->status;
    const char *path = arguments->operands.at[0];
    struct results results = {0};
    struct activity activity = activity_find(path);
    if ((store_check_present(path, error) || activity_explain_no_results(&activity, path, error)) &&
        store_read_quietly(path, &results, error)) {
        finalize_results(&results);
        struct submission submission = submission_read(path);
        struct latest_parts parts = latest_parts_find(&results, &submission);
        struct sweep_status status;
        if (!parts.count)
            activity_match_run(&activity, status_last_run(&results));
        status_assess(&results, clock_wall(), &status);
        status_parts_add(&results, &parts, clock_wall(), &status);
        status_print(&status, &activity, format, stdout);
        status_free(&status);
        latest_parts_free(&parts);
        submission_free(&submission);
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
