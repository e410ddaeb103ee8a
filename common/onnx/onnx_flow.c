#include "common/onnx/onnx_flow.h"

/* `to` holds elements of `from`, so an index range of `to` also applies to `from`. If it
 * is only computed from them, it is still zero where they are. */
struct onnx_flow_edge {
    struct onnx_flow_value *from, *to;
    bool is_computed;
};

enum {
    MIN_ONE_HOT = 16,
    NODE_MAX_INPUTS = 16 /* covers every input that `lookups` refers to */
};

/* Operators that index one input by another. */
static const struct lookup {
    const char *op;
    size_t indices, table;
    const char *axis; /* the attribute that names the table's axis, which defaults to 0 */
} lookups[] = {
    {"Gather", 1, 0, "axis"},
    {"GatherElements", 1, 0, "axis"},
    {"GatherBlockQuantized", 1, 0, "gather_axis"},
    {"EmbedLayerNormalization", 0, 2, "axis"},
    {"EmbedLayerNormalization", 1, 4, "axis"},
    {"EmbedLayerNormalization", 8, 3, "axis"},
    {"QEmbedLayerNormalization", 0, 2, "axis"},
    {"QEmbedLayerNormalization", 1, 4, "axis"},
};

/* Operators whose outputs hold elements of some of their inputs. */
static const struct passthrough {
    const char *op;
    size_t first, last; /* those inputs */
    bool keeps_shape;
} passthroughs[] = {
    {"Identity", 0, 0, true},   {"Cast", 0, 0, true},
    {"CastLike", 0, 0, true},   {"DequantizeLinear", 0, 0, true},
    {"Reshape", 0, 0, false},   {"Flatten", 0, 0, false},
    {"Squeeze", 0, 0, false},   {"Unsqueeze", 0, 0, false},
    {"Transpose", 0, 0, false}, {"Slice", 0, 0, false},
    {"Split", 0, 0, false},     {"Expand", 0, 0, false},
    {"Tile", 0, 0, false},      {"Pad", 0, 0, false},
    {"Gather", 0, 0, false},    {"Clip", 0, 0, false},
    {"Where", 1, 2, false},     {"Concat", 0, SIZE_MAX, false},
};

static struct onnx_flow_value *value_new(struct onnx_flow *flow) {
    struct onnx_flow_value *value = memory_new(1, sizeof *value);
    vec_push(&flow->values, value);
    return value;
}

static struct onnx_flow_value *value_named(struct onnx_flow *flow, struct protobuf bytes) {
    char *name = protobuf_text(bytes);
    struct onnx_flow_value *value = map_get(&flow->by_name, name);
    if (!value)
        map_put(&flow->by_name, name, value = value_new(flow));
    free(name);
    return value;
}

static void value_set_dims(struct onnx_flow_value *value, const int64_t *dims, size_t rank) {
    if (!value->dims && rank) {
        value->dims = memory_copy(dims, rank, sizeof *dims);
        value->rank = rank;
    }
}

static void value_bound(struct onnx_flow_value *value, int64_t range) {
    if (range > 0 && (!value->index_range || range < value->index_range))
        value->index_range = range;
}

size_t onnx_flow_dims(struct protobuf tensor, int64_t *dims) {
    size_t rank = 0;
    struct protobuf_field field;
    while (rank < ONNX_FLOW_MAX_RANK && protobuf_next_of(&tensor, TENSOR_DIMS, &field)) {
        if (!field.delimited)
            dims[rank++] = (int64_t)field.integer;
        while (rank < ONNX_FLOW_MAX_RANK && protobuf_varint(&field.bytes, &field.integer))
            dims[rank++] = (int64_t)field.integer;
    }
    return rank;
}

static void value_set_tensor(struct onnx_flow_value *value, struct protobuf tensor) {
    int64_t dims[ONNX_FLOW_MAX_RANK];
    value_set_dims(value, dims, onnx_flow_dims(tensor, dims));
}

void onnx_flow_add_initializer(struct onnx_flow *flow, struct protobuf tensor) {
    struct onnx_flow_value *value = value_named(flow, protobuf_find(tensor, TENSOR_NAME).bytes);
    value->initializer = true;
    value_set_tensor(value, tensor);
}

struct protobuf onnx_flow_attribute(struct protobuf node, const char *name) {
    struct protobuf_field field;
    while (protobuf_next_of(&node, NODE_ATTRIBUTE, &field))
        if (protobuf_is(protobuf_find(field.bytes, ATTRIBUTE_NAME).bytes, name))
            return field.bytes;
    return (struct protobuf){.broken = node.broken};
}

static void add_lookup(struct onnx_flow *flow, struct protobuf node, const struct lookup *lookup) {
    int64_t axis =
        (int64_t)protobuf_find(onnx_flow_attribute(node, lookup->axis), ATTRIBUTE_INTEGER).integer;
    struct onnx_flow_value *inputs[NODE_MAX_INPUTS] = {0};
    struct protobuf_field field;
    for (size_t count = 0; count < NODE_MAX_INPUTS && protobuf_next_of(&node, NODE_INPUT, &field);)
        inputs[count++] = value_named(flow, field.bytes);
    const struct onnx_flow_value *table = inputs[lookup->table];
    if (!table || !inputs[lookup->indices])
        return;
    if (axis < 0)
        axis += (int64_t)table->rank;
    if (axis >= 0 && (size_t)axis < table->rank)
        value_bound(inputs[lookup->indices], table->dims[axis]);
}

/* Exporters write a one-hot encoding as a comparison with the list 0, 1, 2... A short list is more
 * likely one of special tokens. */
static void add_one_hot(struct onnx_flow *flow, struct protobuf node) {
    struct onnx_flow_value *sides[2] = {0};
    struct protobuf_field field;
    for (size_t i = 0; i < 2 && protobuf_next_of(&node, NODE_INPUT, &field); i++)
        sides[i] = value_named(flow, field.bytes);
    for (size_t i = 0; sides[1] && i < 2; i++)
        if (sides[i]->rank && sides[i]->dims[sides[i]->rank - 1] >= MIN_ONE_HOT)
            value_bound(sides[!i], sides[i]->dims[sides[i]->rank - 1]);
}

/* Inputs connect to outputs through one extra value, so that the number of edges stays linear. */
static void add_passthrough(struct onnx_flow *flow, struct protobuf node,
                            const struct passthrough *passthrough) {
    struct onnx_flow_value *middle = value_new(flow);
    struct protobuf_field field;
    size_t index = 0;
    for (struct protobuf rest = node; protobuf_next_of(&rest, NODE_INPUT, &field); index++) {
        if (index >= passthrough->first && index <= passthrough->last) {
            struct onnx_flow_value *input = value_named(flow, field.bytes);
            vec_push(&flow->edges, (struct onnx_flow_edge){input, middle, false});
            if (passthrough->keeps_shape)
                value_set_dims(middle, input->dims, input->rank);
        }
    }
    while (protobuf_next_of(&node, NODE_OUTPUT, &field)) {
        struct onnx_flow_value *output = value_named(flow, field.bytes);
        vec_push(&flow->edges, (struct onnx_flow_edge){middle, output, false});
        value_set_dims(output, middle->dims, middle->rank);
    }
}

/* A zero that reaches a divisor kills the process, if it is an integer. */
static void add_arithmetic(struct onnx_flow *flow, struct protobuf node, struct protobuf op) {
    bool divides = protobuf_is(op, "Div") || protobuf_is(op, "Mod"),
         keeps_zero = protobuf_is(op, "Mul") || protobuf_is(op, "Abs") || protobuf_is(op, "Neg");
    struct protobuf rest = node;
    struct protobuf_field field;
    for (size_t i = 0;
         (divides || keeps_zero) && i < 2 && protobuf_next_of(&rest, NODE_INPUT, &field); i++) {
        struct onnx_flow_value *input = value_named(flow, field.bytes);
        input->is_divisor |= divides && i == 1;
        if (keeps_zero) {
            struct onnx_flow_value *output =
                value_named(flow, protobuf_find(node, NODE_OUTPUT).bytes);
            vec_push(&flow->edges, (struct onnx_flow_edge){input, output, true});
        }
    }
}

void onnx_flow_add_node(struct onnx_flow *flow, struct protobuf node) {
    struct protobuf op = protobuf_find(node, NODE_OP_TYPE).bytes;
    if (protobuf_is(op, "Constant"))
        value_set_tensor(value_named(flow, protobuf_find(node, NODE_OUTPUT).bytes),
                         protobuf_find(onnx_flow_attribute(node, "value"), ATTRIBUTE_TENSOR).bytes);
    if (protobuf_is(op, "Equal"))
        add_one_hot(flow, node);
    add_arithmetic(flow, node, op);
    for (size_t i = 0; i < COUNT_OF(lookups); i++)
        if (protobuf_is(op, lookups[i].op))
            add_lookup(flow, node, &lookups[i]);
    for (size_t i = 0; i < COUNT_OF(passthroughs); i++)
        if (protobuf_is(op, passthroughs[i].op))
            add_passthrough(flow, node, &passthroughs[i]);
}

/* A file's nodes are in topological order, so one pass backwards reaches the inputs. */
void onnx_flow_propagate(struct onnx_flow *flow) {
    for (size_t i = flow->edges.count; i-- > 0;) {
        const struct onnx_flow_edge *edge = &flow->edges.at[i];
        edge->from->is_divisor |= edge->to->is_divisor;
        if (!edge->is_computed)
            value_bound(edge->from, edge->to->index_range);
    }
}

void onnx_flow_free(struct onnx_flow *flow) {
    for (size_t i = 0; i < flow->values.count; i++) {
        free(flow->values.at[i]->dims);
        free(flow->values.at[i]);
    }
    free(flow->values.at);
    free(flow->edges.at);
    map_free(&flow->by_name);
}
