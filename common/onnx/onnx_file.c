#include "common/onnx/onnx_file.h"

#include "common/onnx/onnx_flow.h"
#include "common/onnx/onnx_words.h"
#include "common/onnx/ort_format.h"
#include "common/util/mapping.h"

enum {
    DATA_TYPES = 64,
    LOCATION_EXTERNAL = 1,
    FLOAT_DISCOUNT = 10,
};

struct reader {
    struct onnx_file *model;
    struct onnx_flow flow;
    struct map external_files;
    double weights[DATA_TYPES];
    bool too_deep;
};

static void read_graph(struct reader *reader, struct protobuf graph, int depth);

static void add_external_file(struct reader *reader, struct protobuf entry) {
    if (!protobuf_is(protobuf_find(entry, ENTRY_KEY).bytes, "location"))
        return;
    char *path = protobuf_text(protobuf_find(entry, ENTRY_VALUE).bytes);
    if (!map_get(&reader->external_files, path)) {
        map_put(&reader->external_files, path, reader);
        strings_add(&reader->model->external_files, path);
    }
    free(path);
}

static void read_tensor(struct reader *reader, struct protobuf tensor) {
    uint64_t type = protobuf_find(tensor, TENSOR_DATA_TYPE).integer;
    if (type < DATA_TYPES && type != ONNX_INT32 && type != ONNX_INT64 && type != ONNX_BOOL) {
        int64_t dims[ONNX_FLOW_MAX_RANK];
        size_t rank = onnx_flow_dims(tensor, dims);
        double elements = rank > 0; /* a scalar is a setting, not a weight */
        for (size_t i = 0; i < rank; i++)
            elements *= (double)dims[i];
        reader->weights[type] += elements;
    }
    if (protobuf_find(tensor, TENSOR_DATA_LOCATION).integer != LOCATION_EXTERNAL)
        return;
    struct protobuf_field field;
    while (protobuf_next_of(&tensor, TENSOR_EXTERNAL_DATA, &field))
        add_external_file(reader, field.bytes);
}

static void read_sparse_tensor(struct reader *reader, struct protobuf sparse) {
    read_tensor(reader, protobuf_find(sparse, SPARSE_VALUES).bytes);
    read_tensor(reader, protobuf_find(sparse, SPARSE_INDICES).bytes);
}

static void read_attribute(struct reader *reader, struct protobuf attribute, int depth) {
    struct protobuf_field field;
    while (protobuf_next(&attribute, &field))
        if (field.number == ATTRIBUTE_TENSOR || field.number == ATTRIBUTE_TENSORS)
            read_tensor(reader, field.bytes);
        else if (field.number == ATTRIBUTE_GRAPH || field.number == ATTRIBUTE_GRAPHS)
            read_graph(reader, field.bytes, depth + 1);
        else if (field.number == ATTRIBUTE_SPARSE_TENSOR ||
                 field.number == ATTRIBUTE_SPARSE_TENSORS)
            read_sparse_tensor(reader, field.bytes);
}

static void read_attributes(struct reader *reader, struct protobuf node, int depth) {
    struct protobuf_field field;
    while (protobuf_next_of(&node, NODE_ATTRIBUTE, &field))
        read_attribute(reader, field.bytes, depth);
}

static void read_graph(struct reader *reader, struct protobuf graph, int depth) {
    if (depth > ONNX_MAX_NESTING) {
        reader->too_deep = true;
        return;
    }
    struct protobuf_field field;
    for (struct protobuf rest = graph; protobuf_next(&rest, &field);)
        if (field.number == GRAPH_INITIALIZER) {
            read_tensor(reader, field.bytes);
            onnx_flow_add_initializer(&reader->flow, field.bytes);
        } else if (field.number == GRAPH_SPARSE_INITIALIZER) {
            read_sparse_tensor(reader, field.bytes);
        }
    while (protobuf_next_of(&graph, GRAPH_NODE, &field)) {
        read_attributes(reader, field.bytes, depth);
        onnx_flow_add_node(&reader->flow, field.bytes);
    }
}

/* A function has its own namespace, so its tensors are read but its nodes are not followed. */
static void read_function(struct reader *reader, struct protobuf function) {
    struct protobuf_field field;
    while (protobuf_next(&function, &field))
        if (field.number == FUNCTION_NODE)
            read_attributes(reader, field.bytes, 0);
        else if (field.number == FUNCTION_ATTRIBUTE)
            read_attribute(reader, field.bytes, 0);
}

static struct onnx_axis read_axis(struct protobuf dim, const struct onnx_value *value) {
    struct protobuf_field size = protobuf_find(dim, DIM_VALUE);
    if (size.number && (int64_t)size.integer >= 0)
        return (struct onnx_axis){(int64_t)size.integer, text_copy("")};
    struct protobuf name = protobuf_find(dim, DIM_PARAM).bytes;
    /* Some exporters give every dynamic axis one of these names, whatever its size. */
    bool named = name.left && !protobuf_is(name, "?") && !protobuf_is(name, "None");
    return (struct onnx_axis){-1, named ? protobuf_text(name)
                                        : text_format("%s:%zu", value->name, value->axes.count)};
}

static bool read_value(struct onnx_value *value, struct protobuf info, struct error *error) {
    if (strlen(value->name) > ONNX_MAX_NAME)
        return error_set(error, "a name is longer than %d bytes", ONNX_MAX_NAME);
    struct protobuf type = protobuf_find(protobuf_find(info, VALUE_TYPE).bytes, TYPE_TENSOR).bytes;
    uint64_t element = protobuf_find(type, TYPE_ELEMENT).integer;
    value->type = element < DATA_TYPES ? (int)element : 0;
    struct protobuf_field shape = protobuf_find(type, TYPE_SHAPE), field;
    value->ranked = shape.delimited;
    while (protobuf_next_of(&shape.bytes, SHAPE_DIM, &field)) {
        if (value->axes.count == ONNX_MAX_RANK)
            return error_set(error, "\"%s\" has more than %d axes", value->name, ONNX_MAX_RANK);
        vec_push(&value->axes, read_axis(field.bytes, value));
    }
    return true;
}

static bool read_values(struct reader *reader, struct protobuf graph, struct error *error) {
    struct protobuf_field field;
    while (protobuf_next(&graph, &field)) {
        bool input = field.number == GRAPH_INPUT;
        if (!input && field.number != GRAPH_OUTPUT)
            continue;
        struct onnx_values *values = input ? &reader->model->inputs : &reader->model->outputs;
        if (values->count == ONNX_MAX_VALUES)
            return error_set(error, "more than %d inputs or outputs", ONNX_MAX_VALUES);
        char *name = protobuf_text(protobuf_find(field.bytes, VALUE_NAME).bytes);
        const struct onnx_flow_value *known = map_get(&reader->flow.by_name, name);
        if (input && known && known->initializer) {
            free(name);
            continue;
        }
        vec_push(values, (struct onnx_value){.name = name,
                                             .index_range = known ? known->index_range : 0,
                                             .is_divisor = known && known->is_divisor});
        if (!read_value(&values->at[values->count - 1], field.bytes, error))
            return false;
    }
    return true;
}

/* fp32 weights count for less, since a quantised model often keeps its large embeddings in fp32. */
static int dominant_type(double *weights) {
    weights[ONNX_FLOAT] /= FLOAT_DISCOUNT;
    int dominant = 0;
    for (int type = 1; type < DATA_TYPES; type++)
        if (weights[type] > weights[dominant])
            dominant = type;
    return dominant;
}

static bool read_model(struct reader *reader, struct protobuf file, struct error *error) {
    struct protobuf_field graph = protobuf_find(file, MODEL_GRAPH), field;
    read_graph(reader, graph.bytes, 0);
    while (protobuf_next_of(&file, MODEL_FUNCTIONS, &field))
        read_function(reader, field.bytes);
    onnx_flow_propagate(&reader->flow);
    if (!read_values(reader, graph.bytes, error))
        return false;
    onnx_words_find(graph.bytes, &reader->model->inputs);
    onnx_graph_read(&reader->model->graph, graph.bytes);
    if (*file.broken || !graph.delimited)
        return error_set(error, "not an ONNX model, or cut short; export or fetch it again");
    if (reader->too_deep)
        return error_set(error, "graphs are nested more than %d deep", ONNX_MAX_NESTING);
    reader->model->weight_type = dominant_type(reader->weights);
    return true;
}

bool onnx_file_parse(const void *bytes, size_t length, struct onnx_file *model,
                     struct error *error) {
    static const char pointer[] = "version https://git-lfs";
    *model = (struct onnx_file){0};
    if (length >= strlen(pointer) && memcmp(bytes, pointer, strlen(pointer)) == 0)
        return error_set(error, "a Git LFS pointer, not the model itself; run `git lfs pull`");
    bool broken = false;
    struct reader reader = {.model = model};
    struct text translated = {0};
    bool is_ort = ort_format_matches(bytes, length);
    bool ok = !is_ort || ort_format_to_onnx(bytes, length, &translated, error);
    struct protobuf file = {is_ort ? translated.data : bytes, is_ort ? translated.length : length,
                            &broken};
    ok = ok && read_model(&reader, file, error);
    free(translated.data);
    onnx_flow_free(&reader.flow);
    map_free(&reader.external_files);
    return ok;
}

bool onnx_file_read(const char *path, struct onnx_file *model, struct error *error) {
    *model = (struct onnx_file){0};
    struct mapping file;
    bool ok =
        mapping_open(path, &file, error) && onnx_file_parse(file.bytes, file.length, model, error);
    mapping_close(&file);
    return ok || error_wrap(error, "%s", path);
}

static void free_values(struct onnx_values *values) {
    for (size_t i = 0; i < values->count; i++) {
        for (size_t axis = 0; axis < values->at[i].axes.count; axis++)
            free(values->at[i].axes.at[axis].name);
        free(values->at[i].axes.at);
        onnx_words_free(&values->at[i]);
        free(values->at[i].name);
    }
    free(values->at);
}

void onnx_file_free(struct onnx_file *model) {
    free_values(&model->inputs);
    free_values(&model->outputs);
    strings_free(&model->external_files);
    onnx_graph_free(&model->graph);
    *model = (struct onnx_file){0};
}

bool onnx_file_takes_tensors(const struct onnx_file *model, struct error *error) {
    for (size_t i = 0; i < model->inputs.count; i++)
        if (!model->inputs.at[i].type)
            return error_set(
                error,
                "input \"%s\" is a sequence, a map or an optional, and only tensors can "
                "be fed; export the model with a tensor there (for a list of images, "
                "[batch, 3, height, width]), or sweep it as a `python` model",
                model->inputs.at[i].name);
    return true;
}

static const char *name_of_real(int type) {
    return type == ONNX_FLOAT      ? "fp32"
           : type == ONNX_FLOAT16  ? "fp16"
           : type == ONNX_BFLOAT16 ? "bf16"
           : type == ONNX_DOUBLE   ? "fp64"
                                   : NULL;
}

const char *onnx_file_dtype(const struct onnx_file *model) {
    int type = model->weight_type;
    if (type == ONNX_INT8 || type == ONNX_UINT8)
        return "int8";
    if (type >= ONNX_FIRST_FLOAT8 && type <= ONNX_FLOAT4)
        return type < ONNX_UINT4 ? "fp8" : type <= ONNX_INT4 ? "int4" : "fp4";
    const char *name = name_of_real(type);
    for (size_t i = 0; !name && i < model->inputs.count; i++)
        name = name_of_real(model->inputs.at[i].type);
    return name ? name : "fp32";
}
