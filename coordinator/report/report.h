/* The report: what to deploy, each curve's best batch size, and what went wrong. It borrows the
 * results, which must be finalized. */
#ifndef BATCHSWEEP_REPORT_REPORT_H
#define BATCHSWEEP_REPORT_REPORT_H

#include "coordinator/analysis/current.h"
#include "coordinator/output/format.h"
#include "coordinator/report/export.h"

struct report {
    const struct results *results;
    struct decisions decisions;
    struct replaced_curves replaced;
    const cJSON *health; /* borrowed, for the page: each device with its verdict; may be NULL */
};

/* Ignores curves that are not of kind `sweep`. */
struct report report_make(const struct results *results, struct curve *const *curves, size_t count,
                          const struct terms *terms);
void report_add_replaced(struct report *report, const struct curves *curves,
                         const struct terms *terms);
void report_free(struct report *report);

/* Fails if the price matches the class of none of the curves, which suggests a typo. */
bool report_check_price(const struct price *price, const struct curves *curves,
                        struct error *error);

/* `points` prints batch sizes by backend instead of the decisions. JSON always holds both. */
void report_print(const struct report *report, bool points, enum format format, FILE *out);

/* STATUS_FINDING if a curve has failed. */
enum status report_status(const struct report *report);

/* Prints the default report of `batchsweep report`, and returns its exit status. */
enum status report_print_curves(const struct results *results, struct curve *const *curves,
                                size_t count, enum format format, FILE *out);

#endif
