/* Most tables of ONNX Runtime's schema, ort.fbs, mirror a message of onnx.proto, so lists of rules
 * translate them field by field. A graph needs more: its inputs and outputs are only names, and its
 * nodes are not in topological order, because the optimiser appends those that it fuses. */
#include "common/onnx/ort_format.h"

#include "common/onnx/flatbuffer.h"
#include "common/onnx/onnx_file.h"
#include "common/onnx/onnx_flow.h"

enum {
    MAX_TENSOR_BYTES = 4096, /* a larger one holds weights, whose values say nothing of inputs */
    /* Tables and strings can be shared, so a small file could stand for an endless graph. */
    MAX_GROWTH = 64,
    MAX_ONNX_BYTES = 1 << 30,
};

/* The fields of ort.fbs that the rules do not cover. */
// clang-format off
enum {
    ORT_SESSION_MODEL = 1, ORT_MODEL_GRAPH = 7,
    ORT_GRAPH_INITIALIZERS = 0, ORT_GRAPH_VALUES = 1, ORT_GRAPH_NODES = 2, ORT_GRAPH_INPUTS = 5,
    ORT_GRAPH_OUTPUTS = 6,
    ORT_NODE_INPUTS = 8, ORT_NODE_OUTPUTS = 9, ORT_NODE_IMPLICIT_INPUTS = 12,
    ORT_VALUE_NAME = 0,
};
// clang-format on

enum form {
    FORM_END,
    FORM_INT32,
    FORM_INT64,
    FORM_FLOATS,
    FORM_STRING,
    FORM_DATA,
    FORM_TABLE,
    FORM_INLINE, /* a table whose fields ONNX has in the parent */
    FORM_GRAPH,
};

struct rule {
    size_t field;    /* in ort.fbs */
    uint64_t number; /* in onnx.proto */
    enum form form;
    bool repeated;
    const struct rule *rules; /* of a table */
    /* For one of several alternatives: the field that says which the table holds, and its value. */
    size_t kind_field;
    uint64_t kind;
};

// clang-format off
static const struct rule
    dim_value[] = {{1, DIM_VALUE, FORM_INT64, .kind_field = 0, .kind = 1},
                   {2, DIM_PARAM, .form = FORM_STRING}, {0}},
    dim[] = {{0, 0, FORM_INLINE, .rules = dim_value}, {0}},
    shape[] = {{0, SHAPE_DIM, FORM_TABLE, true, .rules = dim}, {0}},
    tensor_type[] = {{0, TYPE_ELEMENT, .form = FORM_INT32},
                     {1, TYPE_SHAPE, FORM_TABLE, .rules = shape}, {0}},
    type[] = {{2, TYPE_TENSOR, FORM_TABLE, .rules = tensor_type, .kind_field = 1, .kind = 1}, {0}},
    value[] = {{0, VALUE_NAME, .form = FORM_STRING},
               {2, VALUE_TYPE, FORM_TABLE, .rules = type}, {0}},
    tensor[] = {{0, TENSOR_NAME, .form = FORM_STRING},
                {2, TENSOR_DIMS, FORM_INT64, .repeated = true},
                {3, TENSOR_DATA_TYPE, .form = FORM_INT32},
                {4, TENSOR_RAW_DATA, .form = FORM_DATA}, {0}},
    attribute[] = {{0, ATTRIBUTE_NAME, .form = FORM_STRING},
                   {4, ATTRIBUTE_INTEGER, FORM_INT64, .kind_field = 2, .kind = 2},
                   {5, ATTRIBUTE_STRING, .form = FORM_STRING},
                   {6, ATTRIBUTE_TENSOR, FORM_TABLE, .rules = tensor},
                   {7, ATTRIBUTE_GRAPH, .form = FORM_GRAPH},
                   {8, ATTRIBUTE_FLOATS, .form = FORM_FLOATS},
                   {9, ATTRIBUTE_INTEGERS, FORM_INT64, .repeated = true},
                   {10, ATTRIBUTE_STRINGS, FORM_STRING, .repeated = true}, {0}},
    node[] = {{5, NODE_OP_TYPE, .form = FORM_STRING},
              {ORT_NODE_INPUTS, NODE_INPUT, FORM_STRING, .repeated = true},
              {ORT_NODE_OUTPUTS, NODE_OUTPUT, FORM_STRING, .repeated = true},
              {10, NODE_ATTRIBUTE, FORM_TABLE, true, .rules = attribute}, {0}},
    initializers[] = {{ORT_GRAPH_INITIALIZERS, GRAPH_INITIALIZER, FORM_TABLE, true,
                       .rules = tensor}, {0}},
    model[] = {{ORT_MODEL_GRAPH, MODEL_GRAPH, .form = FORM_GRAPH}, {0}};
// clang-format on

struct translator {
    struct flatbuffer file;
    size_t budget; /* bytes that it may still read or write */
    int depth;     /* of graphs */
};

static void add_fields(struct translator *self, size_t table, const struct rule *rules,
                       struct text *out);

static bool spend(struct translator *self, size_t bytes) {
    self->file.broken |= bytes >= self->budget;
    self->budget -= self->file.broken ? 0 : bytes + 1;
    return !self->file.broken;
}

static struct protobuf read_bytes(struct translator *self, size_t vector, size_t limit) {
    struct flatbuffer_vector bytes = flatbuffer_vector(&self->file, vector, 1);
    bool fits = bytes.count <= limit && spend(self, bytes.count);
    return (struct protobuf){self->file.bytes + bytes.first, .left = fits ? bytes.count : 0};
}

static char *read_name(struct translator *self, size_t string) {
    return protobuf_text(read_bytes(self, string, SIZE_MAX));
}

static void add_table(struct translator *self, uint64_t number, size_t table,
                      const struct rule *rules, struct text *out) {
    struct text message = {0};
    add_fields(self, table, rules, &message);
    protobuf_add_bytes(out, number, message.data, message.length);
    free(message.data);
}

/* A graph's value or node, while the graph is translated. */
struct entry {
    size_t table;
    size_t inputs_seen; /* of a node */
    bool visited;
};

static void put_entry(struct translator *self, struct map *by_name, size_t string,
                      struct entry *entry) {
    char *name = read_name(self, string);
    if (*name) /* an optional output that is left out has no name */
        map_put(by_name, name, entry);
    free(name);
}

static struct entry *get_entry(struct translator *self, const struct map *by_name, size_t string) {
    char *name = read_name(self, string);
    struct entry *entry = map_get(by_name, name);
    free(name);
    return entry;
}

/* The name of a node's next input, or of the next value that its subgraphs use; 0 after the last.
 */
static size_t next_input(struct flatbuffer *file, struct entry *entry) {
    struct flatbuffer_vector own = flatbuffer_children(file, entry->table, ORT_NODE_INPUTS),
                             implicit =
                                 flatbuffer_children(file, entry->table, ORT_NODE_IMPLICIT_INPUTS);
    size_t index = entry->inputs_seen++;
    if (index < own.count)
        return flatbuffer_at(file, own, index);
    return index - own.count < implicit.count ? flatbuffer_at(file, implicit, index - own.count)
                                              : 0;
}

/* Adds the node after those that it depends on. A graph is too deep for recursion. */
static void add_in_order(struct translator *self, struct entry *last, const struct map *producers,
                         struct text *out) {
    VEC(struct entry *) path = {0};
    for (struct entry *next = last; next || path.count;) {
        if (next && !next->visited) {
            next->visited = true;
            vec_push(&path, next);
        }
        size_t input = path.count ? next_input(&self->file, path.at[path.count - 1]) : 0;
        next = input ? get_entry(self, producers, input) : NULL;
        if (!input && path.count)
            add_table(self, GRAPH_NODE, path.at[--path.count]->table, node, out);
    }
    free(path.at);
}

static void add_nodes(struct translator *self, size_t graph, struct text *out) {
    struct flatbuffer *file = &self->file;
    struct flatbuffer_vector nodes = flatbuffer_children(file, graph, ORT_GRAPH_NODES);
    struct entry *entries = memory_new(nodes.count, sizeof *entries);
    struct map producers = {0};
    for (size_t i = 0; i < nodes.count; i++) {
        entries[i].table = flatbuffer_at(file, nodes, i);
        struct flatbuffer_vector outputs =
            flatbuffer_children(file, entries[i].table, ORT_NODE_OUTPUTS);
        for (size_t j = 0; j < outputs.count; j++)
            put_entry(self, &producers, flatbuffer_at(file, outputs, j), &entries[i]);
    }
    for (size_t i = 0; i < nodes.count; i++)
        add_in_order(self, &entries[i], &producers, out);
    map_free(&producers);
    free(entries);
}

static void add_named_values(struct translator *self, struct flatbuffer_vector names,
                             const struct map *by_name, uint64_t number, struct text *out) {
    for (size_t i = 0; i < names.count; i++) {
        const struct entry *entry = get_entry(self, by_name, flatbuffer_at(&self->file, names, i));
        self->file.broken |= !entry;
        add_table(self, number, entry ? entry->table : 0, value, out);
    }
}

static void add_inputs_and_outputs(struct translator *self, size_t graph, struct text *out) {
    struct flatbuffer *file = &self->file;
    struct flatbuffer_vector values = flatbuffer_children(file, graph, ORT_GRAPH_VALUES);
    struct entry *entries = memory_new(values.count, sizeof *entries);
    struct map by_name = {0};
    for (size_t i = 0; i < values.count; i++) {
        entries[i].table = flatbuffer_at(file, values, i);
        put_entry(self, &by_name, flatbuffer_child(file, entries[i].table, ORT_VALUE_NAME),
                  &entries[i]);
    }
    add_named_values(self, flatbuffer_children(file, graph, ORT_GRAPH_INPUTS), &by_name,
                     GRAPH_INPUT, out);
    add_named_values(self, flatbuffer_children(file, graph, ORT_GRAPH_OUTPUTS), &by_name,
                     GRAPH_OUTPUT, out);
    map_free(&by_name);
    free(entries);
}

/* A graph that is nested too deep stays empty, and the ONNX reader refuses it. */
static void add_graph(struct translator *self, uint64_t number, size_t graph, struct text *out) {
    struct text message = {0};
    if (self->depth++ <= ONNX_MAX_NESTING) {
        add_fields(self, graph, initializers, &message);
        add_nodes(self, graph, &message);
        add_inputs_and_outputs(self, graph, &message);
    }
    self->depth--;
    protobuf_add_bytes(out, number, message.data, message.length);
    free(message.data);
}

static void add_object(struct translator *self, const struct rule *rule, size_t object,
                       struct text *out) {
    if (!object || !spend(self, 0))
        return;
    if (rule->form == FORM_GRAPH) {
        add_graph(self, rule->number, object, out);
    } else if (rule->form == FORM_INLINE) {
        add_fields(self, object, rule->rules, out);
    } else if (rule->rules) {
        add_table(self, rule->number, object, rule->rules, out);
    } else if (rule->form == FORM_FLOATS) { /* packed in both formats */
        struct flatbuffer_vector floats = flatbuffer_vector(&self->file, object, sizeof(float));
        if (spend(self, floats.count * sizeof(float)))
            protobuf_add_bytes(out, rule->number, self->file.bytes + floats.first,
                               floats.count * sizeof(float));
    } else {
        struct protobuf bytes =
            read_bytes(self, object, rule->form == FORM_DATA ? MAX_TENSOR_BYTES : SIZE_MAX);
        if (bytes.left || rule->form == FORM_STRING)
            protobuf_add_bytes(out, rule->number, bytes.at, bytes.left);
    }
}

static void add_repeated(struct translator *self, const struct rule *rule, size_t table,
                         struct text *out) {
    struct flatbuffer *file = &self->file;
    if (rule->form == FORM_INT64) {
        size_t size = sizeof(int64_t);
        struct flatbuffer_vector numbers =
            flatbuffer_vector(file, flatbuffer_child(file, table, rule->field), size);
        for (size_t i = 0; i < numbers.count && spend(self, size); i++)
            protobuf_add_integer(out, rule->number,
                                 flatbuffer_number(file, numbers.first + i * size, size));
        return;
    }
    struct flatbuffer_vector objects = flatbuffer_children(file, table, rule->field);
    for (size_t i = 0; i < objects.count; i++)
        add_object(self, rule, flatbuffer_at(file, objects, i), out);
}

static void add_fields(struct translator *self, size_t table, const struct rule *rules,
                       struct text *out) {
    struct flatbuffer *file = &self->file;
    for (const struct rule *rule = rules; rule->form && spend(self, 0); rule++) {
        size_t size = rule->form == FORM_INT32 ? sizeof(int32_t) : sizeof(int64_t);
        if (rule->kind && flatbuffer_scalar(file, table, rule->kind_field, 1) != rule->kind)
            continue;
        if (rule->repeated)
            add_repeated(self, rule, table, out);
        else if (rule->form == FORM_INT32 || rule->form == FORM_INT64)
            protobuf_add_integer(out, rule->number,
                                 flatbuffer_scalar(file, table, rule->field, size));
        else
            add_object(self, rule, flatbuffer_child(file, table, rule->field), out);
    }
}

bool ort_format_matches(const void *bytes, size_t length) {
    return length >= 8 && memcmp((const char *)bytes + 4, "ORTM", 4) == 0;
}

bool ort_format_to_onnx(const void *bytes, size_t length, struct text *onnx, struct error *error) {
    struct translator self = {{bytes, length, false},
                              .budget = length < MAX_ONNX_BYTES / MAX_GROWTH ? length * MAX_GROWTH
                                                                             : MAX_ONNX_BYTES};
    size_t session = flatbuffer_root(&self.file);
    add_fields(&self, flatbuffer_child(&self.file, session, ORT_SESSION_MODEL), model, onnx);
    return !self.file.broken ||
           error_set(error, "an .ort file that is damaged or cut short; convert or fetch it again");
}
