#include "coordinator/aggregate/compute/partition.h"

const char *partition_key(const struct frame_columns *columns, size_t row, struct text *key) {
    key->length = 0;
    text_add(key, "");
    for (size_t i = 0; i < columns->count; i++) {
        text_add(key, frame_text(columns->at[i], row));
        text_add(key, "\xFF"); /* a byte that UTF-8 never contains */
    }
    return key->data;
}

static int by_values(const void *left, const void *right, void *context) {
    const struct frame_columns *columns = context;
    int order = 0;
    for (size_t i = 0; !order && i < columns->count; i++)
        order = strverscmp(frame_text(columns->at[i], *(const size_t *)left),
                           frame_text(columns->at[i], *(const size_t *)right));
    return order;
}

/* Sets part_of, by finding and sorting the first row of each part. */
static void number_parts(struct partition *partition, size_t rows) {
    size_t *first_row_of = memory_new(rows, sizeof *first_row_of);
    size_t *first_rows = memory_new(rows, sizeof *first_rows);
    struct map seen = {0};
    struct text key = {0};
    for (size_t row = 0; row < rows; row++) {
        const size_t *first_row = map_get(&seen, partition_key(&partition->columns, row, &key));
        first_row_of[row] = first_row ? *first_row : row;
        if (!first_row) {
            map_put(&seen, key.data, &first_row_of[row]);
            first_rows[partition->count++] = row;
        }
    }
    qsort_r(first_rows, partition->count, sizeof *first_rows, by_values, &partition->columns);
    for (size_t part = 0; part < partition->count; part++)
        partition->part_of[first_rows[part]] = part;
    for (size_t row = 0; row < rows; row++)
        partition->part_of[row] = partition->part_of[first_row_of[row]];
    free(key.data);
    map_free(&seen);
    free(first_rows);
    free(first_row_of);
}

struct partition partition_make(const struct frame *frame,
                                const struct frame_columns *const *lists) {
    size_t rows = frame->rows.count;
    struct partition partition = {.part_of = memory_new(rows, sizeof(size_t)),
                                  .rows = memory_new(rows, sizeof(size_t))};
    for (; *lists; lists++)
        for (size_t i = 0; i < (*lists)->count; i++)
            vec_push(&partition.columns, (*lists)->at[i]);
    number_parts(&partition, rows);

    /* A counting sort: starts[] begins at each part's end, and moves down as the part fills. */
    partition.starts = memory_new(partition.count + 1, sizeof(size_t));
    for (size_t row = 0; row < rows; row++)
        partition.starts[partition.part_of[row]]++;
    for (size_t part = 0; part < partition.count; part++)
        partition.starts[part + 1] += partition.starts[part];
    for (size_t row = rows; row-- > 0;)
        partition.rows[--partition.starts[partition.part_of[row]]] = row;
    return partition;
}

void partition_free(struct partition *partition) {
    free(partition->columns.at);
    free(partition->part_of);
    free(partition->rows);
    free(partition->starts);
}
