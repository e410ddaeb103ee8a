/* A strategy's parameters as data, which drive the spec's checks, its defaults and its schema.
 * Stop strategies and searches each begin with a schema. Everything here is static. */
#ifndef BATCHSWEEP_COMMON_STRATEGY_H
#define BATCHSWEEP_COMMON_STRATEGY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    STRATEGY_MAX_PARAMS = 6
};

struct strategy_param {
    const char *name;
    bool integer;
    double least, most, fallback;
    const char *help;
};

struct strategy_schema {
    const char *name;
    const char *help;
    struct strategy_param params[STRATEGY_MAX_PARAMS]; /* up to the first without a name */
    /* Optional: says what is wrong with values that are each in range, or returns NULL. */
    const char *(*check)(const double *values);
};

struct strategy_choice {
    const struct strategy_schema *schema;
    double values[STRATEGY_MAX_PARAMS]; /* in the order of the schema's params */
};

/* A family of strategies, the default first; NULL past the last. */
typedef const struct strategy_schema *strategy_list(size_t index);

/* What a search wants from one point, which the stop strategy `auto` follows. {0} asks for an
 * ordinary estimate. It travels from the coordinator to the worker as a list of doubles, so it
 * holds nothing else. */
struct goal {
    double rival_throughput; /* to beat: a clear loser may stop early */
    double precision;        /* wanted relative half-width of the interval */
    double min_samples;      /* kept samples, at least */
    double min_seconds;      /* of samples, at least */
};

#endif
