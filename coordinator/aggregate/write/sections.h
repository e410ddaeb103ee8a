/* The optional tables that follow the summary. Each has a flag. */
#ifndef BATCHSWEEP_AGGREGATE_WRITE_SECTIONS_H
#define BATCHSWEEP_AGGREGATE_WRITE_SECTIONS_H

#include "coordinator/aggregate/compute/dataset.h"
#include "coordinator/output/table.h"

enum section_id {
    SECTION_MODELS,
    SECTION_PAIRS,
    SECTION_BROKEN,
    SECTION_SLOW,
    SECTION_FAST,
    SECTION_SLOW_SCRIPT,
    SECTION_FAST_SCRIPT,
    SECTION_DISCREPANCY,
    SECTION_CHANGES,
    SECTION_MODEL_CHANGES,
    SECTION_COUNT
};

extern const struct section {
    const char *flag, *json_key, *sheet, *title;
    const char *column; /* if set, the flag's value is a threshold on this column */
    bool above, needs_baseline;
} sections[SECTION_COUNT];

/* The data to write, which is borrowed, and the tables that the user asked for. */
struct aggregation {
    const struct dataset *dataset, *baseline; /* the baseline may be NULL */
    unsigned statistics;                      /* bits of enum statistic_set */
    bool overall;                             /* put all suites in one group */
    bool requested[SECTION_COUNT];
    double thresholds[SECTION_COUNT];
};

/* Fills an empty table, which the caller frees. */
bool section_fill(enum section_id id, const struct aggregation *aggregation, struct table *table,
                  struct error *error);

#endif
