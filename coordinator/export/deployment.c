#include "coordinator/export/deployment.h"

#include <inttypes.h>
#include <math.h>

#include "coordinator/analysis/caveats.h"
#include "coordinator/capacity/plan.h"

/* One choice being made. The candidates are in the order of the decision's curves. */
struct choice {
    struct deployment *deployment;
    struct candidate *candidates;
    size_t count;
};

void deployment_note(struct deployment *deployment, const char *format, ...) {
    struct text note = {0};
    TEXT_ADD_ARGUMENTS(&note, format);
    strings_take(&deployment->notes, text_take(&note));
}

static struct candidate *candidate_for(const struct choice *choice,
                                       const struct rated_curve *rated) {
    return rated ? &choice->candidates[rated - choice->deployment->decision->curves] : NULL;
}

static void note_passed_by(const struct choice *choice, const struct candidate *winner,
                           const struct candidate *chosen) {
    if (!winner || !winner->unloadable)
        return;
    char *label = curve_label(winner->rated->curve);
    char *other = chosen ? curve_label(chosen->rated->curve) : NULL;
    deployment_note(choice->deployment, "Triton cannot load the winner, %s: %s. %s%s.", label,
                    winner->unloadable,
                    chosen ? "The best that it can load is " : "No other curve qualifies",
                    chosen ? other : "");
    free(other);
    free(label);
}

static void note_reports_caveats(struct deployment *deployment, const struct rated_curve *winner) {
    struct decision decision = *deployment->decision;
    decision.winner = winner;
    for (const struct caveat *caveat = caveat_list; caveat->word; caveat++) {
        if (!caveat->applies(&decision))
            continue;
        char *detail = caveat_explain(caveat, &decision);
        deployment_note(deployment, "%s: %s.", caveat->word, detail);
        free(detail);
    }
}

static void take_recommended_batch(struct deployment *deployment, const struct candidate *chosen) {
    const struct batch_stats *size = chosen->rated->recommendation.recommended;
    deployment->max_batch = size->batch < chosen->max_batch ? size->batch : chosen->max_batch;
    if (!deployment->max_batch)
        deployment_note(deployment,
                        "Triton cannot batch its requests, because %s. Send batches of "
                        "%" PRId64 ".",
                        chosen->signature.unbatched, size->batch);
    else if (deployment->max_batch < size->batch)
        deployment_note(deployment,
                        "The cap is %" PRId64 ", not the recommended %" PRId64 ", because a size "
                        "between them failed or was wrong, and Triton makes every size up to its "
                        "cap.",
                        deployment->max_batch, size->batch);
    int64_t smallest = chosen->rated->recommendation.sizes.at->batch;
    if (deployment->max_batch && smallest > 1)
        deployment_note(deployment,
                        "No size below %" PRId64 " was run or checked, but Triton sends those too "
                        "when few requests wait. Add batch 1 to the sweep.",
                        smallest);
    if (deployment->max_batch > 1 && size->point->flags & FLAG_DEPENDENT)
        deployment_note(deployment,
                        "dependent: a request's output depends on the others in its batch.");
}

static struct candidate *choose_by_report(const struct choice *choice) {
    struct deployment *deployment = choice->deployment;
    struct candidate *winner = candidate_for(choice, deployment->decision->winner), *best = NULL;
    for (struct candidate *one = choice->candidates; one < choice->candidates + choice->count;
         one++)
        if (!one->unloadable && one->rated->recommendation.recommended &&
            !one->rated->curve->source_only &&
            (!best || rated_curve_contest(one->rated, best->rated).ratio > 1))
            best = one;
    /* Contests are between pairs, so leaving out a loser could change their outcome. */
    best = winner && !winner->unloadable ? winner : best;
    note_passed_by(choice, winner, best);
    if (best)
        take_recommended_batch(deployment, best);
    if (best || !winner)
        note_reports_caveats(deployment, best ? best->rated : NULL);
    return best;
}

enum rivals {
    RIVALS_ALL,
    RIVALS_BATCHED,
    RIVALS_UNBATCHED
};

static bool is_rival(const struct candidate *candidate, enum rivals rivals) {
    return rivals == RIVALS_ALL ||
           (!candidate->unloadable && (candidate->max_batch > 0) == (rivals == RIVALS_BATCHED));
}

static struct capacity_plan plan_among(const struct choice *choice, enum rivals rivals,
                                       struct tuning_goal goal) {
    VEC(const struct rated_curve *) curves = {0};
    for (size_t i = 0; i < choice->count; i++)
        if (is_rival(&choice->candidates[i], rivals))
            vec_push(&curves, choice->candidates[i].rated);
    if (rivals == RIVALS_UNBATCHED) {
        goal.max_batch = 1;
        goal.queue_delay_ms = 0;
    }
    struct capacity_plan plan = curves.count ? capacity_plan_best(curves.at, curves.count, 1, &goal)
                                             : (struct capacity_plan){0};
    free(curves.at);
    return plan;
}

/* Triton runs the requests of a model that it cannot batch one by one, which is a cap of 1. */
static struct capacity_plan plan_for_triton(const struct choice *choice,
                                            const struct tuning_goal *goal) {
    struct capacity_plan batched = plan_among(choice, RIVALS_BATCHED, *goal);
    struct capacity_plan unbatched = plan_among(choice, RIVALS_UNBATCHED, *goal);
    bool takes_unbatched = batched.winner ? unbatched.winner && unbatched.rate > batched.rate
                                          : unbatched.winner || !batched.caveats.count;
    capacity_plan_free(takes_unbatched ? &batched : &unbatched);
    return takes_unbatched ? unbatched : batched;
}

static struct candidate *choose_by_plan(const struct choice *choice,
                                        const struct tuning_goal *goal) {
    struct deployment *deployment = choice->deployment;
    struct capacity_plan plan = plan_among(choice, RIVALS_ALL, *goal);
    const struct candidate *winner = candidate_for(choice, plan.winner);
    if (winner && !is_rival(winner, RIVALS_BATCHED)) {
        capacity_plan_free(&plan);
        plan = plan_for_triton(choice, goal);
    }
    struct candidate *chosen = candidate_for(choice, plan.winner);
    note_passed_by(choice, winner, chosen);
    const struct candidate *unbatched = chosen && !chosen->max_batch ? chosen : winner;
    if (unbatched && !unbatched->unloadable && !unbatched->max_batch) {
        char *label = curve_label(unbatched->rated->curve);
        deployment_note(deployment,
                        "Triton cannot batch the requests of %s, because %s. So it is planned for "
                        "one request at a time.",
                        label, unbatched->signature.unbatched);
        free(label);
    }
    for (size_t i = 0; i < plan.caveats.count; i++)
        deployment_note(deployment, "%s: %s.", plan.caveats.at[i].word, plan.caveats.at[i].detail);
    if (chosen) {
        deployment->max_batch = chosen->max_batch ? plan.max_batch : 0;
        deployment->queue_delay_ms = plan.queue_delay_ms;
        deployment->rate = plan.rate;
        deployment->p99_ms = plan.p99_ms;
        deployment->assumed = text_format(
            "%s arrivals of one item and one shape; an overhead of %g ms a batch, %g ms an item "
            "and %g ms in the network",
            goal->traffic->trace_length > 1 ? "replayed" : "Poisson", goal->overhead.batch_ms,
            goal->overhead.item_ms, goal->overhead.network_ms);
    }
    capacity_plan_free(&plan);
    return chosen;
}

bool deployment_choose(const struct decision *decision, const struct tuning_goal *goal,
                       struct file_search *search, struct deployment *deployment,
                       struct error *error) {
    *deployment = (struct deployment){decision, .rate = NAN, .p99_ms = NAN};
    if (rated_curve_generates(decision->curves)) {
        deployment_note(deployment, "It generates text, which takes a server with continuous "
                                    "batching. Only models for the dynamic batcher are exported.");
        return true;
    }
    const char *unserved = candidate_why_unserved(decision->curves);
    if (unserved) {
        deployment_note(deployment, "Only inference on one device is exported, and %s.", unserved);
        return true;
    }
    struct choice choice = {deployment, memory_new(decision->count, sizeof *choice.candidates),
                            decision->count};
    for (size_t i = 0; i < choice.count; i++)
        choice.candidates[i] = candidate_of(&decision->curves[i], search);
    struct candidate *chosen =
        isnan(goal->slo_ms) ? choose_by_report(&choice) : choose_by_plan(&choice, goal);
    for (size_t i = 0; i < choice.count; i++)
        if (&choice.candidates[i] == chosen)
            deployment->model = *chosen;
        else
            candidate_free(&choice.candidates[i]);
    free(choice.candidates);
    return !deployment->model.lost ||
           error_set(error, "%s: %s", curve_row_name(decision->curves->curve),
                     deployment->model.lost);
}

void deployment_free(struct deployment *deployment) {
    candidate_free(&deployment->model);
    strings_free(&deployment->notes);
    free(deployment->assumed);
    free(deployment->name);
    free(deployment->config);
}
