#include "coordinator/aggregate/aggregate.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/util/file.h"
#include "common/util/log.h"
#include "coordinator/aggregate/compute/formulas.h"
#include "coordinator/aggregate/write/listing.h"
#include "coordinator/aggregate/write/print.h"
#include "coordinator/aggregate/write/summary.h"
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

static bool same_file(const char *a, const char *b) {
    struct stat first, second;
    return text_equal(a, b) || (stat(a, &first) == 0 && stat(b, &second) == 0 &&
                                first.st_dev == second.st_dev && first.st_ino == second.st_ino);
}

static bool check_path(const char *flag, const char *pattern, const char *path,
                       struct strings *taken, struct error *error) {
    if (!path)
        return true;
    for (size_t i = 0; i < taken->count; i++)
        if (same_file(path, taken->at[i]))
            return error_set(error,
                             "--%s %s: would overwrite a file that this command reads or "
                             "writes; choose another name",
                             flag, path);
    strings_add(taken, path);
    struct stat info;
    bool exists = stat(path, &info) == 0;
    if (exists && S_ISDIR(info.st_mode))
        return error_set(error, "--%s %s: is a folder; name a file", flag, path);
    /* `--xlsx *.h5` would otherwise overwrite the first result file. */
    if (exists && info.st_size > 0 && fnmatch(pattern, path, FNM_CASEFOLD) != 0)
        return error_set(error,
                         "--%s %s: would overwrite a file that is not named %s; remove it, or "
                         "choose another name",
                         flag, path, pattern);
    char *folder = path_folder(path);
    bool ok = access(exists ? path : folder, W_OK) == 0 ||
              error_set(error, "--%s %s: cannot be written: %s", flag, path, strerror(errno));
    free(folder);
    return ok;
}

/* Refuses, before any work, an output file that cannot be written or that is also an input. */
static bool check_outputs(const struct aggregate_request *request, struct error *error) {
    struct strings taken = {0};
    strings_add_all(&taken, &request->paths);
    strings_add_all(&taken, &request->baseline_paths);
    bool ok = check_path("clean-csv", "*.csv", request->clean_csv, &taken, error) &&
              check_path("simple-csv", "*.csv", request->simple_csv, &taken, error) &&
              check_path("xlsx", "*.xlsx", request->xlsx, &taken, error);
    strings_free(&taken);
    return ok;
}

static bool write_csv(const struct table *table, const char *path, struct error *error) {
    char *bytes = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&bytes, &length);
    if (out)
        table_print(table, FORMAT_CSV, NULL, out);
    bool ok = out && !ferror(out);
    if ((out && fclose(out) != 0) || !ok)
        ok = error_set_write(error, "%s: cannot be written: %s", path, strerror(ENOMEM));
    ok = ok && file_replace(path, bytes, length, error);
    if (ok)
        log_info("wrote %s", path);
    free(bytes);
    return ok;
}

static bool write_files(const struct aggregate_request *request, const struct aggregation *output,
                        struct error *error) {
    struct table table = {0};
    bool ok = !request->clean_csv || (listing_clean(output->dataset, &table, error) &&
                                      write_csv(&table, request->clean_csv, error));
    table_free(&table);
    if (ok && request->simple_csv) {
        table = summary_long(output->dataset);
        ok = write_csv(&table, request->simple_csv, error);
        table_free(&table);
    }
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
    if (!choose_sections(request, error) || !check_outputs(request, error))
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
