#include "worker/check/layout.h"

static bool follows_batch(struct layout layout, size_t axis) {
    return layout.axes >> axis & 1U;
}

bool layout_next(struct layout *layout, const struct output_shape *found) {
    if (__builtin_popcount(layout->axes) == 1 && !layout->interleaved &&
        found->dims[__builtin_ctz(layout->axes)] > found->batch)
        return layout->interleaved = true;
    layout->interleaved = false;
    while (++layout->axes < 1U << found->rank)
        if (__builtin_popcount(layout->axes) <= 2)
            return true;
    return false;
}

/* `alone` with the rank of `found`: squeeze() drops the batch axis from a batch of one. */
static bool unsqueeze(struct layout layout, const struct output_shape *alone,
                      const struct output_shape *found, struct output_shape *shape) {
    *shape = *alone;
    if (alone->rank == found->rank)
        return true;
    if (alone->rank + (size_t)__builtin_popcount(layout.axes) != found->rank)
        return false;
    shape->rank = found->rank;
    for (size_t axis = 0, kept = 0; axis < found->rank; axis++)
        shape->dims[axis] = follows_batch(layout, axis) ? alone->batch : alone->dims[kept++];
    return true;
}

/* In a batch of copies any axis of the batch's size may be the batch, so only its index 0 counts.
 */
static int64_t item_extent(const struct output_shape *alone, size_t axis) {
    return alone->dims[axis] == alone->batch ? 1 : alone->dims[axis];
}

enum row_fit layout_fit(struct layout layout, const struct output_shape *alone,
                        const struct output_shape *found, int64_t *rows) {
    struct output_shape item;
    if (!alone->batch || !found->batch || !unsqueeze(layout, alone, found, &item))
        return FIT_NONE;
    bool padded = false, missing = false;
    for (size_t axis = 0; axis < found->rank; axis++) {
        int64_t size = found->dims[axis], extent = item_extent(&item, axis);
        if (!follows_batch(layout, axis)) {
            if (size < item.dims[axis])
                return FIT_NONE;
            padded |= size > item.dims[axis];
            continue;
        }
        bool one_each = item.dims[axis] == item.batch;
        if (!extent || size % extent || size / extent > found->batch ||
            (item.batch > 1 && !one_each))
            return FIT_NONE;
        if (size / extent < found->batch) {
            missing = true;
            *rows = size / extent;
        }
    }
    if (missing || !layout.axes)
        return padded ? FIT_NONE : missing ? FIT_MISSING : FIT_WHOLE;
    return padded ? FIT_PADDED : FIT_EXACT;
}

int64_t layout_item_size(const struct output_shape *alone) {
    int64_t size = alone->batch > 0;
    for (size_t axis = 0; axis < alone->rank; axis++)
        size *= item_extent(alone, axis);
    return size;
}

int64_t layout_index(struct layout layout, const struct output_shape *alone,
                     const struct output_shape *found, int64_t position, int64_t value) {
    struct output_shape item;
    unsqueeze(layout, alone, found, &item);
    int64_t index = 0, stride = 1;
    for (size_t axis = found->rank; axis-- > 0; stride *= found->dims[axis]) {
        int64_t extent = item_extent(&item, axis), at = value % extent;
        value /= extent;
        if (follows_batch(layout, axis))
            at = layout.interleaved ? at * found->batch + position : position * extent + at;
        index += at * stride;
    }
    return index;
}
