/* An ONNX or .ort file's inputs, outputs and weight files, read without ONNX Runtime and without
 * loading the weights. A struct onnx_file owns all that it points to. */
#ifndef BATCHSWEEP_ONNX_ONNX_FILE_H
#define BATCHSWEEP_ONNX_ONNX_FILE_H

#include <stdint.h>

#include "common/onnx/onnx_graph.h"
#include "common/util/text.h"

enum {
    ONNX_MAX_RANK = 32,
    ONNX_MAX_NESTING = 64,    /* graphs within graphs */
    ONNX_MAX_VALUES = 100000, /* inputs; the same for outputs */
    ONNX_MAX_NAME = 4096,     /* bytes in an input's or output's name */
};

/* TensorProto.DataType in onnx.proto. */
enum onnx_type {
    ONNX_FLOAT = 1,
    ONNX_UINT8,
    ONNX_INT8,
    ONNX_UINT16,
    ONNX_INT16,
    ONNX_INT32,
    ONNX_INT64,
    ONNX_STRING,
    ONNX_BOOL,
    ONNX_FLOAT16,
    ONNX_DOUBLE,
    ONNX_UINT32,
    ONNX_UINT64,
    ONNX_BFLOAT16 = 16,
    ONNX_FIRST_FLOAT8, /* of four formats */
    ONNX_UINT4 = 21,
    ONNX_INT4,
    ONNX_FLOAT4,
};

struct onnx_axis {
    int64_t size; /* -1 if it is dynamic */
    char *name;   /* a dynamic axis's key in `dims`: the file's name for it, else VALUE:INDEX */
};

/* What the graph does with one column of an input. */
struct onnx_column {
    struct strings words;    /* the first of those that it knows, if it lists them */
    VEC(int64_t) categories; /* the same, of a column of numbers */
    bool is_text;            /* it splits the string into words */
    bool is_number;          /* it casts the string to a number */
};

struct onnx_value {
    char *name;
    int type;    /* TensorProto.DataType; 0 if it is not a tensor */
    bool ranked; /* whether the file gives its axes */
    VEC(struct onnx_axis) axes;
    int64_t index_range; /* rows of the smallest table that an input indexes; 0 if none is known */
    bool is_divisor;
    VEC(struct onnx_column) columns; /* along its last axis; none for numbers without categories */
};

struct onnx_values {
    struct onnx_value *at;
    size_t count, capacity;
};

struct onnx_file {
    struct onnx_values inputs; /* those that must be fed: none has an initializer */
    struct onnx_values outputs;
    struct strings external_files; /* each once, as written: relative to the model's folder */
    int weight_type;               /* the TensorProto.DataType of most of its weights; 0 if none */
    struct onnx_graph graph;
};

/* Each fills `model`, which must be freed whether they succeed or not. */
bool onnx_file_read(const char *path, struct onnx_file *model, struct error *error);
bool onnx_file_parse(const void *bytes, size_t length, struct onnx_file *model,
                     struct error *error);
void onnx_file_free(struct onnx_file *model);

/* The precision that the model computes in, by its weights or else its inputs. A static string. */
const char *onnx_file_dtype(const struct onnx_file *model);

/* Fails for an input that is a sequence, a map or an optional, since only tensors are fed. */
bool onnx_file_takes_tensors(const struct onnx_file *model, struct error *error);

#endif
