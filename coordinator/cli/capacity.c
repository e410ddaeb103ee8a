#include <math.h>

#include "common/util/file.h"
#include "coordinator/capacity/calibrate.h"
#include "coordinator/capacity/capacity_page.h"
#include "coordinator/capacity/capacity_view.h"
#include "coordinator/cli/output_file.h"
#include "coordinator/cli/results_flags.h"
#include "coordinator/cli/server_flags.h"

static const struct flag capacity_flags[] = {
    {"rate", 0, "R", "say how many replicas R requests a second need"},
    {"calibrate", 0, "FILE", "fit the overheads to perf_analyzer's CSV or JSON"},
    {"mix", 0, "VARIANT:WEIGHT,...", "the shares of the variants among the requests"},
    {"html", 0, "OUT", "also write a page that plots the p99 against the load"},
    {0},
};

static bool read_mix(const struct arguments *arguments, struct mix *mix, struct error *error) {
    struct strings values = {0};
    arguments_all(arguments, "mix", &values);
    bool ok = true;
    for (size_t i = 0; ok && i < values.count; i++)
        ok = mix_add(mix, values.at[i], error);
    if (ok && values.count && !mix->names.count)
        ok = error_set(error, "--mix needs a variant with a weight above 0");
    strings_free(&values);
    return ok;
}

static bool fit_overhead(const struct decisions *decisions, struct capacity_question *question,
                         struct error *error) {
    const char *path = question->calibration;
    struct text file = {0};
    struct load_test test = {0};
    bool ok =
        !path ||
        (file_read(path, LOAD_TEST_MAX_BYTES, &file, error) &&
         (load_test_parse(path, &file, &test, error) || error_wrap(error, "%s", path)) &&
         calibrate_goal(&test, decisions, &question->goal, &question->calibration_doubt, error));
    load_test_free(&test);
    free(file.data);
    return ok || error_wrap(error, "--calibrate");
}

static bool read_question(const struct arguments *arguments, struct capacity_question *question,
                          struct traffic *traffic, struct error *error) {
    if (!server_flags_read(arguments, &question->goal, error) ||
        !arguments_number(arguments, "rate", 1e-6, 1e12, &question->rate, error) ||
        !read_mix(arguments, &question->mix, error))
        return false;
    if (isnan(question->goal.slo_ms))
        return error_set(error, "give the bound on the p99 with --slo-ms MS");
    question->arrivals = arguments_text(arguments, "arrivals");
    question->calibration = arguments_text(arguments, "calibrate");
    if (question->calibration &&
        (arguments_has(arguments, "overhead-ms") || arguments_has(arguments, "item-overhead-ms")))
        return error_set(error, "--calibrate fits --overhead-ms and --item-overhead-ms; give "
                                "either it or them");
    if (!arrivals_flags_read(arguments, traffic, error))
        return false;
    if (question->mix.names.count)
        traffic_mix(traffic, question->mix.weights, question->mix.names.count);
    question->goal.traffic = traffic;
    return true;
}

static bool is_page(const char *path, const char *head, const void *context) {
    (void)path, (void)context;
    return capacity_page_is_own(head);
}

static bool check_page(const struct arguments *arguments, struct error *error) {
    struct strings in_use = {0};
    arguments_all(arguments, "arrivals", &in_use);
    arguments_all(arguments, "calibrate", &in_use);
    struct output_file page = {"html", "a page of plans", .is_own = is_page};
    bool ok = output_file_check(arguments, page, &in_use, error);
    strings_free(&in_use);
    return ok;
}

static enum status answer(const struct decisions *decisions, struct capacity_question *question,
                          enum format format, const char *page, struct error *error) {
    struct capacity capacity;
    question->goal.wants_load_curve = page != NULL;
    enum status status = STATUS_BAD_INPUT;
    if (capacity_gather(decisions, question, &capacity, error) &&
        fit_overhead(decisions, question, error)) {
        capacity_solve(&capacity);
        if (!page || capacity_page_write(&capacity, page, error))
            capacity_print(&capacity, format, stdout);
        status = capacity_status(&capacity);
    }
    capacity_free(&capacity);
    return status;
}

static bool decide(const struct arguments *arguments, struct results *results,
                   struct decisions *decisions, struct error *error) {
    struct decision_options options = {.budget = BUDGET_NONE};
    struct curves curves = {0};
    bool ok = price_flags_read(arguments, &options, error) &&
              results_flags_load(arguments->operands.at, arguments->operands.count, results, error);
    if (ok)
        current_curves(results, &curves);
    ok = ok && price_flags_check(&options, &curves, error) &&
         results_flags_filter(arguments, &curves, error);
    if (ok)
        decisions_make(curves.at, curves.count, &options, decisions);
    free(curves.at);
    decision_options_free(&options);
    return ok;
}

static enum status run_capacity(const struct arguments *arguments, struct error *error) {
    struct capacity_question question = {.rate = NAN};
    struct traffic traffic = {0};
    struct results results = {0};
    struct decisions decisions = {0};
    enum format format;
    enum status status = STATUS_BAD_INPUT;
    if (results_flags_format(arguments, &format, error) && check_page(arguments, error) &&
        read_question(arguments, &question, &traffic, error) &&
        decide(arguments, &results, &decisions, error))
        status = answer(&decisions, &question, format, arguments_text(arguments, "html"), error);
    decisions_free(&decisions);
    results_free(&results);
    traffic_free(&traffic);
    strings_free(&question.mix.names);
    free(question.calibration_doubt);
    return status;
}

const struct command capacity_command = {
    .name = "capacity",
    .operands = "FILE... --slo-ms MS",
    .summary = "say what rate a server sustains, and how many replicas a rate needs",
    .details =
        "Simulates a dynamic batcher like Triton's over the stored samples. For each model\n"
        "and class, it finds the backend, batch cap and queue delay that sustain the most\n"
        "requests within the bound. Exits with 3 if a model meets it on no class.\n"
        "It does not model continuous batching, so it leaves out models that generate text.\n"
        "\n"
        "  batchsweep capacity results.h5 --slo-ms 45 --rate 5000\n"
        "  batchsweep capacity results.h5 --slo-ms 45 --price '*A100*=1.8' --price '*L4*=0.7'\n"
        "  batchsweep capacity results.h5 --slo-ms 45 --mix 128:0.8,512:0.2\n"
        "  batchsweep capacity results.h5 --slo-ms 45 --arrivals monday.csv --html plans.html\n",
    .flags = {server_flags, arrivals_flags, capacity_flags, price_flags, format_flags,
              filter_flags},
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run_capacity,
};
