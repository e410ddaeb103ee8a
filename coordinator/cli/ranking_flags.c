#include "coordinator/cli/ranking_flags.h"

#include "common/util/log.h"
#include "coordinator/analysis/finalize.h"
#include "coordinator/cli/spec_flags.h"

enum {
    LATENCY,
    TTFT,
    TPOT,
    TOLERANCE
};

const struct flag ranking_flags[] = {
    [LATENCY] = {"latency-budget-ms", 0, "MS",
                 "recommend within this p99; overrides the spec's budget"},
    [TTFT] = {"ttft-budget-ms", 0, "MS", "the same for a generation's time to the first token"},
    [TPOT] = {"tpot-budget-ms", 0, "MS", "the same for its time per later token"},
    [TOLERANCE] = {"tolerance", 0, "LIMIT",
                   "judge the outputs again: an error, atol=A,rtol=R, or false"},
    {0},
};

static void warn_if_idle(const struct results *results, struct budget budget) {
    int64_t most = 0;
    for (size_t i = 0; i < results->curves.count && most < 2; i++) {
        int64_t new_tokens = curve_lengths(results->curves.at[i]).new_tokens;
        most = new_tokens > most ? new_tokens : most;
    }
    if (!isnan(budget.ttft_ms) && most < 1)
        log_warning("--%s has no effect, since no curve generates text", ranking_flags[TTFT].name);
    if (!isnan(budget.tpot_ms) && most < 2)
        log_warning("--%s has no effect, since no curve generates %s", ranking_flags[TPOT].name,
                    most ? "a second token" : "text");
}

bool ranking_flags_apply(const struct arguments *arguments, struct results *results,
                         struct decision_options *options, struct error *error) {
    cJSON *settings = cJSON_CreateObject();
    double *limits[] = {[LATENCY] = &options->budget.latency_ms,
                        [TTFT] = &options->budget.ttft_ms,
                        [TPOT] = &options->budget.tpot_ms};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(limits); i++)
        ok = arguments_number(arguments, ranking_flags[i].name, 1e-6, 1e9, limits[i], error);
    if (ok)
        warn_if_idle(results, options->budget);
    for (size_t i = 0; ok && i < arguments->uses.count; i++)
        if (arguments->uses.at[i].flag == &ranking_flags[TOLERANCE])
            ok = spec_flags_add_setting(settings, &arguments->uses.at[i], error);
    struct tolerance tolerance = tolerance_of(settings);
    if (ok)
        finalize_with_tolerance(results, settings->child ? &tolerance : NULL);
    cJSON_Delete(settings);
    return ok;
}
