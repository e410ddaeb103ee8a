#include "tests/unit/unit.h"

#include "common/onnx/onnx_file.h"
#include "common/onnx/onnx_flow.h"

static void add_varint(struct text *message, uint64_t value) {
    do {
        unsigned char byte = (value & 0x7F) | (value > 0x7F ? 0x80 : 0);
        text_add_bytes(message, &byte, 1);
    } while (value >>= 7);
}

/* Each builder takes over the messages that it is given. */
static struct text integer(uint64_t number, uint64_t value) {
    struct text field = {0};
    add_varint(&field, number << 3);
    add_varint(&field, value);
    return field;
}

static struct text nest(uint64_t number, const struct text *parts, size_t count) {
    struct text field = {0};
    size_t length = 0;
    for (size_t i = 0; i < count; i++)
        length += parts[i].length;
    add_varint(&field, number << 3 | 2);
    add_varint(&field, length);
    for (size_t i = 0; i < count; i++) {
        text_add_bytes(&field, parts[i].data, parts[i].length);
        free(parts[i].data);
    }
    return field;
}

#define NEST(number, ...)                                                                          \
    nest(number, (struct text[]){__VA_ARGS__}, COUNT_OF(((struct text[]){__VA_ARGS__})))

static struct text string(uint64_t number, const char *value) {
    struct text bytes = {0};
    text_add(&bytes, value);
    return NEST(number, bytes);
}

static struct text external(uint64_t number, const char *name, const char *file) {
    return NEST(
        number, integer(TENSOR_DIMS, 50), integer(TENSOR_DIMS, 4), integer(TENSOR_DATA_TYPE, 10),
        string(TENSOR_NAME, name), integer(TENSOR_DATA_LOCATION, 1),
        NEST(TENSOR_EXTERNAL_DATA, string(ENTRY_KEY, "location"), string(ENTRY_VALUE, file)));
}

static struct text input(const char *name) {
    struct text shape = NEST(TYPE_SHAPE, NEST(SHAPE_DIM, string(DIM_PARAM, "batch")),
                             NEST(SHAPE_DIM, integer(DIM_VALUE, 3)), string(SHAPE_DIM, ""));
    return NEST(GRAPH_INPUT, string(VALUE_NAME, name),
                NEST(VALUE_TYPE, NEST(TYPE_TENSOR, integer(TYPE_ELEMENT, 7), shape)));
}

/* A branch looks up `ids`, cast, along the last axis of the outer graph's table. */
static struct text example(void) {
    struct text gather = NEST(GRAPH_NODE, string(NODE_INPUT, "table"), string(NODE_INPUT, "cast"),
                              string(NODE_OP_TYPE, "Gather"),
                              NEST(NODE_ATTRIBUTE, string(ATTRIBUTE_NAME, "axis"),
                                   integer(ATTRIBUTE_INTEGER, UINT64_MAX)));
    struct text branch =
        NEST(ATTRIBUTE_GRAPH, gather, external(GRAPH_INITIALIZER, "inner", "b.bin"),
             external(GRAPH_INITIALIZER, "again", "a.bin"));
    return NEST(MODEL_GRAPH, input("ids"), input("table"),
                external(GRAPH_INITIALIZER, "table", "a.bin"),
                NEST(GRAPH_NODE, string(NODE_INPUT, "ids"), string(NODE_OUTPUT, "cast"),
                     string(NODE_OP_TYPE, "Cast")),
                NEST(GRAPH_NODE, NEST(NODE_ATTRIBUTE, branch),
                     NEST(NODE_ATTRIBUTE, external(ATTRIBUTE_TENSOR, "", "c.bin"))));
}

/* Returns "" for a model that parses. */
static struct error parse(const char *bytes, size_t length) {
    char *exact = memory_copy(bytes, length, 1);
    struct onnx_file model;
    struct error error = {0};
    bool ok = onnx_file_parse(exact, length, &model, &error);
    assert_true(ok == !error.message[0]);
    onnx_file_free(&model);
    free(exact);
    return error;
}

UNIT_TEST(inputs_and_weight_files_are_found_in_every_place) {
    struct text bytes = example();
    struct onnx_file model;
    struct error error = {0};
    assert_true(onnx_file_parse(bytes.data, bytes.length, &model, &error));
    assert_int_equal(model.inputs.count, 1);
    const struct onnx_value *ids = model.inputs.at;
    assert_int_equal(ids->index_range, 4);
    assert_int_equal(ids->axes.count, 3);
    assert_string_equal(ids->axes.at[0].name, "batch");
    assert_int_equal(ids->axes.at[1].size, 3);
    assert_string_equal(ids->axes.at[2].name, "ids:2");
    assert_int_equal(model.weight_type, 10);
    assert_int_equal(model.external_files.count, 3);
    assert_true(strings_has(&model.external_files, "b.bin") &&
                strings_has(&model.external_files, "c.bin"));
    onnx_file_free(&model);
    free(bytes.data);
}

UNIT_TEST(damage_is_refused_or_harmless) {
    struct text bytes = example();
    for (size_t at = 0; at < bytes.length; at++) {
        struct error error = parse(bytes.data, at);
        assert_contains(error.message, "not an ONNX model");
        for (int bit = 0; bit < 8; bit++) {
            bytes.data[at] ^= (char)(1 << bit);
            parse(bytes.data, bytes.length);
            bytes.data[at] ^= (char)(1 << bit);
        }
    }
    free(bytes.data);
}

UNIT_TEST(nesting_is_limited) {
    struct text graph = input("x");
    for (int depth = 0; depth <= ONNX_MAX_NESTING; depth++)
        graph = NEST(GRAPH_NODE, NEST(NODE_ATTRIBUTE, NEST(ATTRIBUTE_GRAPH, graph)));
    struct text bytes = NEST(MODEL_GRAPH, graph);
    struct error error = parse(bytes.data, bytes.length);
    assert_contains(error.message, "nested more than");
    free(bytes.data);
}

UNIT_TEST(a_pointer_file_says_how_to_get_the_model) {
    const char *pointer = "version https://git-lfs.github.com/spec/v1\n";
    struct error error = parse(pointer, strlen(pointer));
    assert_contains(error.message, "git lfs pull");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inputs_and_weight_files_are_found_in_every_place),
        cmocka_unit_test(damage_is_refused_or_harmless),
        cmocka_unit_test(nesting_is_limited),
        cmocka_unit_test(a_pointer_file_says_how_to_get_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
