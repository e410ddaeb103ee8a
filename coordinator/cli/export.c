#include "coordinator/export/export.h"

#include <math.h>

#include "coordinator/cli/ranking_flags.h"
#include "coordinator/cli/results_flags.h"
#include "coordinator/cli/server_flags.h"

static const struct flag export_flags[] = {
    {"to", 0, "DIR", "the model repository; it may hold other models already"},
    {0},
};

/* A flag that would have no effect is refused. */
static bool check_flags(const struct arguments *arguments, struct error *error) {
    bool plans = arguments_has(arguments, "slo-ms");
    const char *folder = arguments_text(arguments, "to");
    if (!folder || !*folder)
        return error_set(error, "name the model repository with --to DIR");
    if (plans && arguments_has(arguments, "latency-budget-ms"))
        return error_set(error, "give --slo-ms, which counts queueing, or --latency-budget-ms, "
                                "which does not, but not both");
    for (size_t i = 0; !plans && i < arguments->uses.count; i++)
        if (flag_is_in(server_flags, arguments->uses.at[i].flag) ||
            flag_is_in(arrivals_flags, arguments->uses.at[i].flag))
            return error_set(error, "--%s needs --slo-ms", arguments->uses.at[i].flag->name);
    return true;
}

static bool decide(const struct arguments *arguments, struct results *results,
                   struct decisions *decisions, struct error *error) {
    struct decision_options options = {.budget = BUDGET_NONE};
    struct curves curves = {0};
    bool ok =
        results_flags_read(arguments->operands.at, arguments->operands.count, results, error) &&
        ranking_flags_apply(arguments, results, &options, error);
    if (ok)
        current_curves(results, &curves);
    size_t before = curves.count;
    ok = ok && results_flags_filter(arguments, &curves, error);
    if (ok && !curves.count)
        ok = error_set(error, before ? "the filters keep no curve; their values must match exactly"
                                     : "the results hold no curve to export");
    if (ok)
        decisions_make(curves.at, curves.count, &options, decisions);
    free(curves.at);
    return ok;
}

static enum status run_export(const struct arguments *arguments, struct error *error) {
    struct tuning_goal goal;
    struct traffic traffic = {0};
    struct results results = {0};
    struct decisions decisions = {0};
    enum format format;
    enum status status = STATUS_BAD_INPUT;
    if (check_flags(arguments, error) && results_flags_format(arguments, &format, error) &&
        server_flags_read(arguments, &goal, error) &&
        (isnan(goal.slo_ms) || arrivals_flags_read(arguments, &traffic, error)) &&
        decide(arguments, &results, &decisions, error)) {
        goal.traffic = &traffic;
        status = export_repository(&results, &arguments->operands, &decisions, &goal,
                                   arguments_text(arguments, "to"), format, error);
    }
    decisions_free(&decisions);
    results_free(&results);
    traffic_free(&traffic);
    return status;
}

const struct command export_command = {
    .name = "export",
    .operands = "FILE... --to DIR",
    .summary = "write a Triton model repository for the winners",
    .details = "For each row of the report, writes DIR/NAME/config.pbtxt, and the ONNX file that\n"
               "was measured as DIR/NAME/1/model.onnx. The batch cap is the recommended batch.\n"
               "With --slo-ms, the backend, cap and queue delay are those that `capacity` finds.\n"
               "It never overwrites. Exits with 3 if nothing of some model could be exported.\n"
               "\n"
               "  batchsweep export results.h5 --to models\n"
               "  batchsweep export results.h5 --to models --slo-ms 45 --filter-in model:bert\n",
    .flags = {export_flags, ranking_flags, server_flags, arrivals_flags, format_flags,
              filter_flags},
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run_export,
};
