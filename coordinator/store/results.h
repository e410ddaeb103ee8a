/* The records of one or more sweeps, in memory. The struct owns them, and never moves them. */
#ifndef BATCHSWEEP_STORE_RESULTS_H
#define BATCHSWEEP_STORE_RESULTS_H

#include "common/records/records.h"
#include "common/util/map.h"

/* Start from {0}. Each list is in the order of arrival. After damage to a journal, a record may
 * name a run or a curve that is not here. */
struct results {
    VEC(struct run *) runs;
    VEC(struct device *) devices;
    VEC(struct curve *) curves;
    struct points points;
    VEC(struct task_record *) task_records;
    VEC(struct progress *) progress;
    struct strings missing; /* what sweeps in parts still lack, in sentences: see missing.h */
    struct map by_id;
    VEC(struct curve *) placeholders;    /* hold the points whose curve has not arrived yet */
    VEC(struct series_source *) sources; /* the open files that hold the points' series */
};

/* Takes ownership of a record, and returns where it is kept. A record of the same type and id is
 * overwritten in place. A point is added to its curve's list, whichever of the two comes first. */
void *results_put(struct results *results, const struct record_type *type, void *record);

/* NULL if there is none. */
void *results_find(const struct results *results, const struct record_type *type, const char *id);

/* The id of a worker's record, which the caller frees. */
char *results_device_id(const char *run_id, int64_t rank);

/* The record of the worker that measured the point; NULL if there is none. */
struct device *results_device_of(const struct results *results, const struct point *point);

/* For code that treats every type of record alike. The list of types ends in NULL. */
extern const struct record_type *const results_types[];
size_t results_count(const struct results *results, const struct record_type *type);
void *results_at(const struct results *results, const struct record_type *type, size_t index);

static inline const char *results_id_of(const void *record) {
    return *(const char *const *)record;
}

/* The fields of a point that are series, in turn. */
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare
#define FOR_EACH_SERIES(field)                                                                     \
    for (const struct field *field = results_next_series(NULL); field;                             \
         field = results_next_series(field))
// NOLINTEND(bugprone-macro-parentheses)
const struct field *results_next_series(const struct field *field);

/* Takes ownership of a source whose `read` and `close` are set. */
void results_add_source(struct results *results, struct series_source *source, const char *path);
void results_move_sources(struct results *to, struct results *from);

/* Loads every series and closes the sources. */
bool results_load_series(struct results *results, struct error *error);

/* Lets a point's series be read from where those of another copy of that point are. */
void results_share_copies(struct point *to, const struct point *from, enum series_place place);

void results_free(struct results *results);

#endif
