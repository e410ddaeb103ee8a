/* What `aggregate` prints and writes. Everything here is borrowed. */
#ifndef BATCHSWEEP_AGGREGATE_WRITE_SECTIONS_H
#define BATCHSWEEP_AGGREGATE_WRITE_SECTIONS_H

#include "coordinator/aggregate/compute/dataset.h"
#include "coordinator/output/format.h"

enum {
    SECTION_COUNT = 10
};

struct section_request {
    bool printed;
    double threshold; /* a subset's; NAN where none was given */
};

struct aggregation {
    const struct dataset *dataset;
    const struct dataset *baseline; /* NULL without one */
    unsigned statistics;            /* the sets of figures to show */
    bool overall;                   /* all suites in one group */
    struct section_request requests[SECTION_COUNT];
};

/* A table beside the summary, which a flag asks for. */
struct section {
    const char *flag, *key, *sheet;
    const char *title; /* a threshold follows it */
    /* Fills an empty table, and says how many of its columns name a row. */
    bool (*fill)(const struct section *section, const struct aggregation *aggregation,
                 struct table *table, size_t *name_columns, struct error *error);
    const char *column; /* for a subset: what the flag's value is a threshold on */
    bool above;
    bool needs_baseline;
};

/* NULL past the last. */
const struct section *section_at(size_t index);

const struct section_request *section_request(const struct section *section,
                                              const struct aggregation *aggregation);

bool aggregate_print(const struct aggregation *aggregation, enum format format,
                     struct error *error);

bool aggregate_write_workbook(const struct aggregation *aggregation, const char *path,
                              struct error *error);

#endif
