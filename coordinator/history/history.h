/* Each curve over many nights, from any number of result files.
 *
 * A night is one stored curve. A new file, `--fresh` or a new driver each start another one, while
 * a resumed run, a copy of the file and a run that reused the points do not. Files are added one at
 * a time, and only a summary of each night is kept. */
#ifndef BATCHSWEEP_HISTORY_HISTORY_H
#define BATCHSWEEP_HISTORY_HISTORY_H

#include "coordinator/analysis/current.h"
#include "coordinator/analysis/setup.h"
#include "coordinator/history/trend.h"

/* A usable batch size, and where most of its samples were taken. */
struct night_size {
    int64_t batch;
    double throughput;
    const char *host, *device;
};

/* The history owns its texts and setups, and equal ones are the same pointer. */
struct night {
    char *id; /* of the stored curve */
    const char *file, *run;
    double started;     /* when the run began that measured its first point */
    double first_point; /* when that point began */
    double planned;
    size_t point_count;
    enum curve_status status;
    struct night_size *sizes; /* ascending */
    size_t size_count;
    int64_t recommended_batch; /* or else the fastest; 0 if no size is usable */
    struct night_size failed;  /* the smallest that is not usable; its batch is 0 if none is */
    enum point_status failure; /* of that size */
    const struct setup *setup; /* its devices are another night's */
    const char *content, *settings;
    const struct night_size *source; /* the size that gave its level; NULL if it has none */
};

struct curve_history {
    struct curve *identity; /* a copy of the latest night's stored curve, without points */
    VEC(struct night *) nights;
    const struct night *latest;
    /* Set by history_judge, which also puts the nights in order of time. */
    int64_t batch;              /* at which the levels are taken; 0 if no night has one */
    struct trend_night *levels; /* one for each night */
    struct trend trend;
    size_t missed; /* nights since its latest, if it is no longer measured; otherwise 0 */
};

/* Start from {0}. It owns all that it points to. */
struct history {
    VEC(struct curve_history *) curves;
    struct map by_identity, nights_by_id, texts_by_value, setups_by_key;
    struct strings texts;
    VEC(struct setup *) setups;
};

/* Adds curves of the finalized results of one file, which may be freed afterwards. */
void history_add(struct history *history, const char *file, const struct results *results,
                 const struct curves *curves);

struct history_settings {
    double threshold;  /* a smaller change is steady */
    size_t max_nights; /* only so many of each curve's latest nights count, missed ones included */
    struct filter filter;
};

/* Call it once, after the last file. It drops the curves that have no night left, or whose latest
 * night the filter does not keep, and sorts the rest by their identity. It fails only if the filter
 * names an unknown column. */
bool history_judge(struct history *history, struct history_settings *settings, struct error *error);

void history_free(struct history *history);

#endif
