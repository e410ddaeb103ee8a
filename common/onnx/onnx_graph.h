/* An ONNX graph's nodes, with the shapes of its weights and the values of its small constants: what
 * a dry run needs. A struct onnx_graph owns all that it points to. */
#ifndef BATCHSWEEP_ONNX_ONNX_GRAPH_H
#define BATCHSWEEP_ONNX_ONNX_GRAPH_H

#include "common/onnx/protobuf.h"
#include "common/util/map.h"
#include "common/util/memory.h"

enum {
    ONNX_TENSOR_MAX = 8,          /* axes, and known elements */
    ONNX_GRAPH_MAX_PARTS = 400000 /* nodes, attributes and values; the rest are left out */
};

/* A size or an element. It is a double so that no file can make it overflow. */
struct onnx_number {
    double value;  /* NAN if it is not known */
    uint64_t axes; /* a bit for each of the inputs' axes that it depends on */
};

/* What is known of a tensor; {0} is nothing. */
struct onnx_tensor {
    bool ranked, real;
    int rank, count; /* `count` is 0 unless the elements are known */
    struct onnx_number dims[ONNX_TENSOR_MAX], at[ONNX_TENSOR_MAX];
    struct onnx_number last_position; /* if it holds the positions 0, 1, 2...; else 0 */
};

struct onnx_attribute {
    char *name, *text;
    size_t length;              /* of a list of any type */
    struct onnx_tensor numbers; /* its number, list or tensor */
};

struct onnx_block {
    VEC(struct onnx_node) nodes;
    VEC(struct onnx_tensor *) outputs;
};

/* An initializer is a Constant node too. */
struct onnx_node {
    const struct onnx_operator *rule;          /* NULL if there is none for its operator */
    VEC(struct onnx_tensor *) inputs, outputs; /* NULL for one that is left out */
    VEC(struct onnx_attribute) attributes;
    struct onnx_block branches[2]; /* of an If: else, then */
};

/* Start from {0}. Its tensors are a dry run's working memory. */
struct onnx_graph {
    struct onnx_block main;
    struct map by_name; /* to the tensors below */
    VEC(struct onnx_tensor *) tensors;
    size_t parts;
};

void onnx_graph_read(struct onnx_graph *graph, struct protobuf bytes);
void onnx_graph_free(struct onnx_graph *graph);

#endif
