#include "common/records/series.h"

#include "common/util/log.h"
#include "common/util/memory.h"

void series_append(struct series *series, const struct series *more) {
    for (size_t i = 0; i < more->count; i++)
        vec_push(series, more->at[i]);
}

struct series series_try_read(const struct series *series) {
    size_t count = series->count;
    if (!count)
        return (struct series){0};
    struct series loaded = {.count = count, .capacity = count};
    if (series->at) {
        loaded.at = memory_copy(series->at, count, sizeof(double));
        return loaded;
    }
    loaded.at = malloc(count * sizeof(double)); /* the count comes from a file */
    for (size_t i = 0; loaded.at && i < SERIES_PLACE_COUNT; i++) {
        const struct series_copy *copy = &series->copies[i];
        if (copy->source && copy->source->read(copy, loaded.at, count))
            return loaded;
    }
    free(loaded.at);
    return (struct series){0};
}

struct series series_read(const struct series *series) {
    struct series loaded = series_try_read(series);
    for (size_t i = 0; loaded.count < series->count && i < SERIES_PLACE_COUNT; i++) {
        struct series_source *source = series->copies[i].source;
        if (!source || source->failed)
            continue;
        source->failed = true;
        log_warning("%s: some samples or outputs in it are damaged or cannot be read; their "
                    "points' stored figures are used instead",
                    source->path);
    }
    return loaded;
}

void series_unload(struct series *series) {
    if (!series->copies[SERIES_IN_FILE].source && !series->copies[SERIES_IN_JOURNAL].source)
        return;
    free(series->at);
    series->at = NULL;
    series->capacity = 0;
}
