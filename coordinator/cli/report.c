#include "coordinator/report/report.h"

#include <math.h>

#include "coordinator/cli/output_file.h"
#include "coordinator/cli/ranking_flags.h"
#include "coordinator/cli/results_flags.h"
#include "coordinator/health/health_view.h"
#include "coordinator/report/hardware.h"
#include "coordinator/report/html/html.h"

static const struct flag report_flags[] = {
    {"points", 0, NULL, "show batch sizes by backend"},
    {"reference", 0, "CLASS",
     "the class that hardware ratios refer to; a part of its name will do"},
    {"html", 0, "OUT", "also write a page with plots, which opens offline"},
    {"all", 0, NULL, "also show the older curves that newer ones replaced"},
    {0},
};

/* Keeping no curve is an error, or a mistyped filter would look like a sweep without failures. */
static bool filter_both(const struct arguments *arguments, struct curves *curves,
                        struct curves *replaced, struct error *error) {
    size_t before = curves->count;
    if (!results_flags_filter(arguments, curves, error) ||
        !results_flags_filter(arguments, replaced, error))
        return false;
    if (before && !curves->count && !replaced->count)
        return error_set(error, "the filters keep no curve; their values must match exactly");
    return true;
}

static bool write_page(const struct arguments *arguments, const struct decisions *decisions,
                       struct error *error) {
    const char *path = arguments_text(arguments, "html");
    if (!path)
        return true;
    cJSON *health = health_device_rows(decisions->results);
    bool ok = html_write(decisions->results, decisions, health, path, error);
    cJSON_Delete(health);
    return ok;
}

static enum status show(const struct arguments *arguments, const struct results *results,
                        const struct decision_options *options, enum format format,
                        struct error *error) {
    struct curves curves = {0}, replaced = {0};
    enum status status = STATUS_BAD_INPUT;
    current_curves(results, &curves);
    if (arguments_has(arguments, "all"))
        current_replaced(results, &replaced);
    if (price_flags_check(options, &curves, error) &&
        filter_both(arguments, &curves, &replaced, error)) {
        struct decisions decisions;
        decisions_make(curves.at, curves.count, options, &decisions);
        decisions_add_replaced(&decisions, &replaced, options);
        devices_lost(results, NULL, &decisions.lost);
        decisions.results = results;
        const char *reference = arguments_text(arguments, "reference");
        if ((!reference || hardware_set_reference(&decisions, reference, error)) &&
            write_page(arguments, &decisions, error))
            report_print(&decisions, arguments_has(arguments, "points"), format, stdout);
        status = report_status(&decisions);
        decisions_free(&decisions);
    }
    free(replaced.at);
    free(curves.at);
    return status;
}

static bool is_page(const char *path, const char *head, const void *context) {
    (void)path, (void)context;
    return html_is_own(head);
}

static bool check_page(const struct arguments *arguments, struct error *error) {
    struct strings in_use = {0};
    struct output_file page = {"html", "a page", .is_own = is_page};
    bool ok = output_file_check(arguments, page, &in_use, error);
    strings_free(&in_use);
    return ok;
}

static enum status run_report(const struct arguments *arguments, struct error *error) {
    struct decision_options options = {.budget = BUDGET_NONE};
    struct results results = {0};
    enum format format;
    enum status status = STATUS_BAD_INPUT;
    if (results_flags_format(arguments, &format, error) &&
        price_flags_read(arguments, &options, error) && check_page(arguments, error) &&
        results_flags_read(arguments->operands.at, arguments->operands.count, &results, error) &&
        ranking_flags_apply(arguments, &results, &options, error))
        status = show(arguments, &results, &options, format, error);
    results_free(&results);
    decision_options_free(&options);
    return status;
}

const struct command report_command = {
    .name = "report",
    .operands = "FILE...",
    .summary = "say which backend, precision, batch size and hardware to use",
    .details = "Reads each file's journal too, so it is current during a run and after a kill.\n"
               "Exits with 3 if a curve has no usable point, or is unfinished for want of its\n"
               "devices. Filters can name model, variant, an axis such as dtype or dims,\n"
               "backend, device_class, gpus, device and status.\n"
               "\n"
               "  batchsweep report results.h5 --latency-budget-ms 20\n"
               "  batchsweep report results.h5 --ttft-budget-ms 500 --tpot-budget-ms 30\n"
               "  batchsweep report results.h5 --points --filter-in model:bert\n"
               "  batchsweep report a100.h5 h100.h5 --price '*A100*=1.8' --price '*H100*=3'\n"
               "  batchsweep report a100.h5 h100.h5 l4.h5 --reference a100\n"
               "  batchsweep report results.h5 --html report.html\n",
    .flags = {report_flags, ranking_flags, price_flags, format_flags, filter_flags},
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run_report,
};
