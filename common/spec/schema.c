#include "common/spec/schema.h"

#include "common/spec/keys.h"

static cJSON *from_shape(const struct shape *shape, const struct spec_strategies *strategies);

static cJSON *object_of(const char *key, cJSON *value) {
    cJSON *object = cJSON_CreateObject();
    cJSON_AddItemToObject(object, key, value);
    return object;
}

static cJSON *reference(const char *name) {
    char *target = text_format("#/definitions/%s", name);
    cJSON *schema = object_of("$ref", cJSON_CreateString(target));
    free(target);
    return schema;
}

static cJSON *one_or_list(cJSON *element, cJSON *list) {
    cJSON *schema = cJSON_CreateObject();
    json_append(schema, "anyOf", element);
    json_append(schema, "anyOf", list);
    return schema;
}

static cJSON *from_key(const struct key *key, const struct spec_strategies *strategies) {
    cJSON *schema = from_shape(key->shape, strategies);
    cJSON_AddStringToObject(schema, "description", key->help);
    if (key->fallback)
        cJSON_AddItemToObject(schema, "default", cJSON_Parse(key->fallback));
    return schema;
}

static void add_record(cJSON *schema, const struct shape *record,
                       const struct spec_strategies *strategies) {
    cJSON *properties = cJSON_AddObjectToObject(schema, "properties");
    for (const struct key *key = record->keys; key->name; key++) {
        cJSON_AddItemToObject(properties, key->name, from_key(key, strategies));
        if (key->required)
            json_append(schema, "required", cJSON_CreateString(key->name));
    }
    for (const struct key *key = record->more_keys; key && key->name; key++)
        cJSON_AddItemToObject(properties, key->name, reference(key->name));
    cJSON_AddFalseToObject(schema, "additionalProperties");
}

static void add_strategies(cJSON *schema, strategy_list *list,
                           const struct spec_strategies *strategies) {
    cJSON *names = cJSON_CreateObject();
    json_append(schema, "anyOf", names);
    for (size_t i = 0; list(i); i++) {
        struct strategy_shape shape;
        shape_of_strategy(&shape, list(i));
        cJSON *object = from_shape(&shape.record, strategies);
        for (size_t j = 0; shape.keys[1 + j].name; j++)
            cJSON_AddNumberToObject(
                json_get(json_get(object, "properties"), shape.keys[1 + j].name), "default",
                list(i)->params[j].fallback);
        json_append(names, "enum", cJSON_CreateString(list(i)->name));
        json_append(schema, "anyOf", object);
    }
}

static cJSON *from_shape(const struct shape *shape, const struct spec_strategies *strategies) {
    if (shape->kind == SHAPE_MODEL)
        return reference("model");
    cJSON *schema = cJSON_CreateObject();
    if (shape_kinds[shape->kind].schema_type)
        cJSON_AddStringToObject(schema, "type", shape_kinds[shape->kind].schema_type);
    for (size_t i = 0; shape->words && shape->words[i]; i++)
        json_append(schema, "enum", cJSON_CreateString(shape->words[i]));
    for (size_t i = 0; shape->choices && shape->choices[i]; i++)
        json_append(schema, "anyOf", from_shape(shape->choices[i], strategies));
    switch (shape->kind) {
    case SHAPE_INTEGER:
    case SHAPE_NUMBER:
        cJSON_AddNumberToObject(schema, "minimum", shape->min);
        cJSON_AddNumberToObject(schema, "maximum", shape->max);
        break;
    case SHAPE_TEXT:
        cJSON_AddNumberToObject(schema, "minLength", shape->min);
        break;
    case SHAPE_LIST:
        cJSON_AddItemToObject(schema, "items", from_shape(shape->element, strategies));
        cJSON_AddNumberToObject(schema, "minItems", shape->min);
        cJSON_AddNumberToObject(schema, "maxItems", shape->max);
        break;
    case SHAPE_MAP:
        cJSON_AddItemToObject(schema, "additionalProperties",
                              from_shape(shape->element, strategies));
        cJSON_AddNumberToObject(schema, "maxProperties", shape->max);
        break;
    case SHAPE_RECORD:
        add_record(schema, shape, strategies);
        break;
    case SHAPE_MEASURE:
    case SHAPE_SEARCH:
        add_strategies(schema,
                       shape->kind == SHAPE_MEASURE ? strategies->measures : strategies->searches,
                       strategies);
        break;
    default:
        break;
    }
    return shape->bare ? one_or_list(from_shape(shape->element, strategies), schema) : schema;
}

/* Takes ownership of a schema of words, and allows one of them or a list. */
static cJSON *some_of(cJSON *words) {
    cJSON *list = object_of("items", cJSON_Duplicate(words, true));
    cJSON_AddStringToObject(list, "type", "array");
    return one_or_list(words, list);
}

/* `kinds` has a bit for each model_kind. */
static cJSON *backend_schema(unsigned kinds) {
    struct strings names = backend_names(kinds);
    cJSON *schema = object_of("enum", json_from_strings(&names));
    strings_free(&names);
    return schema;
}

/* The rules that apply to only one kind of model. */
static cJSON *kind_rules(enum model_kind kind) {
    cJSON *rules = cJSON_CreateObject();
    json_append(rules, "required", cJSON_CreateString(model_kinds[kind].name));
    cJSON *properties = cJSON_AddObjectToObject(rules, "properties");
    for (enum model_kind other = 0; other < MODEL_KIND_COUNT; other++)
        if (other != kind)
            cJSON_AddFalseToObject(properties, model_kinds[other].name);
    for (const struct key *key = keys_of_model.more_keys; key->name; key++)
        if (!keys_apply(key, kind))
            cJSON_AddFalseToObject(properties, key->name);
    if (!model_kinds[kind].own_probe) {
        cJSON_AddItemToObject(properties, "backends", some_of(backend_schema(1U << kind)));
        cJSON_AddItemToObject(properties, "baseline", backend_schema(1U << kind));
    }
    if (!model_kinds[kind].tensor_parallel)
        cJSON_AddItemToObject(properties, "parallel",
                              some_of(object_of("const", cJSON_CreateString("data"))));
    return rules;
}

cJSON *spec_json_schema(const struct spec_strategies *strategies) {
    cJSON *schema =
        object_of("$schema", cJSON_CreateString("http://json-schema.org/draft-07/schema#"));
    cJSON_AddStringToObject(schema, "title", "batchsweep spec");
    cJSON_AddStringToObject(schema, "type", "object");
    add_record(schema, &keys_of_spec, strategies);
    json_append(schema, "allOf",
                object_of("properties", object_of("backends", some_of(backend_schema(~0U)))));

    cJSON *definitions = cJSON_AddObjectToObject(schema, "definitions");
    cJSON *model = from_shape(&keys_of_model, strategies);
    for (enum model_kind kind = 0; kind < MODEL_KIND_COUNT; kind++)
        json_append(model, "anyOf", kind_rules(kind));
    cJSON_AddItemToObject(definitions, "model", model);
    for (const struct key *key = keys_of_model.more_keys; key->name; key++)
        cJSON_AddItemToObject(definitions, key->name, from_key(key, strategies));
    return schema;
}
