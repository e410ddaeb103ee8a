#include "coordinator/aggregate/read/loader.h"

#include <strings.h>

#include "coordinator/aggregate/read/header.h"

enum {
    MAX_ROWS = 5000000,
    MAX_LOADED_CELLS = 200000000,
    MAX_LOADED_MIB = 2048 /* which also keeps a column's offsets within 32 bits */
};

const struct drop_label drop_labels[DROP_REASONS] = {
    [DROP_HEADER] = {"repeated_header", "repeating the header"},
    [DROP_NOTE] = {"note", "holding only a note"},
    [DROP_BLANK_MODEL] = {"blank_model", "with a blank model or suite"},
    [DROP_STEP] = {"export_step", "from an export step without an error"},
    [DROP_FILTER] = {"filtered", "by the filters"},
    [DROP_JOINED] = {"joined", "whose accuracy was joined to a performance row"},
    [DROP_DUPLICATE] = {"duplicate", "for a later row with the same model, keys and date"},
    [DROP_OLDER] = {"older", "for a more recent one"},
};

char *row_counts_describe(const struct row_counts *counts) {
    size_t kept = counts->read;
    for (size_t i = 0; i < DROP_REASONS; i++)
        kept -= counts->dropped[i];
    struct text text = {0};
    text_addf(&text, "%zu row%s read, %zu kept", counts->read, text_plural(counts->read), kept);
    for (size_t i = 0, listed = 0; i < DROP_REASONS; i++)
        if (counts->dropped[i])
            text_addf(&text, "; %s%zu %s", listed++ ? "" : "dropped: ", counts->dropped[i],
                      drop_labels[i].phrase);
    return text_take(&text);
}

struct row {
    const char *const *cells;
    size_t count;
};

static const char *cell_at(struct row row, size_t place) {
    return place < row.count ? row.cells[place] : "";
}

static size_t place_of(const struct loader *loader, const char *name) {
    const struct frame_column *column = frame_find(loader->frame, name);
    const char *other = columns_canonical(name);
    const struct frame_column *canonical = other ? frame_find(loader->frame, other) : NULL;
    size_t place = loader->columns.count;
    for (size_t i = 0; i < loader->columns.count; i++) {
        if (loader->columns.at[i] == column)
            return i;
        if (loader->columns.at[i] == canonical)
            place = i;
    }
    return place;
}

/* Files differ in their columns, so the filter is given a row with a cell for each clause. */
static void bind_filter(struct loader *loader) {
    struct filter *filter = &loader->options->filter;
    loader->filter_places.count = 0;
    for (size_t i = 0; i < filter->clauses.count; i++) {
        struct filter_clause *clause = &filter->clauses.at[i];
        clause->column = i;
        vec_push(&loader->filter_places, place_of(loader, clause->name));
        if (columns_info(loader->options, clause->name).kind != KIND_SWITCH)
            continue;
        for (size_t j = clause->values.count; j-- > 0;)
            if (!strings_has(&clause->values, normalize_switch(clause->values.at[j])))
                strings_add(&clause->values, normalize_switch(clause->values.at[j]));
    }
}

static void forget_recent(struct loader *loader) {
    for (size_t i = 0; i < loader->recent.count; i++) {
        free(loader->recent.at[i].written.data);
        free(loader->recent.at[i].normalized.data);
    }
    loader->recent.count = 0;
}

bool loader_begin(struct loader *loader, const char *source, const char *const *names, size_t count,
                  struct error *error) {
    struct frame *frame = loader->frame;
    size_t known = frame->columns.count;
    strings_add(&frame->sources, source);
    loader->format = (struct cell_format){.point_is_usual = true};
    loader->row_kind = ROW_WHOLE;
    loader->columns.count = loader->model_places.count = 0;
    if (!header_bind(frame, loader->options, names, count, &loader->columns, error))
        return false;
    for (size_t i = known; i < frame->columns.count; i++)
        loader->loaded_columns += frame->columns.at[i]->loaded;
    forget_recent(loader);
    for (size_t i = 0; i < count; i++) {
        const struct frame_column *column = loader->columns.at[i];
        vec_push(&loader->recent, (struct recent_cell){0});
        /* Most models have no dims. */
        if (column->info.role == COLUMN_MODEL && !text_equal(column->name, "dims"))
            vec_push(&loader->model_places, i);
    }
    loader->step_place = place_of(loader, "STEP");
    loader->export_error_place = place_of(loader, "ERR_export");
    bind_filter(loader);
    return true;
}

void loader_adopt(struct loader *loader, size_t place, bool is_key) {
    struct frame_column *column = loader->columns.at[place];
    loader->loaded_columns += !column->loaded;
    column->loaded = true;
    column->info.set = COLUMNS_SUMMARY;
    if (is_key && column->info.role == COLUMN_PLAIN && !loader->options->keys.count)
        column->info.role = COLUMN_KEY;
}

void loader_drop(struct loader *loader, enum drop_reason reason) {
    loader->counts->read++;
    loader->counts->dropped[reason]++;
}

/* The text is valid until the next call. */
static bool normalized_cell(struct loader *loader, struct row row, size_t place, const char **cell,
                            struct error *error) {
    *cell = cell_at(row, place);
    if (!**cell)
        return true;
    struct recent_cell *recent = &loader->recent.at[place];
    if (!recent->written.length || !text_equal(recent->written.data, *cell)) {
        const struct frame_column *column = loader->columns.at[place];
        if (!normalize_cell(&loader->format, &column->info, cell, &loader->scratch, error))
            return error_wrap(error, "%s", column->name);
        recent->written.length = recent->normalized.length = 0;
        text_add(&recent->written, row.cells[place]);
        text_add(&recent->normalized, *cell);
    }
    *cell = recent->normalized.data;
    return true;
}

static bool apply_filter(struct loader *loader, struct row row, bool *keeps, struct error *error) {
    struct strings cells = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < loader->filter_places.count; i++) {
        const char *cell;
        ok = normalized_cell(loader, row, loader->filter_places.at[i], &cell, error);
        strings_add(&cells, cell);
    }
    *keeps = ok && filter_keeps(&loader->options->filter, (const char *const *)cells.at);
    strings_free(&cells);
    return ok;
}

static void track_value(struct value_tracker *tracker, const char *value, size_t count) {
    if (!tracker->value)
        tracker->value = text_copy(value);
    tracker->varied = tracker->varied || !text_equal(tracker->value, value);
    tracker->filled += count;
}

static bool check_limits(const struct loader *loader, struct error *error) {
    size_t rows = loader->frame->rows.count;
    const char *advice = "aggregate fewer files, or add a filter";
    if (rows > MAX_ROWS)
        return error_set(error, "more than the limit of %d rows; %s", MAX_ROWS, advice);
    if (rows * loader->loaded_columns > MAX_LOADED_CELLS ||
        loader->loaded_bytes >> 20 >= MAX_LOADED_MIB)
        return error_set(error, "more than the limit of %d cells or %d MiB of text; %s",
                         MAX_LOADED_CELLS, MAX_LOADED_MIB, advice);
    return true;
}

static bool keep(struct loader *loader, struct row row, struct origin origin, struct error *error) {
    struct frame *frame = loader->frame;
    for (size_t place = 0; place < row.count; place++) {
        struct frame_column *column = loader->columns.at[place];
        struct value_tracker *tracker =
            origin.blank_step ? &column->blank_step_tracker : &column->tracker;
        if (!column->loaded && tracker->varied)
            continue;
        const char *cell;
        if (!normalized_cell(loader, row, place, &cell, error))
            return false;
        if (*cell && !tracker->varied)
            track_value(tracker, cell, 1);
        if (column->loaded)
            loader->loaded_bytes += frame_put(column, frame->rows.count, cell);
    }
    vec_push(&frame->rows, origin);
    loader->counts->read++;
    return check_limits(loader, error);
}

static bool lacks_model(const struct loader *loader, struct row row) {
    for (size_t i = 0; i < loader->model_places.count; i++)
        if (!*cell_at(row, loader->model_places.at[i]))
            return true;
    return false;
}

bool loader_row(struct loader *loader, const char *const *cells, size_t count, size_t line,
                struct error *error) {
    struct row row = {cells, count};
    /* A run in two steps writes a row for its export, whose values the last step's row repeats.
     * Some tools leave the export's STEP blank, which shows only once all rows are read. */
    const char *step = cell_at(row, loader->step_place);
    const char *export_error = cell_at(row, loader->export_error_place);
    bool exported = !*export_error || text_equal(export_error, "-");
    bool blank_step = exported && !*step && loader->step_place < loader->columns.count;
    if (*step)
        *(strcasecmp(step, "last") == 0 ? &loader->saw_last_step : &loader->saw_other_step) = true;

    bool keeps = false;
    if (lacks_model(loader, row))
        loader_drop(loader, DROP_BLANK_MODEL);
    else if (exported && strcasecmp(step, "export") == 0)
        loader_drop(loader, DROP_STEP);
    else if (!apply_filter(loader, row, &keeps, error))
        return false;
    else if (!keeps)
        loader_drop(loader, DROP_FILTER);
    uint32_t source = (uint32_t)loader->frame->sources.count - 1;
    return !keeps ||
           keep(loader, row, (struct origin){source, blank_step, loader->row_kind, line}, error);
}

static bool check_filter(const struct loader *loader, struct error *error) {
    const struct frame *frame = loader->frame;
    struct filter *filter = &loader->options->filter;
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

static void drop_blank_steps(struct loader *loader) {
    struct frame *frame = loader->frame;
    VEC(size_t) kept = {0};
    for (size_t row = 0; row < frame->rows.count; row++)
        if (!frame->rows.at[row].blank_step)
            vec_push(&kept, row);
    loader->counts->dropped[DROP_STEP] += frame->rows.count - kept.count;
    frame_select(frame, kept.at, kept.count);
    free(kept.at);
}

static void keep_blank_steps(struct frame *frame) {
    for (size_t i = 0; i < frame->columns.count; i++) {
        struct frame_column *column = frame->columns.at[i];
        const struct value_tracker *blank_step = &column->blank_step_tracker;
        if (blank_step->value)
            track_value(&column->tracker, blank_step->value, blank_step->filled);
        column->tracker.varied |= blank_step->varied;
    }
}

bool loader_finish(struct loader *loader, struct error *error) {
    if (loader->saw_last_step && !loader->saw_other_step)
        drop_blank_steps(loader);
    else
        keep_blank_steps(loader->frame);
    return check_filter(loader, error);
}

void loader_free(struct loader *loader) {
    forget_recent(loader);
    free(loader->recent.at);
    free(loader->columns.at);
    free(loader->model_places.at);
    free(loader->filter_places.at);
    free(loader->scratch.data);
}
