#include "coordinator/sweep/turns.h"

#include <math.h>

#include "common/util/log.h"
#include "coordinator/analysis/decision.h"
#include "coordinator/analysis/finalize.h"
#include "coordinator/sweep/resume.h"

enum {
    MAX_TURNS = 8, /* each costs a load; what eight pairs cannot tell apart is reported as a tie */
    MAX_DEAR_TURNS = 3 /* if each also costs a long build, or a slow generation */
};

struct pass {
    const struct event_loop *loop;
    struct map plans; /* of the curves that may take turns, by id */
    struct plan due;  /* borrowed entries, row by row */
    size_t rows;
};

/* The stage of the row's next turns; 0 if they have had enough, or one has failed. */
static int64_t next_stage(const struct decision *decision) {
    int64_t stage = STAGE_PAIR, end = STAGE_PAIR + MAX_TURNS;
    for (size_t i = 0; i < decision->count; i++) {
        const struct points *points = &decision->curves[i].curve->points;
        for (size_t j = 0; j < points->count; j++) {
            const struct point *point = points->at[j];
            if (point->stage < STAGE_PAIR)
                continue;
            if (!point_ran(point) && !(point->flags & FLAG_SUPERSEDED))
                return 0;
            if (point_is_dear(point) || point_is_slow_generation(point))
                end = STAGE_PAIR + MAX_DEAR_TURNS;
            stage = point->stage < stage ? stage : point->stage + 1;
        }
    }
    return stage < end ? stage : 0;
}

/* The rows are dealt out over the working ranks of their class; ANY_RANK if there is none. */
static int rank_for(const struct pass *pass, const struct curve_plan *planned) {
    const struct assignment *assignment = pass->loop->assignment;
    const struct device_class *members = &assignment->classes.at[planned->device_class];
    for (size_t i = 0; planned->worker == ANY_RANK && i < members->ranks.count; i++) {
        int rank = members->ranks.at[(pass->rows + i) % members->ranks.count];
        if (assignment_device(assignment, rank)->state == DEVICE_WORKING)
            return rank;
    }
    return planned->worker;
}

static void add_row(struct pass *pass, const struct decision *decision) {
    const struct rated_curve *winner = decision->winner;
    struct curve_plan *leader = winner ? map_get(&pass->plans, winner->curve->id) : NULL;
    int64_t stage = leader ? next_stage(decision) : 0;
    int rank = stage ? rank_for(pass, leader) : ANY_RANK;
    size_t first = pass->due.count;
    for (size_t i = 0; rank != ANY_RANK && i < decision->count; i++) {
        const struct rated_curve *rated = &decision->curves[i];
        struct curve_plan *planned = map_get(&pass->plans, rated->curve->id);
        if (planned && rated != winner && !rated->curve->source_only &&
            rated->recommendation.recommended && rated_curve_contest(rated, winner).in_doubt)
            vec_push(&pass->due, planned);
    }
    if (pass->due.count == first)
        return;
    vec_push(&pass->due, leader);
    pass->rows++;
    for (size_t i = first; i < pass->due.count; i++) {
        pass->due.at[i]->need = NEED_TURN;
        pass->due.at[i]->turn = (struct turn){stage, rank};
    }
}

void turns_take(struct event_loop *loop, const struct plan *plan, struct error *error) {
    struct pass pass = {.loop = loop};
    struct curves curves = {0};
    for (size_t i = 0; i < plan->count; i++) {
        struct curve *curve = plan->at[i]->curve;
        vec_push(&curves, curve);
        if (curve->status == CURVE_COMPLETE && curve_plan_is_auto(plan->at[i]) &&
            (text_equal(curve->run, loop->recorder->run->id) || !resume_is_final(curve)))
            map_put(&pass.plans, curve->id, plan->at[i]);
    }
    /* A backend whose outputs differ from the others' is no contender. */
    if (pass.plans.count > 1)
        finalize_results(loop->recorder->results);
    for (size_t turn = 0; pass.plans.count > 1 && turn < MAX_TURNS && !error->status; turn++) {
        struct decisions decisions;
        decisions_make(curves.at, curves.count, &(struct decision_options){.budget = BUDGET_NONE},
                       &decisions);
        pass.due.count = pass.rows = 0;
        for (size_t i = 0; i < decisions.list.count; i++)
            add_row(&pass, &decisions.list.at[i]);
        decisions_free(&decisions);
        if (!pass.rows)
            break;
        if (!turn)
            log_info("Close backends take turns, for %zu row%s", pass.rows, text_plural(pass.rows));
        event_loop_run(loop, &pass.due, NEED_TURN, error);
        for (size_t i = 0; i < pass.due.count; i++)
            pass.due.at[i]->need = NEED_NOTHING;
    }
    free(pass.due.at);
    free(curves.at);
    map_free(&pass.plans);
}
