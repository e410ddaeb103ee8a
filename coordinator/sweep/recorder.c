#include "coordinator/sweep/recorder.h"

#include "common/util/hash.h"

void *recorder_add(struct recorder *recorder, const struct record_type *type, void *record) {
    record = results_put(recorder->results, type, record);
    recorder_update(recorder, type, record);
    return record;
}

void recorder_add_point(struct recorder *recorder, const struct curve *curve, struct point *point) {
    record_set_text(&point->id, hash_unique().hex);
    record_set_text(&point->curve, curve->id);
    record_set_text(&point->run, recorder->run->id);
    recorder_add(recorder, &point_type, point);
}

void recorder_update(struct recorder *recorder, const struct record_type *type,
                     const void *record) {
    if (recorder->store)
        store_note(recorder->store, type, record);
}

bool recorder_commit(struct recorder *recorder, struct error *error) {
    return !recorder->store || store_commit(recorder->store, error);
}
