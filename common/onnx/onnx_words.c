#include "common/onnx/onnx_words.h"

#include "common/onnx/onnx_flow.h"

enum {
    MAX_COLUMNS = 1024,
    MAX_WORDS = 1024,   /* of a column */
    MAX_STEPS = 1 << 22 /* columns followed and bytes copied; the rest get no words */
};

/* The inputs' columns that a value holds, in its own order. */
struct selection {
    VEC(struct onnx_column *) columns;
};

struct search {
    struct map constants; /* name -> its tensor, in `tensors` */
    struct map by_name;   /* of a value -> its selection, in `selections` */
    VEC(struct protobuf *) tensors;
    VEC(struct selection *) selections;
    size_t steps;
    bool of_strings; /* else it follows the other inputs */
};

static void *get(const struct map *map, struct protobuf name) {
    char *key = protobuf_text(name);
    void *value = map_get(map, key);
    free(key);
    return value;
}

static void put(struct map *map, struct protobuf name, void *value) {
    char *key = protobuf_text(name);
    map_put(map, key, value);
    free(key);
}

static void add_constant(struct search *search, struct protobuf name, struct protobuf tensor) {
    vec_push(&search->tensors, memory_copy(&tensor, 1, sizeof tensor));
    put(&search->constants, name, search->tensors.at[search->tensors.count - 1]);
}

static struct selection *new_selection(struct search *search) {
    vec_push(&search->selections, memory_new(1, sizeof(struct selection)));
    return search->selections.at[search->selections.count - 1];
}

static void select_column(struct search *search, struct selection *to, const struct selection *from,
                          uint64_t index) {
    if (index < from->columns.count && search->steps++ < MAX_STEPS)
        vec_push(&to->columns, from->columns.at[index]);
}

/* The columns of all of a node's inputs, as a Concat joins them. NULL if it has none. */
static struct selection *select_inputs(struct search *search, struct protobuf node) {
    struct selection *joined = NULL;
    struct protobuf_field field;
    while (protobuf_next_of(&node, NODE_INPUT, &field)) {
        const struct selection *input = get(&search->by_name, field.bytes);
        for (size_t i = 0; input && i < input->columns.count && search->steps < MAX_STEPS; i++)
            select_column(search, joined ? joined : (joined = new_selection(search)), input, i);
    }
    return joined;
}

/* The columns that a node's second input lists, if that is a constant of int64; else all. */
static struct selection *select_listed(struct search *search, struct protobuf node,
                                       struct selection *all) {
    struct protobuf_field field = {0};
    for (int i = 0; i < 2; i++)
        protobuf_next_of(&node, NODE_INPUT, &field);
    const struct protobuf *constant = get(&search->constants, field.bytes);
    if (!constant)
        return all;
    struct selection *listed = new_selection(search);
    struct protobuf raw = protobuf_find(*constant, TENSOR_RAW_DATA).bytes,
                    packed = protobuf_find(*constant, TENSOR_INT64_DATA).bytes;
    for (size_t at = 0; at + sizeof(int64_t) <= raw.left && at < MAX_COLUMNS * sizeof(int64_t);
         at += sizeof(int64_t))
        select_column(search, listed, all, raw.at[at] | (uint64_t)raw.at[at + 1] << 8);
    for (uint64_t index; listed->columns.count < MAX_COLUMNS && protobuf_varint(&packed, &index);)
        select_column(search, listed, all, index);
    return listed->columns.count ? listed : all;
}

static void add_words(struct search *search, struct onnx_column *column,
                      struct protobuf attribute) {
    struct protobuf_field field;
    while (column->words.count < MAX_WORDS && search->steps < MAX_STEPS &&
           protobuf_next_of(&attribute, ATTRIBUTE_STRINGS, &field)) {
        strings_take(&column->words, protobuf_text(field.bytes));
        search->steps += field.bytes.left + 1;
    }
}

/* Notes what the node does with the columns. True if it turns them into numbers. */
static bool read_use(struct search *search, struct protobuf node, struct protobuf op,
                     const struct selection *selection) {
    static const char *const lists[] = {"cats_strings", "keys_strings", "classes_strings",
                                        "pool_strings"};
    struct protobuf words = {.broken = node.broken};
    for (size_t i = 0; i < COUNT_OF(lists) && !words.left; i++)
        words = onnx_flow_attribute(node, lists[i]);
    bool parses =
        protobuf_is(op, "Cast") &&
        protobuf_find(onnx_flow_attribute(node, "to"), ATTRIBUTE_INTEGER).integer != ONNX_STRING;
    for (size_t i = 0; i < selection->columns.count; i++) {
        struct onnx_column *column = selection->columns.at[i];
        if (column->words.count)
            continue;
        column->is_text |= protobuf_is(op, "Tokenizer") || protobuf_is(op, "StringSplit");
        column->is_number |= parses;
        add_words(search, column, words);
    }
    return parses || words.left;
}

/* Notes an encoder's categories. True unless the node passes the numbers on as they are. */
static bool read_numeric_use(struct search *search, struct protobuf node, struct protobuf op,
                             const struct selection *selection) {
    static const char *const movers[] = {"ArrayFeatureExtractor",
                                         "Cast",
                                         "Concat",
                                         "Flatten",
                                         "Gather",
                                         "Identity",
                                         "Reshape",
                                         "Slice",
                                         "Split",
                                         "Squeeze",
                                         "Unsqueeze"};
    for (size_t i = 0; i < COUNT_OF(movers); i++)
        if (protobuf_is(op, movers[i]))
            return false;
    struct protobuf listed =
        onnx_flow_attribute(node, protobuf_is(op, "OneHotEncoder") ? "cats_int64s" : "keys_int64s");
    for (size_t i = 0; listed.left && i < selection->columns.count && search->steps < MAX_STEPS;
         i++) {
        struct onnx_column *column = selection->columns.at[i];
        struct protobuf_field field;
        if (column->categories.count)
            continue;
        search->steps += listed.left;
        for (struct protobuf rest = listed; protobuf_next_of(&rest, ATTRIBUTE_INTEGERS, &field);)
            for (bool single = !field.delimited;
                 single || protobuf_varint(&field.bytes, &field.integer); single = false)
                vec_push(&column->categories, (int64_t)field.integer);
    }
    return true;
}

static void follow(struct search *search, struct protobuf node) {
    struct protobuf op = protobuf_find(node, NODE_OP_TYPE).bytes;
    if (protobuf_is(op, "Constant"))
        add_constant(search, protobuf_find(node, NODE_OUTPUT).bytes,
                     protobuf_find(onnx_flow_attribute(node, "value"), ATTRIBUTE_TENSOR).bytes);
    struct selection *selection = select_inputs(search, node);
    if (!selection ||
        (search->of_strings ? read_use : read_numeric_use)(search, node, op, selection) ||
        protobuf_is(op, "Shape"))
        return;
    /* Converters slice one column at a time, so a Slice's start is that column. */
    if (protobuf_is(op, "Gather") || protobuf_is(op, "ArrayFeatureExtractor") ||
        protobuf_is(op, "Slice"))
        selection = select_listed(search, node, selection);
    struct protobuf_field field;
    for (size_t i = 0; protobuf_next_of(&node, NODE_OUTPUT, &field); i++) {
        struct selection *output = protobuf_is(op, "Split") ? new_selection(search) : selection;
        if (output != selection)
            select_column(search, output, selection, i);
        put(&search->by_name, field.bytes, output);
    }
}

static void add_input(struct search *search, struct onnx_value *input) {
    int64_t last = input->axes.count > 1 ? input->axes.at[input->axes.count - 1].size : 1;
    size_t count = last > 1 && last <= MAX_COLUMNS && search->steps < MAX_STEPS ? (size_t)last : 1;
    search->steps += count;
    input->columns.at = memory_new(count, sizeof *input->columns.at);
    input->columns.count = count;
    struct selection *selection = new_selection(search);
    for (size_t i = 0; i < count; i++)
        vec_push(&selection->columns, &input->columns.at[i]);
    map_put(&search->by_name, input->name, selection);
}

static void search_graph(struct protobuf graph, struct onnx_values *inputs, bool of_strings) {
    struct search search = {.of_strings = of_strings};
    for (size_t i = 0; i < inputs->count; i++)
        if ((inputs->at[i].type == ONNX_STRING) == of_strings)
            add_input(&search, &inputs->at[i]);
    if (!search.selections.count)
        return;
    struct protobuf_field field;
    for (struct protobuf rest = graph; protobuf_next_of(&rest, GRAPH_INITIALIZER, &field);)
        add_constant(&search, protobuf_find(field.bytes, TENSOR_NAME).bytes, field.bytes);
    while (protobuf_next_of(&graph, GRAPH_NODE, &field))
        follow(&search, field.bytes);
    for (size_t i = 0; i < search.selections.count; i++) {
        free(search.selections.at[i]->columns.at);
        free(search.selections.at[i]);
    }
    for (size_t i = 0; i < search.tensors.count; i++)
        free(search.tensors.at[i]);
    free(search.selections.at);
    free(search.tensors.at);
    map_free(&search.constants);
    map_free(&search.by_name);
}

void onnx_words_find(struct protobuf graph, struct onnx_values *inputs) {
    search_graph(graph, inputs, true);
    search_graph(graph, inputs, false);
    for (size_t at = 0; at < inputs->count; at++) {
        struct onnx_value *input = &inputs->at[at];
        bool needed = input->type == ONNX_STRING;
        for (size_t i = 0; i < input->columns.count; i++)
            needed |= input->columns.at[i].categories.count > 0;
        input->columns.count = needed ? input->columns.count : 0;
    }
}

void onnx_words_free(struct onnx_value *input) {
    for (size_t i = 0; i < input->columns.count; i++) {
        strings_free(&input->columns.at[i].words);
        free(input->columns.at[i].categories.at);
    }
    free(input->columns.at);
}
