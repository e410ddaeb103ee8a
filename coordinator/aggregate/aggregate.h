/* `batchsweep aggregate`. read/ loads the files into a data frame, compute/ groups its rows and
 * derives columns and statistics, and write/ turns those into tables. */
#ifndef BATCHSWEEP_AGGREGATE_AGGREGATE_H
#define BATCHSWEEP_AGGREGATE_AGGREGATE_H

#include "coordinator/aggregate/write/sections.h"

/* It owns its lists and its filter, and borrows the output paths, each of which may be NULL. */
struct aggregate_request {
    struct strings paths, exclude, baseline_paths;
    struct aggregate_options options;
    struct aggregation output; /* without its datasets */
    bool shapes_models;        /* --report-on or --column-keys was given */
    enum format format;
    const char *clean_csv, *simple_csv, *xlsx;
};

bool aggregate_run(struct aggregate_request *request, struct error *error);
void aggregate_request_free(struct aggregate_request *request);

#endif
