/* What the rules share, and the rules of elementwise operators, constants and branches. */
#include "common/onnx/onnx_operators.h"

#include "common/onnx/onnx_file.h"

const struct onnx_operator *onnx_operators_find(const char *name) {
    static const struct onnx_operator *const tables[] = {
        onnx_operators_elementwise, onnx_operators_layout, onnx_operators_layers};
    char *word = text_format(" %s ", name);
    const struct onnx_operator *found = NULL;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct onnx_operator *row = tables[i]; !found && row->names; row++)
            found = strstr(row->names, word) ? row : NULL;
    free(word);
    return found;
}

void onnx_operators_add_axis(struct onnx_tensor *tensor, struct onnx_number size) {
    if (tensor->ranked && tensor->rank < ONNX_TENSOR_MAX)
        tensor->dims[tensor->rank++] = size;
    else
        *tensor = (struct onnx_tensor){0};
}

struct onnx_tensor onnx_operators_shape(const struct onnx_tensor *tensor) {
    struct onnx_tensor shape = *tensor;
    shape.count = 0;
    shape.last_position = (struct onnx_number){0};
    return shape;
}

bool onnx_operators_broadcast(struct dry_run *run, struct onnx_tensor *shape,
                              const struct onnx_tensor *other) {
    if (!shape->ranked || !other->ranked)
        return false;
    struct onnx_tensor own = *shape;
    shape->rank = own.rank > other->rank ? own.rank : other->rank;
    for (int i = 1; i <= shape->rank; i++) {
        struct onnx_number one = {1, 0}, a = i <= own.rank ? own.dims[own.rank - i] : one,
                           b = i <= other->rank ? other->dims[other->rank - i] : one;
        shape->dims[shape->rank - i] = b.value == 1 && (a.value != 1 || a.axes) ? a
                                       : a.value == 1                           ? b
                                                      : dry_run_equal(run, a, b);
    }
    return true;
}

static bool constant(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    (void)x;
    const struct onnx_node *node = run->node;
    if (node->attributes.count && !text_starts_with(node->attributes.at->name, "sparse"))
        *y = node->attributes.at->numbers;
    return true;
}

static bool branch(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    (void)y;
    const struct onnx_node *node = run->node;
    if (!x->count || isnan(x->at->value))
        return false;
    const struct onnx_block *taken = &node->branches[x->at->value != 0];
    dry_run_block(run, taken);
    run->node = node;
    for (size_t i = 0; i < taken->outputs.count; i++)
        if (taken->outputs.at[i])
            dry_run_set_output(run, i, taken->outputs.at[i]);
    return false;
}

static bool same_shape(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    (void)run;
    *y = onnx_operators_shape(x);
    return true;
}

static bool quantize(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    for (size_t i = 1; i <= 2; i++) /* the scale and the zero point */
        dry_run_set_output(run, i, &(struct onnx_tensor){.ranked = true});
    return same_shape(run, x, y);
}

static bool cast(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    double to = dry_run_setting(run, "to", 0, NAN);
    *y = *x;
    if (!isnan(to))
        y->real = to == ONNX_FLOAT || to == ONNX_DOUBLE || to == ONNX_FLOAT16;
    for (int i = 0; i < y->count && !y->real; i++) {
        double *value = &y->at[i].value;
        *value = to == ONNX_BOOL && fabs(*value) > 0 ? 1 : trunc(*value);
    }
    return true;
}

static double calculate(int operation, const double *x, bool real) {
    if (isnan(x[0]) || (operation != '?' && isnan(x[1])))
        return NAN;
    switch (operation) {
    case '+':
        return x[0] + x[1];
    case '-':
        return x[0] - x[1];
    case '*':
        return x[0] * x[1];
    case '/':
        return real ? x[0] / x[1] : trunc(x[0] / x[1]);
    case '%':
        return x[0] >= 0 && x[1] > 0 ? fmod(x[0], x[1]) : NAN; /* else it depends on `fmod` */
    case '=':
        return x[0] == x[1];
    case '!':
        return x[0] == 0;
    case '?':
        return x[0] != 0 ? x[1] : x[2];
    default:
        return NAN;
    }
}

/* Positions may be given an offset, or be multiplied by a mask. */
static struct onnx_number shift_positions(int operation, const struct onnx_tensor *x,
                                          const struct onnx_tensor *other) {
    struct onnx_number last = x->last_position;
    if (last.axes && (operation == '+' || operation == '-') && other->count == 1)
        return (struct onnx_number){
            calculate(operation, (double[]){last.value, other->at->value, 0}, false),
            last.axes | other->at->axes};
    return operation == '*' && !other->count ? last : (struct onnx_number){0};
}

/* RoBERTa counts its positions by summing a mask. */
static bool cumulative_sum(struct dry_run *run, const struct onnx_tensor *x,
                           struct onnx_tensor *y) {
    const struct onnx_tensor *along = dry_run_input(run, 1);
    int axis = along->count ? dry_run_index(along->at->value, x->rank) : -1;
    *y = onnx_operators_shape(x);
    if (axis >= 0)
        y->last_position = x->dims[axis];
    return true;
}

/* The variant is the operation's sign in C, if its elements are worth following. */
static bool elementwise(struct dry_run *run, const struct onnx_tensor *x, struct onnx_tensor *y) {
    int operation = run->node->rule->variant, count = x->count;
    size_t inputs = run->node->inputs.count;
    *y = onnx_operators_shape(x);
    for (size_t i = 1; i < inputs; i++) {
        const struct onnx_tensor *other = dry_run_input(run, i);
        if (!onnx_operators_broadcast(run, y, other))
            return false;
        count = !count || !other->count ? 0 : count > other->count ? count : other->count;
        y->real = other->real;
    }
    double operands[3] = {0};
    y->count = operation && y->rank <= 1 && inputs <= COUNT_OF(operands) ? count : 0;
    for (int at = 0; at < y->count; at++) {
        y->at[at].axes = 0;
        for (size_t i = 0; i < inputs; i++) {
            const struct onnx_tensor *input = dry_run_input(run, i);
            operands[i] = input->at[at % input->count].value;
            y->at[at].axes |= input->at[at % input->count].axes;
        }
        y->at[at].value = calculate(operation, operands, y->real);
    }
    y->last_position = shift_positions(operation, x, dry_run_input(run, 1));
    return true;
}

const struct onnx_operator onnx_operators_elementwise[] = {
    {" Constant ", .infer = constant},
    {" If ", .infer = branch},
    {" Cast Identity ", .infer = cast},
    {" Add ", elementwise, '+'},
    {" Sub ", elementwise, '-'},
    {" Mul ", elementwise, '*'},
    {" Div ", elementwise, '/'},
    {" Mod ", elementwise, '%'},
    {" Equal ", elementwise, '='},
    {" Not ", elementwise, '!'},
    {" Where ", elementwise, '?'},
    {" And Or Xor Greater GreaterOrEqual Less LessOrEqual Max Min Mean Sum Pow PRelu BiasGelu ",
     .infer = elementwise},
    {" CumSum ", .infer = cumulative_sum},
    {" DynamicQuantizeLinear ", .infer = quantize},
    {" Abs CastLike Ceil Celu Clip Cos DequantizeLinear Dropout Elu Erf Exp FastGelu Floor "
     "Gelu GroupNormalization HardSigmoid HardSwish Imputer IsInf IsNaN LeakyRelu Log LogSoftmax "
     "LpNormalization LRN Mish Neg Normalizer QuantizeLinear QuickGelu Reciprocal Relu "
     "RotaryEmbedding Round ScatterElements ScatterND Selu Sigmoid Sign Sin Softmax Softplus "
     "Softsign Sqrt Tanh Trilu ",
     .infer = same_shape},
    {0},
};
