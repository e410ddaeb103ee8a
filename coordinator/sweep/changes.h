/* Tells the user what has changed since a curve was stored, in one line for each cause. */
#ifndef BATCHSWEEP_SWEEP_CHANGES_H
#define BATCHSWEEP_SWEEP_CHANGES_H

#include "coordinator/store/results.h"
#include "coordinator/sweep/plan.h"

/* Gathers the curves that each remark applies to. Start from {0}. */
struct notices {
    struct map by_text;
    VEC(struct notice *) list;
};

/* Takes over the text, which follows the curve's label. */
void notices_add(struct notices *notices, const struct curve *curve, char *text);

/* Prints and empties them. */
void notices_print(struct notices *notices, bool as_warnings);

/* Why the entry's curve cannot continue the stored one. The caller frees it. */
char *changes_explain(const struct plan *plan, const struct curve_plan *planned,
                      const struct curve *stored, const struct results *results);

/* Appends each member in which two JSON objects differ, as in "torch was 2.5, and is 2.6". */
void changes_compare(struct text *text, const char *then, const char *now);

/* Adds the names and hashes of the plan's files to the run's, for later runs' explanations.
 * Returns whether any were new. */
bool changes_note_files(const struct plan *plan, struct run *run);

/* Warns of arguments that are not hashed, and were written since the time. */
void changes_warn_of_arguments(const struct plan *plan, const struct strings *paths, double since,
                               const struct curve *curve, struct notices *notices);

#endif
