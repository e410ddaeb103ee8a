/* Searches: from a curve's points so far, what to measure next and when to end. A search keeps no
 * state, so resuming and results that arrive out of order need no code of their own. */
#ifndef BATCHSWEEP_SEARCH_SEARCH_H
#define BATCHSWEEP_SEARCH_SEARCH_H

#include "coordinator/search/plan.h"

/* The searches, as a strategy_list. */
const struct strategy_schema *search_schema_at(size_t index);

/* The search that `run --estimate` runs in place of the real one, in a sweep of so many curves. A
 * spec cannot name it. */
struct strategy_choice search_pilot(const struct strategy_choice *real, size_t curves);

/* `points` are in any order, with none superseded. The search decides afresh which are surplus. A
 * point whose status is `wrong` counts in the scan, but is never recommended. */
void search_plan(const struct search_settings *settings, const struct points *points,
                 struct search_plan *plan);
void search_plan_free(struct search_plan *plan);

/* Whether the settings let `auto` count a point of this size. */
bool search_allows(const struct search_settings *settings, int64_t batch);

/* The role of a surplus point once it counts. */
static inline enum point_role search_role_of(const struct point *point) {
    return point->stage >= STAGE_SUSTAIN ? ROLE_CONFIRM : ROLE_SEARCH;
}

#endif
