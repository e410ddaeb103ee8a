/* Row filters, written `column:a;b/other:c`. Each clause names a column and the values that it may
 * have. Only a clause's first colon ends the column's name, and a slash starts a new clause only if
 * a `name:` follows, so `model:org/bert/dtype:fp16` needs no quoting. A backslash escapes `/`, `;`,
 * `:` and itself. Values match exactly, except that `-` matches a blank and 8 matches 8.0. */
#ifndef BATCHSWEEP_ANALYSIS_FILTER_H
#define BATCHSWEEP_ANALYSIS_FILTER_H

#include "common/util/memory.h"
#include "common/util/text.h"

enum filter_side {
    FILTER_IN, /* a row must match every such clause */
    FILTER_OUT /* and none of these */
};

struct filter_clause {
    enum filter_side side;
    char *name;
    struct strings values;
    size_t column; /* set by filter_bind */
};

/* Start from {0}, which keeps every row. It owns its clauses. */
struct filter {
    VEC(struct filter_clause) clauses;
};

/* Adds the clauses of one --filter-in or --filter-out. Free the filter whatever it returns. */
bool filter_add(struct filter *filter, enum filter_side side, const char *text,
                struct error *error);

/* Finds each clause's column, in any letter case. An unknown one is an error. */
bool filter_bind(struct filter *filter, const char *const *columns, size_t count,
                 struct error *error);

/* `row` has a text for each of the bound columns; only those that a clause names are read. */
bool filter_keeps(const struct filter *filter, const char *const *row);

void filter_free(struct filter *filter);

#endif
