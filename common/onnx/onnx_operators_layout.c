/* The rules of operators that move, select or repeat elements. */
#include "common/onnx/onnx_operators.h"

static struct onnx_number product(const struct onnx_tensor *x, int first, int end) {
    struct onnx_number all = {1, 0};
    for (int i = first; i < end; i++)
        all = (struct onnx_number){all.value * x->dims[i].value, all.axes | x->dims[i].axes};
    return all;
}

/* A bit for each axis in the list; -1 if one is unknown. */
static int axis_set(const struct onnx_tensor *list, int rank) {
    int set = list->count ? 0 : -1;
    for (int i = 0; i < list->count; i++) {
        int axis = dry_run_index(list->at[i].value, rank);
        set |= axis < 0 ? -1 : 1 << axis;
    }
    return set;
}

/* Takes the shape from a list's elements, of which perhaps only the number is known. */
static bool take_shape(struct onnx_tensor *y, const struct onnx_tensor *list) {
    if (list->rank != 1 || !(list->dims->value >= 0 && list->dims->value <= ONNX_TENSOR_MAX))
        return false;
    y->ranked = true;
    y->rank = (int)list->dims->value;
    for (int i = 0; i < y->rank; i++)
        y->dims[i] = i < list->count ? list->at[i] : DRY_RUN_UNKNOWN;
    return true;
}

static bool shape(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    double start = dry_run_setting(run, "start", 0, 0),
           end = dry_run_setting(run, "end", 0, x->rank);
    for (int i = 0; i < x->rank; i++)
        if (i >= (start < 0 ? start + x->rank : start) && i < (end < 0 ? end + x->rank : end))
            y->at[y->count++] = x->dims[i];
    y->ranked = true;
    onnx_operators_add_axis(y, (struct onnx_number){y->count, 0});
    return x->ranked;
}

static bool constant_of_shape(struct dry_run *run, const struct onnx_tensor *x,
                              struct onnx_tensor *y) {
    if (!take_shape(y, x))
        return false;
    while (y->rank == 1 && y->dims->value <= ONNX_TENSOR_MAX && y->count < y->dims->value)
        y->at[y->count++].value = dry_run_setting(run, "value", 0, NAN);
    return true;
}

static bool range(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    const struct onnx_tensor *limit = dry_run_input(run, 1), *step = dry_run_input(run, 2);
    struct onnx_number size = DRY_RUN_UNKNOWN;
    if (x->count && limit->count && step->count) {
        size.value = ceil((limit->at->value - x->at->value) / step->at->value);
        size.axes = x->at->axes | limit->at->axes;
        y->last_position = (struct onnx_number){limit->at->value - step->at->value, size.axes};
    }
    y->ranked = true;
    onnx_operators_add_axis(y, size);
    return true;
}

/* Tracing leaves the example's size in a shape, as PyTorch's attention does with its length. The
 * constant then stands for that axis, so that later uses still show what the axis is. */
static void pin_first_axis(struct dry_run *run, const struct onnx_tensor *x,
                           struct onnx_tensor *y) {
    uint64_t axis = x->rank ? dry_run_sole_axis(x->dims[0]) : 0;
    if (y->rank > 1 && y->dims->value > 1 && !y->dims->axes && y->dims->value != x->dims->value &&
        !(product(y, 1, y->rank).axes & axis)) {
        y->dims->axes = axis;
        run->pinned_axes |= axis;
        if (axis && x->rank == 3 && y->rank == 3) /* keys are reshaped by the queries' batch */
            dry_run_equal(run, x->dims[1], (struct onnx_number){x->dims[1].value, y->dims[1].axes});
    }
}

static bool reshape(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    *y = *x;
    if (!take_shape(y, dry_run_input(run, 1)))
        return false;
    int rest = -1;
    for (int i = 0; i < y->rank; i++)
        if (y->dims[i].value == 0 && dry_run_setting(run, "allowzero", 0, 0) == 0)
            y->dims[i] = i < x->rank ? x->dims[i] : DRY_RUN_UNKNOWN;
        else if (y->dims[i].value == -1)
            y->dims[rest = i] = (struct onnx_number){1, 0};
    if (run->to_the_end && rest != 0)
        pin_first_axis(run, x, y);
    struct onnx_number given = x->ranked ? product(x, 0, x->rank) : DRY_RUN_UNKNOWN,
                       wanted = product(y, 0, y->rank);
    /* x.view(-1, N) before a dense layer means that each item has N elements. */
    bool flattens = rest == 0 && y->rank == 2 && !wanted.axes && x->rank > 2 &&
                    x->dims[x->rank - 1].axes && (x->rank > 3 || !x->dims[1].axes);
    if (flattens) {
        y->dims[0] = x->dims[0];
        dry_run_equal(run, product(x, 1, x->rank), wanted);
    } else if (rest >= 0) {
        y->dims[rest] =
            (struct onnx_number){floor(given.value / wanted.value), given.axes & ~wanted.axes};
        dry_run_multiple(run, given, wanted);
    } else {
        dry_run_equal(run, given, wanted);
    }
    return true;
}

static bool flatten(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    int axis = dry_run_index(dry_run_setting(run, "axis", 0, 1), x->rank);
    if (axis < 0)
        return false;
    *y = (struct onnx_tensor){true, .rank = 2,
                              .dims = {product(x, 0, axis), product(x, axis, x->rank)}};
    return true;
}

static bool squeeze(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    const struct onnx_tensor *axes = dry_run_list(run, "axes", 1);
    int set = axes ? axis_set(axes, x->rank) : 0;
    *y = *x;
    y->rank = 0;
    for (int i = 0; set >= 0 && i < x->rank; i++)
        if (set >> i & 1)
            dry_run_equal(run, x->dims[i], (struct onnx_number){1, 0});
        else if (!axes && isnan(x->dims[i].value))
            return false;
        else if (axes || x->dims[i].value != 1)
            onnx_operators_add_axis(y, x->dims[i]);
    return set >= 0;
}

static bool unsqueeze(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    const struct onnx_tensor *axes = dry_run_list(run, "axes", 1);
    int rank = x->rank + (axes ? axes->count : 0), set = axes ? axis_set(axes, rank) : -1;
    if (set < 0 || rank > ONNX_TENSOR_MAX)
        return false;
    *y = *x;
    y->rank = 0;
    for (int i = 0, from = 0; i < rank; i++)
        onnx_operators_add_axis(y, set >> i & 1 ? (struct onnx_number){1, 0} : x->dims[from++]);
    return true;
}

static bool transpose(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    *y = onnx_operators_shape(x);
    y->last_position = x->last_position;
    for (int i = 0; i < x->rank; i++) {
        int from = dry_run_index(dry_run_setting(run, "perm", i, x->rank - 1 - i), x->rank);
        y->dims[i] = from < 0 ? DRY_RUN_UNKNOWN : x->dims[from];
    }
    return true;
}

static bool expand(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    y->last_position = x->last_position;
    return take_shape(y, dry_run_input(run, 1)) && onnx_operators_broadcast(run, y, x);
}

/* Multiplies each size by a list's element, as Tile and Resize do. */
static bool scale_by(const struct onnx_tensor *x, const struct onnx_tensor *factors,
                     struct onnx_tensor *y) {
    *y = onnx_operators_shape(x);
    for (int i = 0; i < x->rank; i++) {
        struct onnx_number factor = factors->count == x->rank ? factors->at[i] : DRY_RUN_UNKNOWN;
        y->dims[i].value = floor(x->dims[i].value * factor.value);
        y->dims[i].axes |= factor.axes;
    }
    return true;
}

static bool tile(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    scale_by(x, dry_run_input(run, 1), y);
    y->last_position = x->last_position;
    return true;
}

static bool resize(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    if (dry_run_attribute(run, "axes"))
        return false;
    if (dry_run_has_input(run, 3))
        return take_shape(y, dry_run_input(run, 3));
    return scale_by(x, dry_run_input(run, run->node->inputs.count == 2 ? 1 : 2), y);
}

static bool pad(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    const struct onnx_tensor *pads = dry_run_list(run, "pads", 1);
    bool known = pads && pads->count == 2 * x->rank && !dry_run_has_input(run, 3);
    *y = onnx_operators_shape(x);
    for (int i = 0; i < x->rank; i++)
        y->dims[i].value += known ? pads->at[i].value + pads->at[x->rank + i].value : NAN;
    return true;
}

static bool concat(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    int axis = dry_run_index(dry_run_setting(run, "axis", 0, 0), x->rank);
    *y = onnx_operators_shape(x);
    for (size_t input = 0; axis >= 0 && input < run->node->inputs.count; input++) {
        const struct onnx_tensor *part = dry_run_input(run, input);
        if (part->rank != x->rank)
            return false;
        for (int i = 0; input && i < x->rank; i++)
            y->dims[i] = i != axis ? dry_run_equal(run, y->dims[i], part->dims[i])
                                   : (struct onnx_number){y->dims[i].value + part->dims[i].value,
                                                          y->dims[i].axes | part->dims[i].axes};
        for (int i = 0; i < part->dims->value && y->count < ONNX_TENSOR_MAX; i++)
            y->at[y->count++] = i < part->count ? part->at[i] : DRY_RUN_UNKNOWN;
    }
    y->count = y->rank == 1 && y->count == y->dims->value ? y->count : 0;
    return axis >= 0;
}

static bool split(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    const struct onnx_tensor *sizes = dry_run_list(run, "split", 1);
    int axis = dry_run_index(dry_run_setting(run, "axis", 0, 0), x->rank);
    size_t parts = run->node->outputs.count;
    *y = onnx_operators_shape(x);
    for (size_t i = 0; axis >= 0 && i < parts; i++) {
        double share = x->dims[axis].value / (double)parts;
        if (sizes)
            y->dims[axis] = i < (size_t)sizes->count ? sizes->at[i] : DRY_RUN_UNKNOWN;
        else
            y->dims[axis].value = share == floor(share) ? share : NAN;
        dry_run_set_output(run, i, y);
    }
    return false;
}

/* Unlike fmin and fmax, it keeps NAN. */
static double slice_bound(double index, double size, double step) {
    double low = step < 0 ? -1 : 0, at = index < 0 ? index + size : index;
    return isnan(size) ? NAN : at < low ? low : at > size + low ? size + low : at;
}

static bool slice(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    const struct onnx_tensor *starts = dry_run_list(run, "starts", 1),
                             *ends = dry_run_list(run, "ends", 2),
                             *axes = dry_run_list(run, "axes", 3),
                             *steps = dry_run_list(run, "steps", 4);
    int count = axes ? axes->count : starts ? starts->count : 0;
    if (!count || !starts || !ends || (steps && steps->count != count))
        return false;
    *y = onnx_operators_shape(x);
    for (int i = 0; i < count; i++) {
        int axis = dry_run_index(axes ? axes->at[i].value : i, x->rank);
        if (axis < 0)
            return false;
        struct onnx_number start = i < starts->count ? starts->at[i] : DRY_RUN_UNKNOWN,
                           end = i < ends->count ? ends->at[i] : DRY_RUN_UNKNOWN;
        double size = x->dims[axis].value, step = steps ? steps->at[i].value : 1,
               first = slice_bound(start.value, size, step),
               length = ceil((slice_bound(end.value, size, step) - first) / step);
        y->dims[axis].value = length < 0 ? 0 : length;
        y->dims[axis].axes |= start.axes | end.axes;
        for (y->count = 0; x->rank == 1 && y->count < length && y->count < x->count; y->count++) {
            int from = dry_run_index(first + y->count * step, x->count);
            y->at[y->count] = from < 0 ? DRY_RUN_UNKNOWN : x->at[from];
        }
    }
    return true;
}

/* Positions that index the table must stay within it. */
static void check_positions(struct dry_run *run, const struct onnx_tensor *table, int axis) {
    struct onnx_number last = dry_run_input(run, 1)->last_position;
    if (axis >= 0 && last.axes)
        dry_run_at_most(run, last,
                        (struct onnx_number){table->dims[axis].value - 1, table->dims[axis].axes});
}

static bool gather(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    const struct onnx_tensor *indices = dry_run_input(run, 1);
    int axis = dry_run_index(dry_run_setting(run, "axis", 0, 0), x->rank);
    if (axis < 0 || !indices->ranked)
        return false;
    check_positions(run, x, axis);
    *y = (struct onnx_tensor){.ranked = true, .real = x->real};
    for (int i = 0; i < x->rank; i++)
        for (int j = 0; j < (i == axis ? indices->rank : 1); j++)
            onnx_operators_add_axis(y, i == axis ? indices->dims[j] : x->dims[i]);
    for (; x->rank == 1 && x->count && y->count < indices->count; y->count++) {
        int from = dry_run_index(indices->at[y->count].value, x->count);
        y->at[y->count] = from < 0 ? DRY_RUN_UNKNOWN : x->at[from];
    }
    return true;
}

static bool gather_elements(struct dry_run *run, const struct onnx_tensor *x,
                            struct onnx_tensor *y) {
    check_positions(run, x, dry_run_index(dry_run_setting(run, "axis", 0, 0), x->rank));
    *y = onnx_operators_shape(dry_run_input(run, 1));
    return true;
}

/* The variant says whether the axis is a single attribute, as for ArgMax. */
static bool reduce(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    const struct onnx_tensor *axes =
        dry_run_list(run, run->node->rule->variant ? "axis" : "axes", 1);
    int set = axes ? axis_set(axes, x->rank) : -1;
    y->ranked = x->ranked;
    for (int i = 0; set >= 0 && i < x->rank; i++)
        if (!(set >> i & 1))
            onnx_operators_add_axis(y, x->dims[i]);
        else if (dry_run_setting(run, "keepdims", 0, 1) != 0)
            onnx_operators_add_axis(y, (struct onnx_number){1, 0});
    return set >= 0;
}

const struct onnx_operator onnx_operators_layout[] = {
    {" Shape ", .infer = shape},
    {" ConstantOfShape ", .infer = constant_of_shape},
    {" Range ", .infer = range},
    {" Reshape ", .infer = reshape},
    {" Flatten ", .infer = flatten},
    {" Squeeze ", .infer = squeeze},
    {" Unsqueeze ", .infer = unsqueeze},
    {" Transpose ", .infer = transpose},
    {" Expand ", .infer = expand},
    {" Tile ", .infer = tile},
    {" Resize Upsample ", .infer = resize},
    {" Pad ", .infer = pad},
    {" Concat ", .infer = concat},
    {" Split ", .infer = split},
    {" Slice ", .infer = slice},
    {" Gather ", .infer = gather},
    {" GatherElements ", .infer = gather_elements},
    {" ReduceL1 ReduceL2 ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
     "ReduceSumSquare ",
     .infer = reduce},
    {" ArgMax ArgMin ", reduce, true},
    {0},
};
