/* Why rows did not run, from their ERR_* columns. */
#ifndef BATCHSWEEP_AGGREGATE_COMPUTE_FAILURES_H
#define BATCHSWEEP_AGGREGATE_COMPUTE_FAILURES_H

#include "coordinator/aggregate/read/frame.h"

/* The texts are borrowed. All are "" for a row that ran, or that has no error message. */
struct failure {
    const char *kind;   /* setup, oom, download or other */
    const char *column; /* the earliest stage with a message of that kind */
    const char *message;
};

/* One for each row, in an array that the caller frees. */
struct failure *failures_find(const struct frame *frame);

/* Adds a column of 1 and 0 for each kind, such as status_error_oom. */
void failures_add_columns(struct frame *frame);

#endif
