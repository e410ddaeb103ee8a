/* `batchsweep aggregate`: its flags, and the order of its work. */
#include <strings.h>

#include "common/util/log.h"
#include "coordinator/aggregate/compute/statistics.h"
#include "coordinator/aggregate/read/date.h"
#include "coordinator/aggregate/read/number.h"
#include "coordinator/cli/aggregate_output.h"
#include "coordinator/cli/results_flags.h"

static const struct flag input_flags[] = {
    {"exclude", 0, "LIST", "leave out files, by name or by position from 0 in the order of names"},
    {"keep-more-recent", 0, NULL, "of two dates for one experiment, keep the newer"},
    {"model-columns", 0, "LIST", "the columns that name a model (suite,model_name)"},
    {"keys", 0, "LIST", "the columns that name an experiment, in place of the usual ones"},
    {"add-keys", 0, "LIST", "more such columns"},
    {"decimal", 0, "MARK", "point or comma: settles a number such as 1,234"},
    {"date-order", 0, "ORDER", "dmy or mdy: settles a date such as 01/02/2025"},
    {"baseline", 0, "FILE", "earlier reports or results to compare with; repeatable"},
    {0},
};

static const struct flag output_flags[] = {
    {"overall", 0, NULL, "put all suites in one group"},
    {"all-figures", 0, NULL, "add times, memory, errors and more to the summary"},
    {"models", 0, NULL, "show metrics by model"},
    {"report-on", 0, "LIST", "the metrics for that and the workbook; time_* is a prefix"},
    {"column-keys", 0, "LIST", "the keys to spread across their columns"},
    {"pairs", 0, NULL, "show each exporter's or backend's wins over each other one"},
    {"broken", 0, NULL, "list what did not run, and why"},
    {"slow", 0, "RATIO", "list speedups below this"},
    {"fast", 0, "RATIO", "list speedups above this"},
    {"slow-script", 0, "RATIO", "list speedups over torch_script below this"},
    {"fast-script", 0, "RATIO", "list speedups over torch_script above this"},
    {"discrepancy", 0, "LIMIT", "list absolute discrepancies above this"},
    {"changes", 0, NULL, "show each group's differences from the baseline"},
    {"model-changes", 0, NULL, "show each model's"},
    {"xlsx", 0, "FILE", "write a workbook with every table, and charts"},
    {"clean-csv", 0, "FILE", "write the rows that count, tidied"},
    {"simple-csv", 0, "FILE", "write a row for each group and figure"},
    {0},
};

/* A list may be given in one flag with commas, or in several. */
static void read_list(const struct arguments *arguments, const char *flag, struct strings *list) {
    struct strings values = {0};
    arguments_all(arguments, flag, &values);
    for (size_t i = 0; i < values.count; i++) {
        char *rest = values.at[i];
        for (char *word; (word = strsep(&rest, ","));)
            if (*(word += strspn(word, " ")))
                strings_add(list, word);
    }
    strings_free(&values);
}

struct option_word {
    const char *word;
    unsigned value;
};

static bool read_choice(const struct arguments *arguments, const char *flag,
                        const struct option_word words[2], unsigned *value, struct error *error) {
    const char *given = arguments_text(arguments, flag);
    for (size_t i = 0; given && i < 2; i++)
        if (strcasecmp(given, words[i].word) == 0)
            *value = words[i].value;
    return !given || *value ||
           error_set(error, "--%s must be %s or %s, not \"%s\"", flag, words[0].word, words[1].word,
                     given);
}

static enum column_set depth_needed(const struct arguments *arguments) {
    static const char *const of_metrics[] = {"all-figures", "models", "report-on",
                                             "column-keys", "broken", "simple-csv"};
    if (arguments_has(arguments, "xlsx") || arguments_has(arguments, "clean-csv"))
        return COLUMNS_ALL;
    for (size_t i = 0; i < COUNT_OF(of_metrics); i++)
        if (arguments_has(arguments, of_metrics[i]))
            return COLUMNS_METRICS;
    return COLUMNS_SUMMARY;
}

static bool read_options(const struct arguments *arguments, struct aggregate_options *options,
                         struct error *error) {
    static const struct option_word marks[] = {{"point", MARK_POINT}, {"comma", MARK_COMMA}};
    static const struct option_word orders[] = {{"dmy", DATE_DAY_FIRST}, {"mdy", DATE_MONTH_FIRST}};
    read_list(arguments, "model-columns", &options->model_columns);
    read_list(arguments, "keys", &options->keys);
    read_list(arguments, "add-keys", &options->more_keys);
    read_list(arguments, "column-keys", &options->column_keys);
    read_list(arguments, "report-on", &options->report_on);
    options->keep_more_recent = arguments_has(arguments, "keep-more-recent");
    options->loaded_set = depth_needed(arguments);
    return read_choice(arguments, "decimal", marks, &options->decimal_mark, error) &&
           read_choice(arguments, "date-order", orders, &options->date_order, error) &&
           filter_flags_read(arguments, &options->filter, error);
}

static void log_counts(const char *prefix, const struct dataset *dataset) {
    char *row_counts = row_counts_describe(&dataset->row_counts);
    log_info("%s%s", prefix, row_counts);
    free(row_counts);
}

static enum status run_aggregate(const struct arguments *arguments, struct error *error) {
    struct aggregate_options options = {0};
    struct dataset dataset = {0}, baseline = {0};
    struct strings exclude = {0}, baseline_paths = {0};
    enum format format;
    read_list(arguments, "exclude", &exclude);
    arguments_all(arguments, "baseline", &baseline_paths);
    struct aggregation aggregation = {
        .dataset = &dataset,
        .baseline = baseline_paths.count ? &baseline : NULL,
        .statistics =
            STATISTICS_MAIN | (arguments_has(arguments, "all-figures") ? STATISTICS_MORE : 0),
        .overall = arguments_has(arguments, "overall"),
    };
    bool ok = results_flags_format(arguments, &format, error) &&
              read_options(arguments, &options, error) &&
              aggregate_read_sections(arguments, format, &aggregation, error) &&
              aggregate_check_files(arguments, error) &&
              dataset_load(&dataset, &options, &arguments->operands, &exclude, error) &&
              dataset_check_metrics(&dataset, error);
    if (ok)
        log_counts("", &dataset);
    if (ok && baseline_paths.count) {
        ok = dataset_load(&baseline, &options, &baseline_paths, &(struct strings){0}, error) ||
             error_wrap(error, "--baseline");
        if (ok)
            log_counts("baseline: ", &baseline);
    }
    ok = ok && aggregate_write_files(arguments, &aggregation, error) &&
         aggregate_print(&aggregation, format, error);
    dataset_free(&baseline);
    dataset_free(&dataset);
    strings_free(&baseline_paths);
    strings_free(&exclude);
    aggregate_options_free(&options);
    return ok ? STATUS_DONE : error->status;
}

const struct command aggregate_command = {
    .name = "aggregate",
    .operands = "FILE...",
    .summary = "summarise result files, benchmark CSVs and zips of them",
    .details =
        "Groups the rows by suite and by the keys that vary, such as the backend or exporter,\n"
        "and gives each group's geometric mean speedup, pass rate and speedup buckets.\n"
        "A LIST is separated by commas. Filters can name any column.\n"
        "\n"
        "  batchsweep aggregate results.h5 --models --pairs\n"
        "  batchsweep aggregate nightly.zip --keep-more-recent --xlsx nightly.xlsx\n"
        "  batchsweep aggregate today.csv --baseline yesterday.csv --filter-in device:cuda\n",
    .flags = {input_flags, filter_flags, output_flags, format_flags},
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run_aggregate,
};
