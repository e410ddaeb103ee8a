/* What `aggregate` prints and writes. Everything here is borrowed. */
#ifndef BATCHSWEEP_CLI_AGGREGATE_OUTPUT_H
#define BATCHSWEEP_CLI_AGGREGATE_OUTPUT_H

#include "coordinator/analysis/aggregate/dataset.h"
#include "coordinator/cli/command.h"
#include "coordinator/render/format.h"

struct aggregation {
    const struct arguments *arguments;
    const struct dataset *dataset;
    const struct dataset *baseline; /* NULL without one */
    unsigned figures;               /* the sets of figures to show */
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

/* Whether to print it. One that other flags only imply gives way to any that is asked for. */
bool section_wanted(const struct section *section, const struct arguments *arguments);

/* Refuses bad thresholds, and more tables than the format can hold. */
bool sections_check(const struct arguments *arguments, enum format format, struct error *error);

bool aggregate_print(const struct aggregation *aggregation, enum format format,
                     struct error *error);

/* Refuses, before any work, an output file that cannot be written or that is also an input. */
bool aggregate_check_files(const struct arguments *arguments, struct error *error);
bool aggregate_write_files(const struct aggregation *aggregation, struct error *error);

bool aggregate_write_workbook(const struct aggregation *aggregation, const char *path,
                              struct error *error);

#endif
