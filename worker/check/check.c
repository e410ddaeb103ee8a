#include "worker/check/check.h"

#include <math.h>

#include "common/outputs/difference.h"
#include "worker/check/reader.h"

struct checked_size {
    int64_t batch;
    bool differs;
    struct series rows; /* without those alone */
};

struct check {
    struct reader reader;
    const struct dtype *precision;
    int64_t items, given_items;
    int64_t alone_batch; /* 1, unless the model takes no batch of one */
    int64_t repeated;    /* how many items have run alone twice */
    struct series alone; /* the rows of CHECK_ALONE and CHECK_AGAIN */
    struct output_shape shapes[CHECK_OUTPUTS][CHECK_ITEMS]; /* alone */
    struct layout layouts[CHECK_OUTPUTS];                   /* at the current size */
    struct rows alone_rows; /* `alone`, read once while a size is checked */
    struct reading reading;
    VEC(struct checked_size) sizes;
};

struct check *check_new(check_ask *ask, void *probe, const struct reply *load) {
    if (load->check_items < 1)
        return NULL;
    struct check *check = memory_new(1, sizeof *check);
    check->reader = (struct reader){.ask = ask, .probe = probe};
    check->precision = dtype_of_curve(load->dtype, "");
    check->items = load->check_items < CHECK_ITEMS ? load->check_items : CHECK_ITEMS;
    check->given_items = load->given_items;
    check->alone_batch = load->fixed_batch ? load->fixed_batch : 1;
    return check;
}

static void store(const struct check *check, struct row row, enum check_call call,
                  struct series *rows) {
    row.call = call;
    row.given = row.item < check->given_items;
    rows_append(rows, &row);
}

/* Appends the item's rows to `rows`, and says whether one holds NaN. */
static bool run_alone(struct check *check, int64_t item, enum check_call call, struct series *rows,
                      bool *has_nan) {
    struct reader *reader = &check->reader;
    struct arrangement copies = {check->alone_batch, .rest = item, .count = 1, .items = {item}};
    if (!reader_infer(reader, &copies))
        return false;
    for (size_t output = 0; output < reader->outputs; output++) {
        struct output_shape again[CHECK_ITEMS] = {0};
        struct output_shape *shapes = call == CHECK_ALONE ? check->shapes[output] : again;
        shapes[item] = reader->shapes[output];
        if (!reader_read(reader, output, (struct layout){0}, shapes, &copies, &check->reading))
            return false;
        store(check, check->reading.rows[0], call, rows);
        *has_nan |= row_has_nan(&check->reading.rows[0]);
    }
    return true;
}

static bool was_refused(const struct check *check) {
    return check->reader.failure->error == REPLY_FAILED;
}

static bool run_all_alone(struct check *check, int64_t batch) {
    check->alone.count = 0;
    for (int64_t item = 0; item < check->items; item++) {
        size_t kept = check->alone.count;
        bool has_nan = false, ok = run_alone(check, item, CHECK_ALONE, &check->alone, &has_nan);
        if (!ok && item == 0 && check->alone_batch != batch && was_refused(check)) {
            check->alone_batch = batch;
            check->alone.count = 0;
            ok = run_alone(check, item, CHECK_ALONE, &check->alone, &has_nan);
        }
        /* An item that the probe made up beside the user's need not suit the model. */
        bool made_up = check->given_items > 0 && item >= check->given_items;
        if (made_up && (ok ? has_nan : was_refused(check))) {
            check->items = item;
            check->alone.count = kept;
        } else if (!ok) {
            return false;
        }
    }
    return true;
}

static bool repeat_alone(struct check *check, int64_t items) {
    for (bool has_nan = false; check->repeated < items; check->repeated++)
        if (!run_alone(check, check->repeated, CHECK_AGAIN, &check->alone, &has_nan))
            return false;
    return true;
}

/* The positions are spread evenly from the first to the last, with one in the very middle. Only the
 * first has item 0, so rows that repeat or move show whatever their period. The other items take
 * turns, each round starting one later. */
static struct arrangement distinct_items(const struct check *check, int64_t batch) {
    int64_t count = batch < READER_POSITIONS ? batch : READER_POSITIONS;
    struct arrangement arrangement = {batch, .count = (size_t)count};
    for (int64_t i = 1; i < count; i++) {
        arrangement.positions[i] = i * (batch - 1) / (count - 1);
        int64_t others = check->items - 1;
        arrangement.items[i] = others ? 1 + (i - 1 + (i - 1) / others) % others : 0;
    }
    arrangement.positions[count / 2] = batch / 2;
    return arrangement;
}

/* The last item stays, so that the change commutes neither with reversing nor with rotating. */
static struct arrangement moved_items(struct arrangement arrangement) {
    size_t moving = arrangement.count > 2 ? arrangement.count - 1 : arrangement.count;
    int64_t first = arrangement.items[0];
    memmove(arrangement.items, arrangement.items + 1, (moving - 1) * sizeof first);
    arrangement.items[moving - 1] = first;
    return arrangement;
}

/* Of the item's rows in the last reading, the least like `expected`; NULL if it has none. */
static const struct row *least_like(const struct check *check, size_t count, int64_t item,
                                    const struct row *expected) {
    const struct row *worst = NULL;
    for (const struct row *row = check->reading.rows; row < check->reading.rows + count; row++)
        if (row->item == item &&
            (!worst || difference_of_row(row, expected) > difference_of_row(worst, expected)))
            worst = row;
    return worst;
}

/* Detectors give each box the position of its image in the batch, which is 0 for an item alone. */
static void drop_positions(struct reading *reading, size_t count, const struct row *alone) {
    for (size_t i = 0; i < count; i++) {
        const struct row *row = &reading->rows[i], *expected = &alone[row->item];
        for (int64_t j = 0; j < row->count && j < expected->count; j++)
            if (expected->values[j] == 0 && row->values[j] == (double)row->position)
                reading->values[i][j] = 0;
    }
}

static bool read_output(struct check *check, size_t output, struct layout layout,
                        const struct arrangement *arrangement) {
    if (!reader_read(&check->reader, output, layout, check->shapes[output], arrangement,
                     &check->reading))
        return false;
    drop_positions(&check->reading, arrangement->count,
                   check->alone_rows.outputs.at[output].of[CHECK_ALONE]);
    return true;
}

/* Takes the layout that fits best. If several fit alike, the values decide. */
static bool choose_layout(struct check *check, size_t output, const struct row *alone,
                          const struct arrangement *arrangement) {
    const struct output_shape *shapes = check->shapes[output];
    struct layout layout = {0};
    enum row_fit best_fit = reader_fit(&check->reader, output, layout, shapes, arrangement);
    VEC(struct layout) best = {0};
    vec_push(&best, layout);
    while (layout_next(&layout, &check->reader.shapes[output])) {
        enum row_fit fit = reader_fit(&check->reader, output, layout, shapes, arrangement);
        if (fit < best_fit)
            best.count = 0;
        if (fit < best_fit || (fit == best_fit && fit <= FIT_PADDED)) {
            vec_push(&best, layout);
            best_fit = fit;
        }
    }

    bool ok = true;
    double least = INFINITY;
    check->layouts[output] = best.at[0];
    for (size_t i = 0; ok && best.count > 1 && i < best.count; i++) {
        ok = read_output(check, output, best.at[i], arrangement);
        double sum = 0;
        for (size_t j = 0; ok && j < arrangement->count; j++)
            sum += difference_of_row(&check->reading.rows[j], &alone[arrangement->items[j]]);
        if (sum < least) {
            least = sum;
            check->layouts[output] = best.at[i];
        }
    }
    free(best.at);
    return ok;
}

/* Runs the batch, and stores for each output and item the row least like that of `compared`. */
static bool run_batch(struct check *check, const struct arrangement *arrangement,
                      enum check_call call, const struct rows *known, enum check_call compared,
                      struct series *rows) {
    if (!reader_infer(&check->reader, arrangement))
        return false;
    for (size_t output = 0; output < known->outputs.count; output++) {
        const struct row *expected = known->outputs.at[output].of[compared];
        if ((call == CHECK_BATCH && !choose_layout(check, output, expected, arrangement)) ||
            !read_output(check, output, check->layouts[output], arrangement))
            return false;
        for (int64_t item = 0; item < check->items; item++) {
            const struct row *row = least_like(check, arrangement->count, item, &expected[item]);
            if (row)
                store(check, *row, call, rows);
        }
    }
    return true;
}

static bool run_copies(struct check *check, struct arrangement arrangement, int64_t item,
                       const struct rows *batch, struct series *rows) {
    arrangement.rest = item;
    for (size_t i = 0; i < arrangement.count; i++)
        arrangement.items[i] = item;
    if (!reader_infer(&check->reader, &arrangement))
        return false;
    for (size_t output = 0; output < batch->outputs.count; output++) {
        if (!read_output(check, output, check->layouts[output], &arrangement))
            return false;
        const struct row *row = check->reading.rows;
        while (row->position != batch->outputs.at[output].of[CHECK_BATCH][item].position)
            row++;
        store(check, *row, CHECK_COPIES, rows);
        store(check, *least_like(check, arrangement.count, item, row), CHECK_ODD_COPY, rows);
    }
    return true;
}

/* A bit for each item whose copies should run: for each output that differs from the items alone by
 * more than rounding, one of the items that differ most. The limit is far below an integer
 * precision's tolerance, so that a stricter one can later be applied to dynamic quantisation. */
static unsigned differing_items(const struct check *check, const struct rows *alone,
                                const struct rows *batch) {
    double limit = fmin(check->precision->tolerance, 100 * check->precision->resolution);
    unsigned items = 0;
    for (size_t output = 0; output < batch->outputs.count; output++) {
        const struct row *found = batch->outputs.at[output].of[CHECK_BATCH],
                         *expected = alone->outputs.at[output].of[CHECK_ALONE];
        struct difference worst =
            difference_of(found, expected, spread_scale(spread_of(expected), check->precision));
        if (worst.error > limit && difference_find_large(found, expected, items) == CHECK_ITEMS)
            items |= 1U << difference_find_large(found, expected, ~0U);
    }
    return items;
}

static bool check_size(struct check *check, struct checked_size *size) {
    struct arrangement distinct = distinct_items(check, size->batch), moved = moved_items(distinct);
    check->alone_rows = rows_read(&check->alone);
    struct series further = {0};
    bool ok =
        run_batch(check, &distinct, CHECK_BATCH, &check->alone_rows, CHECK_ALONE, &size->rows);
    struct rows batch = rows_read(&size->rows);
    unsigned items = ok ? differing_items(check, &check->alone_rows, &batch) : 0;
    size->differs = items != 0;
    if (items)
        ok = run_batch(check, &moved, CHECK_MOVED, &batch, CHECK_BATCH, &further);
    for (int64_t item = 0; ok && item < check->items; item++)
        ok = !(items >> item & 1U) || run_copies(check, distinct, item, &batch, &further);
    series_append(&size->rows, &further);
    free(further.at);
    free(batch.outputs.at);
    free(check->alone_rows.outputs.at);
    check->alone_rows = (struct rows){0};
    return ok && (!items || repeat_alone(check, check->items));
}

struct reply *check_batch(struct check *check, int64_t batch) {
    check->reader.prepared = batch;
    size_t index = 0;
    while (index < check->sizes.count && check->sizes.at[index].batch != batch)
        index++;
    if (index == check->sizes.count) {
        struct checked_size size = {.batch = batch};
        bool ok = (check->repeated || (run_all_alone(check, batch) && repeat_alone(check, 1))) &&
                  (batch == 1 || check_size(check, &size));
        if (!ok) {
            struct reply *failure = check->reader.failure;
            check->reader.failure = NULL;
            free(size.rows.at);
            return failure;
        }
        vec_push(&check->sizes, size);
    }
    struct reply *reply = record_new(&reply_type);
    reply->differs = check->sizes.at[index].differs;
    series_append(&reply->rows, &check->alone);
    series_append(&reply->rows, &check->sizes.at[index].rows);
    return reply;
}

void check_free(struct check *check) {
    if (!check)
        return;
    for (size_t i = 0; i < check->sizes.count; i++)
        free(check->sizes.at[i].rows.at);
    free(check->sizes.at);
    free(check->alone.at);
    record_free(&reply_type, check->reader.failure);
    free(check);
}
