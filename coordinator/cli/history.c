#include "coordinator/cli/output_file.h"
#include "coordinator/cli/results_flags.h"
#include "coordinator/history/history_view.h"

#define MAX_NIGHTS 1e9

static const struct flag history_flags[] = {
    {"threshold", 0, "PERCENT", "a smaller change of level is `steady` (3)"},
    {"nights", 0, "N", "use only each curve's latest N nights, counting missed ones"},
    {"html", 0, "OUT", "also write a page with a plot for each curve, which opens offline"},
    {0},
};

static bool read_settings(const struct arguments *arguments, struct history_settings *settings,
                          struct error *error) {
    double percent = 3, nights = MAX_NIGHTS;
    if (!arguments_number(arguments, "threshold", 0, 100, &percent, error) ||
        !arguments_number(arguments, "nights", TREND_MIN_NIGHTS, MAX_NIGHTS, &nights, error))
        return false;
    settings->threshold = percent / 100;
    settings->max_nights = (size_t)nights;
    if ((double)settings->max_nights != nights)
        return error_set(error, "--nights must be a whole number, not %g", nights);
    /* Filtering no curves finds a mistyped column before the files are read. */
    return filter_flags_read(arguments, &settings->filter, error) &&
           current_filter(&(struct curves){0}, &settings->filter, error);
}

static bool is_own_page(const char *path, const char *head, const void *context) {
    (void)path, (void)context;
    return history_is_page(head);
}

static bool check_output(const struct arguments *arguments, struct error *error) {
    struct strings in_use = {0};
    bool ok = output_file_check(
        arguments, (struct output_file){"html", "a history page", .is_own = is_own_page}, &in_use,
        error);
    strings_free(&in_use);
    return ok;
}

/* One file at a time, so that a year of nights needs the memory and the open files of one. */
static bool add_file(const struct arguments *arguments, size_t index, struct history *history,
                     struct error *error) {
    struct results results = {0};
    struct curves curves = {0};
    bool ok = results_flags_load(&arguments->operands.at[index], 1, &results, error);
    if (ok) {
        current_replaced(&results, &curves);
        current_curves(&results, &curves);
        history_add(history, arguments->operands.at[index], &results, &curves);
    }
    free(curves.at);
    results_free(&results);
    return ok;
}

static enum status show(const struct arguments *arguments, const struct history *history,
                        enum format format, struct error *error) {
    const char *page = arguments_text(arguments, "html");
    if (page && !history_write_page(history, page, error))
        return error->status;
    history_print(history, format, stdout);
    for (size_t i = 0; i < history->curves.count; i++)
        if (history->curves.at[i]->trend.verdict == TREND_SLOWER)
            return STATUS_FINDING;
    return STATUS_DONE;
}

static enum status run_history(const struct arguments *arguments, struct error *error) {
    struct history history = {0};
    struct history_settings settings = {0};
    enum format format;
    enum status status = STATUS_BAD_INPUT;
    bool ok = results_flags_format(arguments, &format, error) &&
              read_settings(arguments, &settings, error) && check_output(arguments, error);
    for (size_t i = 0; ok && i < arguments->operands.count; i++)
        if (!results_flags_is_side_folder(arguments->operands.at, arguments->operands.count, i))
            ok = add_file(arguments, i, &history, error);
    ok = ok && history_judge(&history, &settings, error);
    /* Judging nothing is an error, or a nightly job with a mistyped filter would always pass. */
    if (ok && !history.curves.count)
        ok = error_set(error, "nothing to show: no file has a curve that the filters keep%s",
                       arguments_text(arguments, "nights") ? ", within --nights" : "");
    if (ok)
        status = show(arguments, &history, format, error);
    filter_free(&settings.filter);
    history_free(&history);
    return status;
}

const struct command history_command = {
    .name = "history",
    .operands = "FILE...",
    .summary = "find lasting changes of speed over many nights",
    .details = "Follows each curve's throughput at one batch size through the files, in the order\n"
               "of their stored times. Finds a lasting step or a slow drift, the night when it\n"
               "began, and what changed then. One bad night is not a finding. Exits with 3 if a\n"
               "curve is `slower`: its level has fallen for three nights or more, by more than\n"
               "--threshold and its noise, or it has stopped working for as long.\n"
               "\n"
               "  batchsweep history nightly-*.h5 --html history.html\n"
               "  batchsweep history sweep.h5 --nights 30 --filter-in model:bert\n",
    .flags = {history_flags, format_flags, filter_flags},
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run_history,
};
