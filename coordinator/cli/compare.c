#include "common/util/log.h"
#include "coordinator/cli/results_flags.h"
#include "coordinator/compare/compare_view.h"
#include "coordinator/health/health.h"

static const struct flag compare_flags[] = {
    {"threshold", 0, "PERCENT", "a smaller change in throughput is `same` (5)"},
    {"spread", 0, "PERCENT", "further standard deviation between runs, and between devices (1)"},
    {0},
};

static bool read_side(const struct arguments *arguments, enum compare_side side,
                      struct compare_input *input, struct error *error) {
    if (!results_flags_load(&arguments->operands.at[side], 1, &input->results, error))
        return false;
    struct health health = {0};
    health_assess(&input->results, NULL, &health);
    for (size_t i = 0; i < health.devices.count; i++) {
        const struct device_health *device = &health.devices.at[i];
        if (device->verdict == HEALTH_OK || device->verdict == HEALTH_SLOW)
            vec_push(&input->devices, (struct compare_device){device->device, device->slowdown,
                                                              device->verdict == HEALTH_SLOW});
    }
    health_free(&health);
    current_curves(&input->results, &input->curves);
    return results_flags_filter(arguments, &input->curves, error);
}

static enum status show(const struct arguments *arguments, const struct comparison *comparison,
                        enum format format) {
    if (comparison->shared_run)
        log_warning("%s and %s hold the same run (%s), whose curves are compared with themselves; "
                    "to measure again, run with another -o",
                    arguments->operands.at[SIDE_BASE], arguments->operands.at[SIDE_NEW],
                    comparison->shared_run->id);
    compare_print(comparison, format, stdout);
    for (size_t i = 0; i < comparison->changes.count; i++)
        if (compare_is_finding(comparison->changes.at[i].verdict))
            return STATUS_FINDING;
    return STATUS_DONE;
}

static enum status run_compare(const struct arguments *arguments, struct error *error) {
    struct compare_input inputs[SIDE_COUNT] = {0};
    double threshold = 5, spread = 1; /* in percent */
    enum format format;
    enum status status = STATUS_BAD_INPUT;
    /* Comparing nothing is an error, or a nightly job with a mistyped filter would always pass. */
    if (results_flags_format(arguments, &format, error) &&
        arguments_number(arguments, "threshold", 0, 100, &threshold, error) &&
        arguments_number(arguments, "spread", 0, 100, &spread, error) &&
        read_side(arguments, SIDE_BASE, &inputs[SIDE_BASE], error) &&
        read_side(arguments, SIDE_NEW, &inputs[SIDE_NEW], error) &&
        (inputs[SIDE_BASE].curves.count || inputs[SIDE_NEW].curves.count ||
         error_set(error, "nothing to compare: neither file has a curve that the filters keep"))) {
        struct comparison comparison;
        compare_make(inputs, &(struct compare_settings){threshold / 100, spread / 100},
                     &comparison);
        status = show(arguments, &comparison, format);
        compare_free(&comparison);
    }
    for (size_t i = 0; i < SIDE_COUNT; i++) {
        free(inputs[i].curves.at);
        free(inputs[i].devices.at);
        results_free(&inputs[i].results);
    }
    return status;
}

const struct command compare_command = {
    .name = "compare",
    .operands = "BASE NEW",
    .summary = "say what got faster or slower",
    .details = "Judges each curve by its throughput at the baseline's recommended batch. A change\n"
               "counts when it exceeds both the threshold and what noise could do to any curve of\n"
               "the file. Exits with 3 if a curve is slower, broken or missing.\n"
               "\n"
               "  batchsweep compare last-week.h5 tonight.h5\n"
               "  batchsweep compare base.h5 new.h5 --threshold 10 --filter-in model:bert\n",
    .flags = {compare_flags, format_flags, filter_flags},
    .min_operands = 2,
    .max_operands = 2,
    .run = run_compare,
};
