#include "coordinator/cli/ranking_flags.h"

#include "coordinator/analysis/finalize.h"
#include "coordinator/cli/spec_flags.h"

enum {
    BUDGET,
    TOLERANCE
};

const struct flag ranking_flags[] = {
    [BUDGET] = {"latency-budget-ms", 0, "MS",
                "recommend within this p99; overrides the spec's budget"},
    [TOLERANCE] = {"tolerance", 0, "LIMIT",
                   "judge the outputs again: an error, atol=A,rtol=R, or false"},
    {0},
};

bool ranking_flags_apply(const struct arguments *arguments, struct results *results,
                         struct decision_options *options, struct error *error) {
    cJSON *settings = cJSON_CreateObject();
    bool ok = arguments_number(arguments, ranking_flags[BUDGET].name, 1e-6, 1e9,
                               &options->budget.latency_ms, error);
    for (size_t i = 0; ok && i < arguments->uses.count; i++)
        if (arguments->uses.at[i].flag == &ranking_flags[TOLERANCE])
            ok = spec_flags_add_setting(settings, &arguments->uses.at[i], error);
    struct tolerance tolerance = tolerance_of(settings);
    if (ok)
        finalize_with_tolerance(results, settings->child ? &tolerance : NULL);
    cJSON_Delete(settings);
    return ok;
}
