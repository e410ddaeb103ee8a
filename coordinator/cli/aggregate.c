#include <strings.h>

#include "coordinator/aggregate/aggregate.h"
#include "coordinator/aggregate/compute/statistics.h"
#include "coordinator/aggregate/csv_output.h"
#include "coordinator/aggregate/write/workbook.h"
#include "coordinator/cli/output_file.h"
#include "coordinator/cli/results_flags.h"

static const struct flag input_flags[] = {
    {"exclude", 0, "LIST", "leave out files, by name or by position from 0 in the order of names"},
    {"keep-more-recent", 0, NULL, "of two dates for one experiment, keep the newer"},
    {"model-columns", 0, "LIST", "the columns that name a model (suite,model_name)"},
    {"keys", 0, "LIST", "the columns that name an experiment, replacing the defaults"},
    {"add-keys", 0, "LIST", "more columns that name an experiment"},
    {"decimal", 0, "MARK", "point or comma: how to read a number such as 1,234"},
    {"date-order", 0, "ORDER", "dmy or mdy: how to read a date such as 01/02/2025"},
    {"baseline", 0, "FILE", "earlier reports or results to compare with; repeatable"},
    {0},
};

static const struct flag output_flags[] = {
    {"overall", 0, NULL, "put all suites in one group"},
    {"all-figures", 0, NULL, "add times, memory, errors and more to the summary"},
    {"models", 0, NULL, "show metrics by model"},
    {"report-on", 0, "LIST", "metrics for --models and --xlsx; time_* is a prefix"},
    {"column-keys", 0, "LIST", "the keys whose values become columns in --models"},
    {"pairs", 0, NULL, "show each exporter's or backend's wins over each other one"},
    {"broken", 0, NULL, "list what did not run, and why"},
    {"slow", 0, "RATIO", "list speedups below this"},
    {"fast", 0, "RATIO", "list speedups above this"},
    {"slow-script", 0, "RATIO", "list speedups over torch_script below this"},
    {"fast-script", 0, "RATIO", "list speedups over torch_script above this"},
    {"discrepancy", 0, "LIMIT", "list absolute discrepancies above this"},
    {"changes", 0, NULL, "show each group's differences from the baseline"},
    {"model-changes", 0, NULL, "show each model's differences from the baseline"},
    {"xlsx", 0, "FILE", "write a workbook with every table, and charts"},
    {"clean-csv", 0, "FILE", "write the rows that were kept, normalized"},
    {"simple-csv", 0, "FILE", "write a row for each group and statistic"},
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

/* Sets *bit to 1 for the first word or 2 for the second, as in decimal_mark and date_order. */
static bool read_choice(const struct arguments *arguments, const char *flag, const char *first,
                        const char *second, unsigned *bit, struct error *error) {
    const char *given = arguments_text(arguments, flag);
    if (!given)
        return true;
    *bit = strcasecmp(given, first) == 0 ? 1 : strcasecmp(given, second) == 0 ? 2 : 0;
    return *bit ||
           error_set(error, "--%s must be %s or %s, not \"%s\"", flag, first, second, given);
}

static bool read_options(const struct arguments *arguments, struct aggregate_options *options,
                         struct error *error) {
    read_list(arguments, "model-columns", &options->model_columns);
    read_list(arguments, "keys", &options->keys);
    read_list(arguments, "add-keys", &options->more_keys);
    read_list(arguments, "column-keys", &options->column_keys);
    read_list(arguments, "report-on", &options->report_on);
    options->keep_more_recent = arguments_has(arguments, "keep-more-recent");
    return read_choice(arguments, "decimal", "point", "comma", &options->decimal_mark, error) &&
           read_choice(arguments, "date-order", "dmy", "mdy", &options->date_order, error) &&
           filter_flags_read(arguments, &options->filter, error);
}

/* Whether the shell may have made the flag's value and the next word from one pattern. */
static bool may_come_from_glob(const struct arguments *arguments, const char *flag) {
    const char *value = arguments_text(arguments, flag),
               *suffix = value ? strrchr(value, '.') : NULL;
    for (char **word = arguments->argv; *word; word++)
        if (*word == value)
            return word[1] && word[1][0] != '-' && text_ends_with(word[1], suffix ? suffix : "");
    return false;
}

/* Without options, only a marked file will do. */
static bool is_clean_csv(const char *path, const char *head, const void *options) {
    (void)head;
    return csv_output_is_marked_clean(path) || (options && csv_output_looks_clean(path, options));
}

static bool is_simple_csv(const char *path, const char *head, const void *context) {
    (void)path, (void)context;
    return csv_output_is_simple(head);
}

static bool is_workbook(const char *path, const char *head, const void *context) {
    (void)head, (void)context;
    return workbook_is_own(path);
}

static bool check_outputs(const struct arguments *arguments,
                          const struct aggregate_options *options, struct error *error) {
    const struct output_file outputs[] = {
        {"clean-csv", "a CSV", is_clean_csv,
         .context = may_come_from_glob(arguments, "clean-csv") ? NULL : options},
        {"simple-csv", "a CSV", .is_own = is_simple_csv},
        {"xlsx", "a workbook", .is_own = is_workbook},
    };
    struct strings in_use = {0};
    arguments_all(arguments, "baseline", &in_use);
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(outputs); i++)
        ok = output_file_check(arguments, outputs[i], &in_use, error);
    strings_free(&in_use);
    return ok;
}

static enum status run_aggregate(const struct arguments *arguments, struct error *error) {
    struct aggregate_request request = {
        .output.statistics =
            STATISTICS_MAIN | (arguments_has(arguments, "all-figures") ? STATISTICS_MORE : 0),
        .output.overall = arguments_has(arguments, "overall"),
        .shapes_models =
            arguments_has(arguments, "report-on") || arguments_has(arguments, "column-keys"),
        .clean_csv = arguments_text(arguments, "clean-csv"),
        .simple_csv = arguments_text(arguments, "simple-csv"),
        .xlsx = arguments_text(arguments, "xlsx"),
    };
    strings_add_all(&request.paths, &arguments->operands);
    read_list(arguments, "exclude", &request.exclude);
    arguments_all(arguments, "baseline", &request.baseline_paths);
    bool ok = results_flags_format(arguments, &request.format, error) &&
              read_options(arguments, &request.options, error);
    for (size_t i = 0; ok && i < SECTION_COUNT; i++) {
        request.output.requested[i] = arguments_has(arguments, sections[i].flag);
        ok = !sections[i].column || arguments_number(arguments, sections[i].flag, 0, 1e12,
                                                     &request.output.thresholds[i], error);
    }
    ok = ok && check_outputs(arguments, &request.options, error) && aggregate_run(&request, error);
    aggregate_request_free(&request);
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
