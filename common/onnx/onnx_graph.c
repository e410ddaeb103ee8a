#include "common/onnx/onnx_graph.h"

#include <math.h>

#include "common/onnx/onnx_file.h"
#include "common/onnx/onnx_flow.h"
#include "common/onnx/onnx_operators.h"

static bool has_room(struct onnx_graph *graph) {
    return graph->parts++ < ONNX_GRAPH_MAX_PARTS;
}

static struct onnx_tensor *tensor_named(struct onnx_graph *graph, struct protobuf bytes) {
    char *name = protobuf_text(bytes);
    struct onnx_tensor *tensor = map_get(&graph->by_name, name);
    if (!tensor && *name && has_room(graph)) {
        vec_push(&graph->tensors, tensor = memory_new(1, sizeof *tensor));
        map_put(&graph->by_name, name, tensor);
    }
    free(name);
    return tensor;
}

static void add_element(struct onnx_tensor *tensor, size_t *length, double value) {
    if (*length < ONNX_TENSOR_MAX)
        tensor->at[*length].value = value;
    ++*length;
}

/* A repeated field may be packed or not. */
static void add_integers(struct onnx_tensor *tensor, size_t *length, struct protobuf_field field) {
    if (!field.delimited)
        add_element(tensor, length, (double)(int64_t)field.integer);
    while (protobuf_varint(&field.bytes, &field.integer))
        add_element(tensor, length, (double)(int64_t)field.integer);
}

static void add_raw(struct onnx_tensor *tensor, size_t *length, struct protobuf raw,
                    uint64_t type) {
    size_t size = type == ONNX_INT64 ? 8 : type == ONNX_BOOL ? 1 : 4;
    for (size_t at = 0; at + size <= raw.left; at += size) {
        union {
            int64_t int64;
            int32_t int32;
            float real;
        } element = {0};
        memcpy(&element, raw.at + at, size);
        add_element(tensor, length,
                    type == ONNX_FLOAT   ? (double)element.real
                    : type == ONNX_INT32 ? (double)element.int32
                                         : (double)element.int64);
    }
}

static struct onnx_tensor read_tensor(struct protobuf bytes) {
    int64_t dims[ONNX_FLOW_MAX_RANK];
    size_t rank = onnx_flow_dims(bytes, dims), length = 0;
    if (rank > ONNX_TENSOR_MAX)
        return (struct onnx_tensor){0};
    uint64_t type = protobuf_find(bytes, TENSOR_DATA_TYPE).integer;
    struct onnx_tensor tensor = {.ranked = true, .real = type == ONNX_FLOAT, .rank = (int)rank};
    double elements = 1;
    for (size_t i = 0; i < rank; i++)
        elements *= tensor.dims[i].value = (double)dims[i];
    bool readable = tensor.real || type == ONNX_INT32 || type == ONNX_INT64 || type == ONNX_BOOL;
    struct protobuf_field field;
    while (readable && elements <= ONNX_TENSOR_MAX && protobuf_next(&bytes, &field))
        if (field.number == TENSOR_RAW_DATA || field.number == TENSOR_FLOAT_DATA)
            add_raw(&tensor, &length, field.bytes, type);
        else if (field.number == TENSOR_INT32_DATA || field.number == TENSOR_INT64_DATA)
            add_integers(&tensor, &length, field);
    tensor.count = (double)length == elements ? (int)length : 0;
    return tensor;
}

static struct onnx_attribute read_attribute(struct protobuf bytes) {
    struct onnx_attribute attribute = {protobuf_text(protobuf_find(bytes, ATTRIBUTE_NAME).bytes),
                                       protobuf_text(protobuf_find(bytes, ATTRIBUTE_STRING).bytes),
                                       .numbers.ranked = true};
    struct onnx_tensor *numbers = &attribute.numbers;
    struct protobuf_field field;
    while (protobuf_next(&bytes, &field)) {
        if (field.number == ATTRIBUTE_TENSOR) {
            *numbers = read_tensor(field.bytes);
            return attribute;
        }
        if (field.number == ATTRIBUTE_INTEGER || field.number == ATTRIBUTE_INTEGERS)
            add_integers(numbers, &attribute.length, field);
        else if (field.number == ATTRIBUTE_FLOATS && field.delimited)
            add_raw(numbers, &attribute.length, field.bytes, ONNX_FLOAT);
        else if (field.number == ATTRIBUTE_FLOATS)
            add_element(numbers, &attribute.length, NAN);
        numbers->rank |= field.number == ATTRIBUTE_INTEGERS || field.number == ATTRIBUTE_FLOATS;
    }
    numbers->dims[0].value = (double)attribute.length;
    numbers->count = attribute.length <= ONNX_TENSOR_MAX ? (int)attribute.length : 0;
    return attribute;
}

static void read_block(struct onnx_graph *graph, struct onnx_block *block, struct protobuf bytes,
                       int depth);

static struct onnx_node read_node(struct onnx_graph *graph, struct protobuf bytes, int depth) {
    char *op = protobuf_text(protobuf_find(bytes, NODE_OP_TYPE).bytes);
    struct onnx_node node = {.rule = onnx_operators_find(op)};
    free(op);
    struct protobuf_field field;
    while (node.rule && protobuf_next(&bytes, &field))
        if (field.number == NODE_INPUT) {
            vec_push(&node.inputs, tensor_named(graph, field.bytes));
        } else if (field.number == NODE_OUTPUT) {
            vec_push(&node.outputs, tensor_named(graph, field.bytes));
        } else if (field.number == NODE_ATTRIBUTE && has_room(graph)) {
            vec_push(&node.attributes, read_attribute(field.bytes));
            const char *name = node.attributes.at[node.attributes.count - 1].name;
            if (text_ends_with(name, "_branch") && depth < ONNX_MAX_NESTING)
                read_block(graph, &node.branches[text_equal(name, "then_branch")],
                           protobuf_find(field.bytes, ATTRIBUTE_GRAPH).bytes, depth + 1);
        }
    return node;
}

static struct onnx_node read_initializer(struct onnx_graph *graph, struct protobuf bytes) {
    struct onnx_node node = {.rule = onnx_operators_find("Constant")};
    struct onnx_attribute value = {text_copy("value"), .numbers = read_tensor(bytes)};
    vec_push(&node.outputs, tensor_named(graph, protobuf_find(bytes, TENSOR_NAME).bytes));
    node.attributes.at = memory_copy(&value, node.attributes.count = 1, sizeof value);
    return node;
}

static void read_block(struct onnx_graph *graph, struct onnx_block *block, struct protobuf bytes,
                       int depth) {
    struct protobuf_field field;
    for (struct protobuf rest = bytes;
         protobuf_next_of(&rest, GRAPH_INITIALIZER, &field) && has_room(graph);)
        vec_push(&block->nodes, read_initializer(graph, field.bytes));
    while (protobuf_next(&bytes, &field))
        if (field.number == GRAPH_NODE && has_room(graph))
            vec_push(&block->nodes, read_node(graph, field.bytes, depth));
        else if (field.number == GRAPH_OUTPUT)
            vec_push(&block->outputs,
                     tensor_named(graph, protobuf_find(field.bytes, VALUE_NAME).bytes));
}

void onnx_graph_read(struct onnx_graph *graph, struct protobuf bytes) {
    read_block(graph, &graph->main, bytes, 0);
}

static void free_block(struct onnx_block *block) {
    for (size_t i = 0; i < block->nodes.count; i++) {
        struct onnx_node *node = &block->nodes.at[i];
        for (size_t j = 0; j < node->attributes.count; j++) {
            free(node->attributes.at[j].name);
            free(node->attributes.at[j].text);
        }
        free(node->attributes.at);
        free(node->inputs.at);
        free(node->outputs.at);
        free_block(&node->branches[0]);
        free_block(&node->branches[1]);
    }
    free(block->nodes.at);
    free(block->outputs.at);
}

void onnx_graph_free(struct onnx_graph *graph) {
    free_block(&graph->main);
    for (size_t i = 0; i < graph->tensors.count; i++)
        free(graph->tensors.at[i]);
    free(graph->tensors.at);
    map_free(&graph->by_name);
}
