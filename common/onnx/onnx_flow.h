/* Finds the range of each value that is used as an index, such as token ids, by following it
 * through an ONNX graph to the tables that it indexes, and likewise the divisors. The protobuf
 * bytes must outlast the flow. */
#ifndef BATCHSWEEP_ONNX_ONNX_FLOW_H
#define BATCHSWEEP_ONNX_ONNX_FLOW_H

#include "common/onnx/protobuf.h"
#include "common/util/map.h"
#include "common/util/memory.h"

/* The field numbers of onnx.proto that are read, grouped by message. */
// clang-format off
enum {
    MODEL_GRAPH = 7, MODEL_FUNCTIONS = 25,
    FUNCTION_NODE = 7, FUNCTION_ATTRIBUTE = 11,
    GRAPH_NODE = 1, GRAPH_INITIALIZER = 5, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12,
    GRAPH_SPARSE_INITIALIZER = 15,
    NODE_INPUT = 1, NODE_OUTPUT = 2, NODE_OP_TYPE = 4, NODE_ATTRIBUTE = 5,
    ATTRIBUTE_NAME = 1, ATTRIBUTE_INTEGER = 3, ATTRIBUTE_TENSOR = 5, ATTRIBUTE_GRAPH = 6,
    ATTRIBUTE_STRING = 4, ATTRIBUTE_FLOATS = 7, ATTRIBUTE_INTEGERS = 8, ATTRIBUTE_STRINGS = 9,
    ATTRIBUTE_TENSORS = 10, ATTRIBUTE_GRAPHS = 11, ATTRIBUTE_SPARSE_TENSOR = 22,
    ATTRIBUTE_SPARSE_TENSORS = 23,
    TENSOR_DIMS = 1, TENSOR_DATA_TYPE = 2, TENSOR_NAME = 8, TENSOR_EXTERNAL_DATA = 13,
    TENSOR_DATA_LOCATION = 14, TENSOR_INT64_DATA = 7, TENSOR_RAW_DATA = 9,
    TENSOR_FLOAT_DATA = 4, TENSOR_INT32_DATA = 5,
    SPARSE_VALUES = 1, SPARSE_INDICES = 2,
    ENTRY_KEY = 1, ENTRY_VALUE = 2,
    VALUE_NAME = 1, VALUE_TYPE = 2,
    TYPE_TENSOR = 1, TYPE_ELEMENT = 1, TYPE_SHAPE = 2,
    SHAPE_DIM = 1,
    DIM_VALUE = 1, DIM_PARAM = 2,
};
// clang-format on

enum {
    ONNX_FLOW_MAX_RANK = 32
};

struct onnx_flow_value {
    bool initializer;
    int64_t *dims; /* only of a table: a constant, perhaps after a cast */
    size_t rank;
    int64_t index_range; /* rows of the smallest table that it indexes; 0 if none is known */
    bool is_divisor;
};

/* Start from {0}. */
struct onnx_flow {
    struct map by_name; /* to the values below */
    VEC(struct onnx_flow_value *) values;
    VEC(struct onnx_flow_edge) edges;
};

/* Reads a TensorProto's first ONNX_FLOW_MAX_RANK dims, and returns their number. */
size_t onnx_flow_dims(struct protobuf tensor, int64_t *dims);

/* A node's attribute; empty if it has none of that name. */
struct protobuf onnx_flow_attribute(struct protobuf node, const char *name);

/* Add a graph's initializers, then its nodes in the file's order, and then propagate. */
void onnx_flow_add_initializer(struct onnx_flow *flow, struct protobuf tensor);
void onnx_flow_add_node(struct onnx_flow *flow, struct protobuf node);
void onnx_flow_propagate(struct onnx_flow *flow);

void onnx_flow_free(struct onnx_flow *flow);

#endif
