/* The report: what to deploy, every curve's answer, and what went wrong. The results must be
 * settled, and everything here is borrowed. */
#ifndef BATCHSWEEP_REPORT_REPORT_H
#define BATCHSWEEP_REPORT_REPORT_H

#include "coordinator/analysis/current.h"
#include "coordinator/analysis/decision.h"
#include "coordinator/output/format.h"

struct report {
    const struct results *results;
    struct decisions decisions;       /* its own, as is the next */
    VEC(struct rated_curve) replaced; /* older curves, which compete with none */
    bool has_gangs;                   /* without any, people are not told the GPU count */
};

/* Passes over curves that are not of kind `sweep`. */
struct report report_make(const struct results *results, struct curve *const *curves, size_t count,
                          const struct terms *terms);
void report_add_replaced(struct report *report, const struct curves *curves,
                         const struct terms *terms);
void report_free(struct report *report);

/* With `points`, batch sizes by backend in place of the decisions. JSON always holds both. */
void report_print(const struct report *report, bool points, enum format format, FILE *out);

/* STATUS_FINDING if a curve has failed. */
enum status report_status(const struct report *report);

/* Prints what `batchsweep report` does by default, and returns its status. */
enum status report_print_curves(const struct results *results, struct curve *const *curves,
                                size_t count, enum format format, FILE *out);

#endif
