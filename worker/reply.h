/* Turns what a probe answers into a struct reply, and checks all of it. Callers own the replies. */
#ifndef BATCHSWEEP_WORKER_REPLY_H
#define BATCHSWEEP_WORKER_REPLY_H

#include "common/mpi/bodies.h"

/* Longer outputs are subsampled to this many values, to keep the results small. */
enum {
    REPLY_OUTPUT_LIMIT = 4096
};

/* A line that breaks the protocol gives REPLY_FAILED. */
struct reply *reply_parse(const struct call *call, const char *line, size_t length);

/* For a probe that ended without answering; `tail` is the end of its output. */
struct reply *reply_for_death(int wait_status, const char *tail);

struct reply *reply_failure(enum reply_error error, const char *format, ...) PRINTF_LIKE(2);

/* What happens to a note that is there already. */
enum notes_rule {
    NOTES_REPLACE,
    NOTES_JOIN, /* strings become a comma-separated list without repeats; other values stay */
};

/* Adds the reply's notes to a record's field that holds a JSON object. */
void reply_add_notes(const char **notes, const struct reply *reply, enum notes_rule rule);

#endif
