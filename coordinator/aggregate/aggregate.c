#include "coordinator/aggregate/aggregate.h"

#include "common/util/log.h"
#include "coordinator/aggregate/compute/formulas.h"
#include "coordinator/aggregate/compute/statistics.h"
#include "coordinator/aggregate/csv_output.h"
#include "coordinator/aggregate/write/print.h"
#include "coordinator/aggregate/write/workbook.h"

static enum column_set columns_needed(const struct aggregate_request *request) {
    const bool *requested = request->output.requested;
    if (request->xlsx || request->clean_csv)
        return COLUMNS_ALL;
    bool metrics = request->output.statistics & STATISTICS_MORE || request->simple_csv ||
                   requested[SECTION_MODELS] || requested[SECTION_BROKEN] || request->shapes_models;
    return metrics ? COLUMNS_METRICS : COLUMNS_SUMMARY;
}

/* Checks the requested sections. If there are none, other flags may imply one. */
static bool choose_sections(struct aggregate_request *request, struct error *error) {
    bool *requested = request->output.requested;
    const char *first = NULL;
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        if (!requested[i])
            continue;
        if (sections[i].needs_baseline && !request->baseline_paths.count)
            return error_set(error, "--%s needs --baseline FILE", sections[i].flag);
        if (first && request->format == FORMAT_CSV)
            return error_set(error,
                             "a CSV holds one table: ask for --%s or --%s, or use --format json",
                             first, sections[i].flag);
        first = sections[i].flag;
    }
    if (!first && request->baseline_paths.count)
        requested[SECTION_CHANGES] = true;
    else if (!first && !request->xlsx)
        requested[SECTION_MODELS] = request->shapes_models;
    return true;
}

static bool write_files(const struct aggregate_request *request, const struct aggregation *output,
                        struct error *error) {
    const struct dataset *dataset = output->dataset;
    bool ok =
        (!request->clean_csv || csv_output_write_clean(dataset, request->clean_csv, error)) &&
        (!request->simple_csv || csv_output_write_simple(dataset, request->simple_csv, error));
    if (ok && request->xlsx && (ok = workbook_write(output, request->xlsx, error)))
        log_info("wrote %s", request->xlsx);
    return ok;
}

static bool load(struct aggregate_request *request, struct dataset *dataset, bool is_baseline,
                 struct error *error) {
    struct aggregate_options *options = &request->options;
    if (!dataset_load(dataset, options, is_baseline ? &request->baseline_paths : &request->paths,
                      is_baseline ? &(struct strings){0} : &request->exclude, error))
        return is_baseline && error_wrap(error, "--baseline");
    formulas_apply(dataset);
    if (!is_baseline && !dataset_check_names(dataset, "--report-on", &options->report_on, error))
        return false;
    char *counts = row_counts_describe(&dataset->counts);
    log_info("%s%s", is_baseline ? "baseline: " : "", counts);
    free(counts);
    return true;
}

bool aggregate_run(struct aggregate_request *request, struct error *error) {
    struct dataset dataset = {0}, baseline = {0};
    request->options.loaded_set = columns_needed(request);
    if (!choose_sections(request, error))
        return false;
    struct aggregation output = request->output;
    output.dataset = &dataset;
    output.baseline = request->baseline_paths.count ? &baseline : NULL;
    bool ok = load(request, &dataset, false, error);
    /* Without speedups the summary only counts rows, so the figures themselves are shown. */
    if (request->format == FORMAT_TABLE && dataset_is_load_test(&dataset))
        output.requested[SECTION_MODELS] = true;
    ok = ok && (!output.baseline || load(request, &baseline, true, error)) &&
         write_files(request, &output, error) && aggregation_print(&output, request->format, error);
    dataset_free(&baseline);
    dataset_free(&dataset);
    return ok;
}

void aggregate_request_free(struct aggregate_request *request) {
    strings_free(&request->paths);
    strings_free(&request->exclude);
    strings_free(&request->baseline_paths);
    strings_free(&request->options.model_columns);
    strings_free(&request->options.keys);
    strings_free(&request->options.more_keys);
    strings_free(&request->options.column_keys);
    strings_free(&request->options.report_on);
    filter_free(&request->options.filter);
}
