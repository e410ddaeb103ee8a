#include "coordinator/merge/merge.h"

#include "common/util/log.h"
#include "coordinator/analysis/current.h"
#include "coordinator/cli/command.h"

static const struct flag merge_flags[] = {
    {"output", 'o', "FILE", "the file to write; it may be one of the inputs"},
    {0},
};

static void log_summary(const char *output, const struct results *results) {
    for (size_t i = 0; i < results->runs.count; i++)
        if (results->runs.at[i]->outcome == RUN_RUNNING)
            log_warning("the run on %s is still running; merge again when it has ended",
                        results->runs.at[i]->host);
    for (size_t i = 0; i < results->missing.count; i++)
        log_warning("an input is incomplete: %s", results->missing.at[i]);
    log_info("%s: runs %zu, curves %zu, points %zu", output, results->runs.count,
             results->curves.count, results->points.count);
    struct curves replaced = {0};
    current_replaced(results, &replaced);
    if (replaced.count)
        log_info("older curves that a newer one replaces: %zu; `report --all` shows them",
                 replaced.count);
    free(replaced.at);
}

static enum status run_merge(const struct arguments *arguments, struct error *error) {
    const char *output = arguments_text(arguments, "output");
    struct results results = {0};
    if (!output)
        error_record(error, STATUS_BAD_INPUT, "merge needs an output, as in -o all.h5");
    else if (merge_files(&arguments->operands, output, &results, error))
        log_summary(output, &results);
    results_free(&results);
    return error->status;
}

const struct command merge_command = {
    .name = "merge",
    .operands = "FILE... -o FILE",
    .summary = "join result files into one",
    .details =
        "Keeps every run, curve, point and sample once. It refuses to overwrite a file of\n"
        "another program, a live run's file, or results that are not among its inputs. With\n"
        "one file as both input and output, it writes a killed run's journal, or the parts\n"
        "of a sweep, to that file.\n"
        "\n"
        "  batchsweep merge a100.h5 h100.h5 -o all.h5\n"
        "  batchsweep merge results.h5 -o results.h5\n",
    .flags = {merge_flags},
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run_merge,
};
