/* Assertions on the lines of a trace. A pattern is a shell wildcard that matches a whole line. */
#ifndef BATCHSWEEP_TESTS_TRACE_H
#define BATCHSWEEP_TESTS_TRACE_H

#include <fnmatch.h>

#include "common/util/text.h"
#include "tests/unit/unit.h"

static inline size_t trace_count(const struct strings *trace, const char *pattern) {
    size_t count = 0;
    for (size_t i = 0; i < trace->count; i++)
        count += fnmatch(pattern, trace->at[i], 0) == 0;
    return count;
}

/* The patterns match lines in this order, perhaps with other lines between them. */
#define assert_traced(trace, ...) trace_expect(trace, (const char *const[]){__VA_ARGS__, NULL})

static inline void trace_expect(const struct strings *trace, const char *const *patterns) {
    for (size_t i = 0; i < trace->count && *patterns; i++)
        patterns += fnmatch(*patterns, trace->at[i], 0) == 0;
    for (size_t i = 0; i < trace->count && *patterns; i++)
        print_message("%s\n", trace->at[i]);
    if (*patterns)
        fail_msg("the trace lacks \"%s\"", *patterns);
}

#endif
