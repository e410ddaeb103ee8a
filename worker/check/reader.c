#include "worker/check/reader.h"

#include <math.h>

enum {
    MIN_VALUES = 16 /* of each output */
};

/* NULL after a failure. */
static struct reply *ask(struct reader *reader, const struct call *call) {
    struct reply *reply = reader->ask(reader->probe, call);
    if (!reply->error)
        return reply;
    record_free(&reply_type, reader->failure);
    reader->failure = reply;
    return NULL;
}

/* Of too many outputs, such as a decoder's caches, the first and the last ones are read. */
static size_t model_output(const struct reader *reader, size_t output) {
    return output < CHECK_OUTPUTS / 2 ? output : output + reader->model_outputs - reader->outputs;
}

static void take_shapes(struct reader *reader, const struct reply *reply) {
    if (!reader->model_outputs) {
        reader->model_outputs = reply->ranks.count;
        reader->outputs = (size_t)fmin((double)reply->ranks.count, CHECK_OUTPUTS);
    }
    memset(reader->shapes, 0, sizeof reader->shapes);
    if (reply->ranks.count != reader->model_outputs)
        return;
    for (size_t i = 0, output = 0, first = 0; i < reply->ranks.count; i++) {
        size_t rank = (size_t)reply->ranks.at[i];
        bool is_read = i == model_output(reader, output);
        if (is_read && rank <= SHAPE_MAX_RANK) {
            reader->shapes[output] = (struct output_shape){.batch = reader->prepared, .rank = rank};
            for (size_t axis = 0; axis < rank; axis++)
                reader->shapes[output].dims[axis] = (int64_t)reply->dims.at[first + axis];
        }
        output += is_read;
        first += rank;
    }
}

bool reader_infer(struct reader *reader, const struct arrangement *arrangement) {
    if (reader->prepared != arrangement->batch) {
        struct reply *reply =
            ask(reader, &(struct call){.op = CALL_PREPARE, .batch = arrangement->batch});
        reader->prepared = reply ? arrangement->batch : 0;
        record_free(&reply_type, reply);
        if (!reader->prepared)
            return false;
    }
    struct call call = {.op = CALL_INFER, .rest = arrangement->rest};
    for (size_t i = 0; i < arrangement->count; i++) {
        vec_push(&call.positions, (double)arrangement->positions[i]);
        vec_push(&call.items, (double)arrangement->items[i]);
    }
    struct reply *reply = ask(reader, &call);
    bool ok = reply != NULL;
    if (ok)
        take_shapes(reader, reply);
    record_free(&reply_type, reply);
    free(call.positions.at);
    free(call.items.at);
    return ok;
}

enum row_fit reader_fit(const struct reader *reader, size_t output, struct layout layout,
                        const struct output_shape *alone, const struct arrangement *arrangement) {
    enum row_fit worst = FIT_EXACT;
    for (size_t i = 0; i < arrangement->count; i++) {
        int64_t rows;
        const struct output_shape *item = &alone[arrangement->items[i]], *first = alone;
        enum row_fit fit = layout_fit(layout, item, &reader->shapes[output], &rows);
        /* Where the data decides the shape, as for detections, no number of rows is too few. */
        if (fit == FIT_MISSING && memcmp(item->dims, first->dims, sizeof item->dims) != 0)
            return FIT_NONE;
        worst = fit > worst ? fit : worst;
    }
    return worst;
}

bool reader_read(struct reader *reader, size_t output, struct layout layout,
                 const struct output_shape *alone, const struct arrangement *arrangement,
                 struct reading *reading) {
    const struct output_shape *found = &reader->shapes[output];
    int64_t wanted = (int64_t)fmax(READER_VALUES / (double)reader->outputs, MIN_VALUES);
    struct call call = {.op = CALL_VALUES, .output = (int64_t)model_output(reader, output)};
    reading->fit = reader_fit(reader, output, layout, alone, arrangement);
    for (size_t i = 0; i < arrangement->count; i++) {
        const struct output_shape *item = &alone[arrangement->items[i]];
        struct row *row = &reading->rows[i];
        *row = (struct row){.output = call.output,
                            .item = arrangement->items[i],
                            .batch = arrangement->batch,
                            .position = arrangement->positions[i],
                            .fit = reading->fit,
                            .size = layout_item_size(item),
                            .values = reading->values[i]};
        if (reading->fit == FIT_MISSING)
            layout_fit(layout, item, found, &row->size);
        if (reading->fit < FIT_MISSING)
            row->count = row->size < wanted ? row->size : wanted;
        /* From the first value to the last, so the step is no divisor of a row's length. */
        for (int64_t j = 0; j < row->count; j++) {
            int64_t value = j ? j * (row->size - 1) / (row->count - 1) : 0;
            vec_push(&call.indices,
                     (double)layout_index(layout, item, found, row->position, value));
        }
    }
    struct reply *reply = call.indices.count ? ask(reader, &call) : NULL;
    bool ok = reply || !call.indices.count;
    for (size_t i = 0, done = 0; reply && i < arrangement->count; i++) {
        size_t count = (size_t)reading->rows[i].count;
        memcpy(reading->values[i], reply->values.at + done, count * sizeof(double));
        done += count;
    }
    record_free(&reply_type, reply);
    free(call.indices.at);
    return ok;
}
