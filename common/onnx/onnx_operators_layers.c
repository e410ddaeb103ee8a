/* The rules of operators whose weights fix sizes, and which show what an axis is for. Where it
 * varies, a row's variant is the input that holds the weights. */
#include "common/onnx/onnx_operators.h"

#include "common/util/text.h"

static const struct onnx_tensor *weights_of(const struct dry_run *run) {
    return dry_run_input(run, (size_t)run->node->rule->variant);
}

static void match_inner(struct dry_run *run, struct onnx_number a, struct onnx_number b) {
    run->inner_axes |= dry_run_sole_axis(a) | dry_run_sole_axis(b);
    dry_run_equal(run, a, b);
}

/* A FusedMatMul may swap the last two axes of either operand. */
static struct onnx_tensor operand(const struct dry_run *run, const struct onnx_tensor *given,
                                  const char *flag) {
    struct onnx_tensor tensor = *given;
    if (given->rank > 1 && dry_run_setting(run, flag, 0, 0) != 0) {
        tensor.dims[given->rank - 1] = given->dims[given->rank - 2];
        tensor.dims[given->rank - 2] = given->dims[given->rank - 1];
    }
    return tensor;
}

static bool matmul(struct dry_run *run, const struct onnx_tensor *given, struct onnx_tensor *y) {
    const struct onnx_tensor left = operand(run, given, "transA"),
                             right = operand(run, weights_of(run), "transB");
    const struct onnx_tensor *x = &left, *w = &right;
    if (!x->rank || !w->rank || dry_run_setting(run, "transBatchA", 0, 0) != 0 ||
        dry_run_setting(run, "transBatchB", 0, 0) != 0)
        return false;
    struct onnx_tensor stack = *w;
    *y = onnx_operators_shape(x);
    y->rank = x->rank > 2 ? x->rank - 2 : 0;
    stack.rank = w->rank > 2 ? w->rank - 2 : 0;
    match_inner(run, x->dims[x->rank - 1], w->dims[stack.rank]);
    onnx_operators_broadcast(run, y, &stack);
    if (x->rank > 1)
        onnx_operators_add_axis(y, x->dims[x->rank - 2]);
    if (w->rank > 1)
        onnx_operators_add_axis(y, w->dims[w->rank - 1]);
    return true;
}

static bool packed_matmul(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    if (!x->rank)
        return false;
    *y = onnx_operators_shape(x);
    match_inner(run, x->dims[x->rank - 1],
                (struct onnx_number){dry_run_setting(run, "K", 0, NAN), 0});
    y->dims[x->rank - 1] = (struct onnx_number){dry_run_setting(run, "N", 0, NAN), 0};
    return true;
}

static bool gemm(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    const struct onnx_tensor *w = weights_of(run);
    bool flip_x = dry_run_setting(run, "transA", 0, 0) != 0,
         flip_w = dry_run_setting(run, "transB", 0, 0) != 0;
    if (x->rank != 2 || w->rank != 2)
        return false;
    match_inner(run, x->dims[!flip_x], w->dims[flip_w]);
    *y = (struct onnx_tensor){true, .rank = 2, .dims = {x->dims[flip_x], w->dims[!flip_w]}};
    return true;
}

/* Notes the uses of [batch, channels, space...], and starts the output from it. */
static bool start_image(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    *y = onnx_operators_shape(x);
    for (int i = 0; x->rank > 2 && i < x->rank; i++)
        *(i ? &run->inner_axes : &run->batch_axes) |= dry_run_sole_axis(x->dims[i]);
    return x->rank > 2;
}

/* Only ONNX Runtime's optimiser makes such nodes, as in an .ort file. */
static bool has_channels_last(const struct dry_run *run) {
    return dry_run_setting(run, "channels_last", 0, 0) != 0;
}

/* That optimiser pads the channels to whole blocks before a convolution, and cuts them after it.
 * It folds a Transpose into either step. The variant is true for the second. */
static bool reorder(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    if (x->rank != 4)
        return false;
    bool is_output = run->node->rule->variant, transposes = has_channels_last(run);
    const struct onnx_number *space = x->dims + (transposes && !is_output ? 1 : 2),
                             channels = {dry_run_setting(run, "channels", 0, NAN), 0};
    *y = onnx_operators_shape(x);
    y->dims[transposes && is_output ? 3 : 1] = channels;
    memcpy(y->dims + (transposes && is_output ? 1 : 2), space, 2 * sizeof *space);
    return true;
}

/* Slides a window over the spatial axes. `w` is unknown for a pooling. */
static void slide(struct dry_run *run, const struct onnx_tensor *w, bool transposed,
                  struct onnx_tensor *y) {
    const struct onnx_attribute *mode = dry_run_attribute(run, "auto_pad");
    bool same = mode && text_starts_with(mode->text, "SAME"),
         rounds_up = dry_run_setting(run, "ceil_mode", 0, 0) != 0;
    for (int i = 0, axes = y->rank - 2; i < axes; i++) {
        double kernel =
                   dry_run_setting(run, "kernel_shape", i, w->rank ? w->dims[2 + i].value : NAN),
               span = (kernel - 1) * dry_run_setting(run, "dilations", i, 1) + 1,
               pads =
                   dry_run_setting(run, "pads", i, 0) + dry_run_setting(run, "pads", axes + i, 0),
               stride = dry_run_setting(run, "strides", i, 1), *size = &y->dims[2 + i].value,
               moves = (*size + pads - span) / stride;
        if (same)
            *size = transposed ? *size * stride : ceil(*size / stride);
        else if (transposed)
            *size =
                (*size - 1) * stride + span - pads + dry_run_setting(run, "output_padding", i, 0);
        else
            *size = (rounds_up ? ceil(moves) : floor(moves)) + 1;
        dry_run_at_most(run, (struct onnx_number){1, 0}, y->dims[2 + i]);
    }
}

static bool convolve(struct dry_run *run, const struct onnx_tensor *x, bool transposed,
                     struct onnx_tensor *y) {
    const struct onnx_tensor *w = weights_of(run);
    if (has_channels_last(run) || !start_image(run, x, y) || w->rank != x->rank ||
        dry_run_attribute(run, "output_shape"))
        return false;
    struct onnx_number channels[] = {w->dims[0], w->dims[1]};
    channels[1].value *= dry_run_setting(run, "group", 0, 1);
    dry_run_equal(run, x->dims[1], channels[!transposed]);
    y->dims[1] = channels[transposed];
    slide(run, w, transposed, y);
    return true;
}

static bool conv(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    return convolve(run, x, false, y);
}

static bool conv_transpose(struct dry_run *run, const struct onnx_tensor *x,
                           struct onnx_tensor *y) {
    return convolve(run, x, true, y);
}

static bool pool(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    if (!start_image(run, x, y))
        return false;
    slide(run, &(struct onnx_tensor){0}, false, y);
    return true;
}

static bool global_pool(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    bool known = start_image(run, x, y);
    for (int i = 2; i < y->rank; i++)
        y->dims[i] = (struct onnx_number){1, 0};
    return known;
}

/* The variant is the axis that has a weight for each element. */
static bool normalize(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    const struct onnx_tensor *w = dry_run_input(run, 1);
    int axis = dry_run_index(run->node->rule->variant, x->rank);
    if (axis >= 0 && w->rank == 1 && w->dims->value != 1)
        match_inner(run, x->dims[axis], w->dims[0]);
    *y = onnx_operators_shape(x);
    return true;
}

static bool recurrent(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    enum {
        LENGTHS = 4,
        HIDDEN_STATE,
        CELL_STATE
    };
    const struct onnx_tensor *w = dry_run_input(run, 1), *lengths = dry_run_input(run, LENGTHS);
    bool batch_first = dry_run_setting(run, "layout", 0, 0) != 0;
    struct onnx_number time = x->rank == 3 ? x->dims[batch_first] : DRY_RUN_UNKNOWN,
                       batch = x->rank == 3 ? x->dims[!batch_first] : DRY_RUN_UNKNOWN,
                       directions = w->rank == 3 ? w->dims[0] : DRY_RUN_UNKNOWN,
                       hidden = {dry_run_setting(run, "hidden_size", 0, NAN), 0};
    run->inner_axes |= dry_run_sole_axis(time);
    run->batch_axes |= dry_run_sole_axis(batch);
    if (x->rank == 3 && w->rank == 3 && run->node->rule->variant)
        match_inner(run, x->dims[2], w->dims[2]);
    if (lengths->rank == 1)
        dry_run_equal(run, lengths->dims[0], batch);
    struct onnx_tensor state = {true, .rank = 3, .dims[2] = hidden};
    state.dims[batch_first] = directions;
    state.dims[!batch_first] = batch;
    for (size_t i = HIDDEN_STATE; i <= CELL_STATE; i++) {
        const struct onnx_tensor *initial = dry_run_input(run, i);
        if (initial->rank == 3) {
            run->batch_axes |= dry_run_sole_axis(initial->dims[!batch_first]);
            dry_run_equal(run, initial->dims[!batch_first], batch);
            match_inner(run, initial->dims[batch_first], directions);
            match_inner(run, initial->dims[2], hidden);
        }
        dry_run_set_output(run, i - LENGTHS, &state);
    }
    *y = batch_first
             ? (struct onnx_tensor){true, .rank = 4, .dims = {batch, time, directions, hidden}}
             : (struct onnx_tensor){true, .rank = 4, .dims = {time, directions, batch, hidden}};
    return true;
}

/* Classical models list their weights in attributes. The variant is true if the shape is kept. */
static bool per_feature(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    bool scaler = run->node->rule->variant;
    const struct onnx_attribute *weights =
                                    dry_run_attribute(run, scaler ? "scale" : "coefficients"),
                                *rows = dry_run_attribute(run, "intercepts");
    if (x->rank == 2 && weights && (scaler ? weights->length > 1 : rows && rows->length))
        match_inner(
            run, x->dims[1],
            (struct onnx_number){(double)weights->length / (scaler ? 1 : (double)rows->length), 0});
    *y = onnx_operators_shape(x);
    return scaler;
}

const struct onnx_operator onnx_operators_layers[] = {
    {" MatMul FusedMatMul MatMulInteger MatMulIntegerToFloat DynamicQuantizeMatMul ", matmul, 1},
    {" QLinearMatMul ", matmul, 3},
    {" MatMulNBits MatMulBnb4 ", .infer = packed_matmul},
    {" Gemm FusedGemm ", gemm, 1},
    {" QGemm ", gemm, 3},
    {" Conv ConvInteger FusedConv ", conv, 1},
    {" QLinearConv ", conv, 3},
    {" ConvTranspose ", conv_transpose, 1},
    {" ReorderInput ", reorder, false},
    {" ReorderOutput ", reorder, true},
    {" AveragePool LpPool MaxPool ", .infer = pool},
    {" GlobalAveragePool GlobalMaxPool ", .infer = global_pool},
    {" BatchNormalization InstanceNormalization ", normalize, 1},
    {" LayerNormalization RMSNormalization SimplifiedLayerNormalization ", normalize, -1},
    {" GRU LSTM RNN ", recurrent, 1},
    {" DynamicQuantizeLSTM ", .infer = recurrent}, /* its weights are transposed */
    {" Scaler ", per_feature, true},
    {" LinearClassifier LinearRegressor ", .infer = per_feature},
    {0},
};
