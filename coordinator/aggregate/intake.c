#include "coordinator/aggregate/intake.h"

#include <strings.h>

#include "coordinator/aggregate/header.h"

enum {
    MAX_ROWS = 5000000,
    MAX_HELD_CELLS = 200000000,
    MAX_HELD_MIB = 2048 /* which also keeps a column's offsets within 32 bits */
};

struct row {
    const char *const *cells;
    size_t count;
};

static const char *cell_at(struct row row, size_t place) {
    return place < row.count ? row.cells[place] : "";
}

static size_t place_of(const struct intake *intake, const char *name) {
    const struct frame_column *column = frame_find(intake->frame, name);
    const struct frame_column *usual =
        columns_stands_for(name) ? frame_find(intake->frame, columns_stands_for(name)) : NULL;
    size_t place = intake->columns.count;
    for (size_t i = 0; i < intake->columns.count; i++) {
        if (intake->columns.at[i] == column)
            return i;
        if (intake->columns.at[i] == usual)
            place = i;
    }
    return place;
}

/* Files differ in their columns, so the filter is given a row with a cell for each clause. */
static void bind_filter(struct intake *intake) {
    struct filter *filter = &intake->options->filter;
    intake->filter_places.count = 0;
    for (size_t i = 0; i < filter->clauses.count; i++) {
        struct filter_clause *clause = &filter->clauses.at[i];
        clause->column = i;
        vec_push(&intake->filter_places, place_of(intake, clause->name));
        if (columns_traits(intake->options, clause->name).kind != KIND_SWITCH)
            continue;
        for (size_t j = clause->values.count; j-- > 0;)
            if (!strings_has(&clause->values, spelling_switch(clause->values.at[j])))
                strings_add(&clause->values, spelling_switch(clause->values.at[j]));
    }
}

static void forget_recent(struct intake *intake) {
    for (size_t i = 0; i < intake->recent.count; i++) {
        free(intake->recent.at[i].written.data);
        free(intake->recent.at[i].tidied.data);
    }
    intake->recent.count = 0;
}

bool intake_begin(struct intake *intake, const char *source, const char *const *names, size_t count,
                  struct error *error) {
    struct frame *frame = intake->frame;
    size_t known = frame->columns.count;
    strings_add(&frame->sources, source);
    intake->spelling = (struct spelling){.point_is_usual = true};
    intake->columns.count = intake->model_places.count = 0;
    if (!header_bind(frame, intake->options, names, count, &intake->columns, error))
        return false;
    for (size_t i = known; i < frame->columns.count; i++)
        intake->held_columns += frame->columns.at[i]->held;
    forget_recent(intake);
    for (size_t i = 0; i < count; i++) {
        const struct frame_column *column = intake->columns.at[i];
        vec_push(&intake->recent, (struct recent_cell){0});
        /* Most models have no dims. */
        if (column->traits.role == COLUMN_MODEL && !text_equal(column->name, "dims"))
            vec_push(&intake->model_places, i);
    }
    intake->step_place = place_of(intake, "STEP");
    intake->export_error_place = place_of(intake, "ERR_export");
    bind_filter(intake);
    return true;
}

void intake_drop(struct intake *intake, enum drop_reason reason) {
    intake->tally->read++;
    intake->tally->dropped[reason]++;
}

/* The text lasts until the next call. */
static bool tidy(struct intake *intake, struct row row, size_t place, const char **cell,
                 struct error *error) {
    *cell = cell_at(row, place);
    if (!**cell)
        return true;
    struct recent_cell *recent = &intake->recent.at[place];
    if (!recent->written.length || !text_equal(recent->written.data, *cell)) {
        const struct frame_column *column = intake->columns.at[place];
        if (!spelling_tidy(&intake->spelling, &column->traits, cell, &intake->scratch, error))
            return error_wrap(error, "%s", column->name);
        recent->written.length = recent->tidied.length = 0;
        text_add(&recent->written, row.cells[place]);
        text_add(&recent->tidied, *cell);
    }
    *cell = recent->tidied.data;
    return true;
}

static bool apply_filter(struct intake *intake, struct row row, bool *keeps, struct error *error) {
    struct strings cells = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < intake->filter_places.count; i++) {
        const char *cell;
        ok = tidy(intake, row, intake->filter_places.at[i], &cell, error);
        strings_add(&cells, cell);
    }
    *keeps = ok && filter_keeps(&intake->options->filter, (const char *const *)cells.at);
    strings_free(&cells);
    return ok;
}

static void watch_values(struct watch *watch, const char *value, size_t count) {
    if (!watch->value)
        watch->value = text_copy(value);
    watch->varied = watch->varied || !text_equal(watch->value, value);
    watch->filled += count;
}

static bool check_limits(const struct intake *intake, struct error *error) {
    size_t rows = intake->frame->rows.count;
    const char *cure = "aggregate fewer files, or add a filter";
    if (rows > MAX_ROWS)
        return error_set(error, "more than the limit of %d rows; %s", MAX_ROWS, cure);
    if (rows * intake->held_columns > MAX_HELD_CELLS || intake->held_bytes >> 20 >= MAX_HELD_MIB)
        return error_set(error, "more than the limit of %d cells or %d MiB of text; %s",
                         MAX_HELD_CELLS, MAX_HELD_MIB, cure);
    return true;
}

static bool keep(struct intake *intake, struct row row, struct origin origin, struct error *error) {
    struct frame *frame = intake->frame;
    for (size_t place = 0; place < row.count; place++) {
        struct frame_column *column = intake->columns.at[place];
        struct watch *watch = origin.doubtful ? &column->doubtful_watch : &column->watch;
        if (!column->held && watch->varied)
            continue;
        const char *cell;
        if (!tidy(intake, row, place, &cell, error))
            return false;
        if (*cell && !watch->varied)
            watch_values(watch, cell, 1);
        if (column->held)
            intake->held_bytes += frame_put(column, frame->rows.count, cell);
    }
    vec_push(&frame->rows, origin);
    intake->tally->read++;
    return check_limits(intake, error);
}

static bool lacks_model(const struct intake *intake, struct row row) {
    for (size_t i = 0; i < intake->model_places.count; i++)
        if (!*cell_at(row, intake->model_places.at[i]))
            return true;
    return false;
}

bool intake_row(struct intake *intake, const char *const *cells, size_t count, size_t line,
                struct error *error) {
    struct row row = {cells, count};
    /* A run in two steps writes a row for its export, whose figures the last step's row repeats.
     * Some tools leave the first STEP blank, which only all the rows together show. */
    const char *step = cell_at(row, intake->step_place);
    const char *export_error = cell_at(row, intake->export_error_place);
    bool exported = !*export_error || text_equal(export_error, "-");
    bool doubtful = exported && !*step && intake->step_place < intake->columns.count;
    if (*step)
        *(strcasecmp(step, "last") == 0 ? &intake->saw_last_step : &intake->saw_other_step) = true;

    bool keeps = false;
    if (lacks_model(intake, row))
        intake_drop(intake, DROP_BLANK_MODEL);
    else if (exported && strcasecmp(step, "export") == 0)
        intake_drop(intake, DROP_STEP);
    else if (!apply_filter(intake, row, &keeps, error))
        return false;
    else if (!keeps)
        intake_drop(intake, DROP_FILTER);
    uint32_t source = (uint32_t)intake->frame->sources.count - 1;
    return !keeps || keep(intake, row, (struct origin){source, doubtful, line}, error);
}

static bool check_filter(const struct intake *intake, struct error *error) {
    const struct frame *frame = intake->frame;
    struct filter *filter = &intake->options->filter;
    struct strings names = {0};
    for (size_t i = 0; i < frame->columns.count; i++)
        strings_add(&names, frame->columns.at[i]->name);
    for (size_t i = 0; i < filter->clauses.count; i++)
        if (frame_find(frame, filter->clauses.at[i].name))
            strings_add(&names, filter->clauses.at[i].name);
    bool ok = filter_bind(filter, (const char *const *)names.at, names.count, error);
    strings_free(&names);
    return ok;
}

static void drop_doubtful(struct intake *intake) {
    struct frame *frame = intake->frame;
    VEC(size_t) sure = {0};
    for (size_t row = 0; row < frame->rows.count; row++)
        if (!frame->rows.at[row].doubtful)
            vec_push(&sure, row);
    intake->tally->dropped[DROP_STEP] += frame->rows.count - sure.count;
    frame_select(frame, sure.at, sure.count);
    free(sure.at);
}

static void admit_doubtful(struct frame *frame) {
    for (size_t i = 0; i < frame->columns.count; i++) {
        struct frame_column *column = frame->columns.at[i];
        const struct watch *doubtful = &column->doubtful_watch;
        if (doubtful->value)
            watch_values(&column->watch, doubtful->value, doubtful->filled);
        column->watch.varied |= doubtful->varied;
    }
}

bool intake_finish(struct intake *intake, struct error *error) {
    if (intake->saw_last_step && !intake->saw_other_step)
        drop_doubtful(intake);
    else
        admit_doubtful(intake->frame);
    return check_filter(intake, error);
}

void intake_free(struct intake *intake) {
    forget_recent(intake);
    free(intake->recent.at);
    free(intake->columns.at);
    free(intake->model_places.at);
    free(intake->filter_places.at);
    free(intake->scratch.data);
}
