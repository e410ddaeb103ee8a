#include "common/outputs/rows.h"

/* A row is stored as its integers, in the order of the struct, and then its values. */
enum {
    HEADER_LENGTH = offsetof(struct row, values) / sizeof(int64_t)
};

void rows_append(struct series *stored, const struct row *row) {
    int64_t header[HEADER_LENGTH];
    memcpy(header, row, sizeof header);
    for (size_t i = 0; i < HEADER_LENGTH; i++)
        vec_push(stored, (double)header[i]);
    for (int64_t i = 0; i < row->count; i++)
        vec_push(stored, row->values[i]);
}

static bool read_row(const double *at, size_t left, struct row *row) {
    int64_t header[HEADER_LENGTH];
    for (size_t i = 0; i < HEADER_LENGTH; i++) {
        if (i == left || !(at[i] >= 0 && at[i] <= 0x1p53))
            return false;
        header[i] = (int64_t)at[i];
    }
    memcpy(row, header, sizeof header);
    row->values = at + HEADER_LENGTH;
    return row->call < CHECK_CALL_COUNT && row->item < CHECK_ITEMS && row->fit <= FIT_NONE &&
           (size_t)row->count <= left - HEADER_LENGTH;
}

static size_t index_of(const struct rows *rows, int64_t output) {
    size_t index = 0;
    while (index < rows->outputs.count && rows->outputs.at[index].output != output)
        index++;
    return index;
}

struct rows rows_read(const struct series *stored) {
    struct rows rows = {0};
    struct row row;
    for (size_t at = 0; at < stored->count && read_row(stored->at + at, stored->count - at, &row);
         at += HEADER_LENGTH + (size_t)row.count) {
        size_t index = index_of(&rows, row.output);
        if (index == CHECK_OUTPUTS)
            break;
        if (index == rows.outputs.count)
            vec_push(&rows.outputs, (struct output_rows){.output = row.output});
        struct output_rows *output = &rows.outputs.at[index];
        output->of[row.call][row.item] = row;
        if (row.call == CHECK_BATCH && row.fit > output->fit)
            output->fit = row.fit;
    }
    return rows;
}

const struct output_rows *rows_find(const struct rows *rows, int64_t output) {
    size_t index = index_of(rows, output);
    return index < rows->outputs.count ? &rows->outputs.at[index] : NULL;
}
