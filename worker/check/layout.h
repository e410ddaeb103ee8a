/* Where an item's values are in an output of a whole batch. The output's shape in the batch is
 * compared with its shape when the item ran alone, so no axis needs a name. */
#ifndef BATCHSWEEP_CHECK_LAYOUT_H
#define BATCHSWEEP_CHECK_LAYOUT_H

#include "common/outputs/rows.h"

enum {
    SHAPE_MAX_RANK = 8
};

/* An output's shape in a call with `batch` items. {0} stands for an output that cannot be read. */
struct output_shape {
    int64_t batch;
    size_t rank;
    int64_t dims[SHAPE_MAX_RANK];
};

/* {0} reads the output as a whole. */
struct layout {
    unsigned axes; /* a bit for each that follows the batch; with two, an item is on the diagonal */
    bool interleaved; /* an axis that merges the batch with another is [other, batch] */
};

/* Steps through the layouts that an output of this shape could have, from {0} on. */
bool layout_next(struct layout *layout, const struct output_shape *found);

/* For FIT_MISSING, sets *rows to how many there are. */
enum row_fit layout_fit(struct layout layout, const struct output_shape *alone,
                        const struct output_shape *found, int64_t *rows);

/* How many values an item's output has. */
int64_t layout_item_size(const struct output_shape *alone);

/* The flat index in `found` of an item's value, where the item is at `position` in the batch. The
 * layout must fit. */
int64_t layout_index(struct layout layout, const struct output_shape *alone,
                     const struct output_shape *found, int64_t position, int64_t value);

#endif
