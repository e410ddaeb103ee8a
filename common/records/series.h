/* A list of reals that belongs to a record, such as a point's samples.
 *
 * A night's series can outgrow memory, so one that is stored need not be loaded: it then has its
 * count and the places of its copies, but no values. Code that may meet a stored point reads its
 * series through series_read. */
#ifndef BATCHSWEEP_RECORDS_SERIES_H
#define BATCHSWEEP_RECORDS_SERIES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where a copy of the values is. Only the source knows what the numbers mean. */
struct series_copy {
    struct series_source *source; /* borrowed from the results; NULL if there is no such copy */
    int64_t offset, bytes, hash;
};

/* An open file. Each kind of file embeds this as its first member. */
struct series_source {
    bool (*read)(const struct series_copy *copy, double *values, size_t count);
    void (*close)(struct series_source *source); /* and frees it, but not its path */
    char *path;
    bool failed; /* a series could not be read, and the user was warned */
};

/* The quickest to read comes first. */
enum series_place {
    SERIES_IN_FILE,
    SERIES_IN_JOURNAL,
    SERIES_PLACE_COUNT
};

struct series {
    double *at; /* NULL while it is not loaded */
    size_t count, capacity;
    struct series_copy copies[SERIES_PLACE_COUNT];
};

/* Both must be loaded. */
void series_append(struct series *series, const struct series *more);

/* The values, from memory or else from a copy; the caller frees `at`. If no copy can be read, the
 * result is empty, and the user is warned once for each source. */
struct series series_read(const struct series *series);

/* The same without the warning. */
struct series series_try_read(const struct series *series);

/* Frees the values of a series that has a copy. */
void series_unload(struct series *series);

#endif
