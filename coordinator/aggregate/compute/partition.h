/* A group-by: a frame's rows, split into parts that agree on some columns. Parts are sorted by
 * their values, and each part's rows keep the frame's order. */
#ifndef BATCHSWEEP_AGGREGATE_COMPUTE_PARTITION_H
#define BATCHSWEEP_AGGREGATE_COMPUTE_PARTITION_H

#include "coordinator/aggregate/read/frame.h"

struct partition {
    struct frame_columns columns; /* borrowed from the frame; a NULL one is blank */
    size_t count;
    size_t *part_of; /* by row */
    size_t *rows, *starts;
};

struct part {
    const size_t *rows;
    size_t count;
};

/* Splits by the columns of each list in turn. The lists end in NULL. */
struct partition partition_make(const struct frame *frame,
                                const struct frame_columns *const *lists);
#define PARTITION_BY(frame, ...)                                                                   \
    partition_make(frame, (const struct frame_columns *const[]){__VA_ARGS__, NULL})

void partition_free(struct partition *partition);

static inline struct part partition_part(const struct partition *partition, size_t index) {
    size_t start = partition->starts[index];
    return (struct part){partition->rows + start, partition->starts[index + 1] - start};
}

/* Makes `key` a text that is equal for rows that agree on the columns, in any frame. */
const char *partition_key(const struct frame_columns *columns, size_t row, struct text *key);

#endif
