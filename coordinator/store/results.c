#include "coordinator/store/results.h"

#include <inttypes.h>

#include "common/util/text.h"

#define LISTS(X)                                                                                   \
    X(run_type, runs)                                                                              \
    X(device_type, devices)                                                                        \
    X(curve_type, curves)                                                                          \
    X(point_type, points)                                                                          \
    X(task_record_type, task_records)                                                              \
    X(progress_type, progress)

#define TYPE_OF(list_type, list) &(list_type),
const struct record_type *const results_types[] = {LISTS(TYPE_OF) NULL};

size_t results_count(const struct results *results, const struct record_type *type) {
#define COUNT(list_type, list)                                                                     \
    if (type == &(list_type))                                                                      \
        return results->list.count;
    LISTS(COUNT)
    return 0;
}

void *results_at(const struct results *results, const struct record_type *type, size_t index) {
#define AT(list_type, list)                                                                        \
    if (type == &(list_type))                                                                      \
        return results->list.at[index];
    LISTS(AT)
    return NULL;
}

static void append(struct results *results, const struct record_type *type, void *record) {
#define APPEND(list_type, list)                                                                    \
    if (type == &(list_type))                                                                      \
        vec_push(&results->list, record);
    LISTS(APPEND)
}

static const char placeholder_kind[] = "placeholder";

static char *key_of(const char *kind, const char *id) {
    char *key = memory_resize(NULL, strlen(kind) + strlen(id) + 2, 1);
    stpcpy(stpcpy(stpcpy(key, kind), "/"), id);
    return key;
}

static void *look_up(const struct results *results, const char *kind, const char *id) {
    char *key = key_of(kind, id);
    void *record = map_get(&results->by_id, key);
    free(key);
    return record;
}

static void add_to_index(struct results *results, const char *kind, const char *id, void *record) {
    char *key = key_of(kind, id);
    map_put(&results->by_id, key, record);
    free(key);
}

void *results_find(const struct results *results, const struct record_type *type, const char *id) {
    return look_up(results, type->name, id);
}

char *results_device_id(const char *run_id, int64_t rank) {
    return text_format("%s/%" PRId64, run_id, rank);
}

struct device *results_device_of(const struct results *results, const struct point *point) {
    char *id = results_device_id(point->run, point->rank);
    struct device *device = results_find(results, &device_type, id);
    free(id);
    return device;
}

static struct points *points_of(struct results *results, const char *curve_id) {
    struct curve *curve = results_find(results, &curve_type, curve_id);
    if (!curve)
        curve = look_up(results, placeholder_kind, curve_id);
    if (!curve) {
        curve = record_new(&curve_type);
        vec_push(&results->placeholders, curve);
        add_to_index(results, placeholder_kind, curve_id, curve);
    }
    return &curve->points;
}

static void add_to_curve(struct results *results, struct point *point, const char *curve_id) {
    struct points *points = points_of(results, curve_id);
    vec_push(points, point);
}

static void change_curve(struct results *results, struct point *point, const char *curve_id) {
    struct points *points = points_of(results, point->curve);
    size_t kept = 0;
    for (size_t i = 0; i < points->count; i++)
        if (points->at[i] != point)
            points->at[kept++] = points->at[i];
    points->count = kept;
    add_to_curve(results, point, curve_id);
}

static void adopt_early_points(struct results *results, struct curve *curve) {
    struct curve *placeholder = look_up(results, placeholder_kind, curve->id);
    if (placeholder) {
        curve->points = placeholder->points;
        placeholder->points = (struct points){0};
    }
}

void *results_put(struct results *results, const struct record_type *type, void *record) {
    void *kept = results_find(results, type, results_id_of(record));
    const char *curve_id = type == &point_type ? ((struct point *)record)->curve : NULL;
    if (kept) {
        if (curve_id && !text_equal(curve_id, ((struct point *)kept)->curve))
            change_curve(results, kept, curve_id);
        if (kept != record)
            record_move(type, kept, record);
        return kept;
    }
    add_to_index(results, type->name, results_id_of(record), record);
    append(results, type, record);
    if (curve_id)
        add_to_curve(results, record, curve_id);
    else if (type == &curve_type)
        adopt_early_points(results, record);
    return record;
}

const struct field *results_next_series(const struct field *field) {
    const struct field *end = point_type.fields + point_type.field_count;
    for (field = field ? field + 1 : point_type.fields; field < end; field++)
        if (field->type == FIELD_SERIES)
            return field;
    return NULL;
}

void results_add_source(struct results *results, struct series_source *source, const char *path) {
    source->path = text_copy(path);
    vec_push(&results->sources, source);
}

void results_move_sources(struct results *to, struct results *from) {
    while (from->sources.count)
        vec_push(&to->sources, from->sources.at[--from->sources.count]);
}

static void close_sources(struct results *results) {
    while (results->sources.count) {
        struct series_source *source = results->sources.at[--results->sources.count];
        free(source->path);
        source->close(source);
    }
}

bool results_load_series(struct results *results, struct error *error) {
    for (size_t i = 0; i < results->points.count; i++) {
        FOR_EACH_SERIES (field) {
            struct series *series = field_in(field, results->points.at[i]);
            struct series loaded = series_try_read(series);
            if (loaded.count < series->count)
                return error_set(error, "/points: row %zu: its %s cannot be read", i, field->name);
            free(series->at);
            *series = loaded;
        }
    }
    close_sources(results);
    return true;
}

void results_share_copies(struct point *to, const struct point *from, enum series_place place) {
    FOR_EACH_SERIES (field) {
        struct series *series = field_in(field, to);
        const struct series *other = field_in(field, from);
        if (series->count == other->count && other->copies[place].source)
            series->copies[place] = other->copies[place];
    }
}

void results_free(struct results *results) {
    close_sources(results);
    free(results->sources.at);
    for (size_t i = 0; i < results->curves.count; i++)
        free(results->curves.at[i]->points.at);
    for (size_t i = 0; i < results->placeholders.count; i++) {
        free(results->placeholders.at[i]->points.at);
        record_free(&curve_type, results->placeholders.at[i]);
    }
    free(results->placeholders.at);
#define FREE(list_type, list)                                                                      \
    for (size_t i = 0; i < results->list.count; i++)                                               \
        record_free(&(list_type), results->list.at[i]);                                            \
    free(results->list.at);
    LISTS(FREE)
    strings_free(&results->missing);
    map_free(&results->by_id);
    *results = (struct results){0};
}
