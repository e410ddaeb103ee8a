/* The keys' shapes as a JSON Schema, draft 7, which editors know best. */
#include "common/spec/keys.h"
#include "common/spec/strategy_shape.h"

static cJSON *from_shape(const struct shape *shape, const struct spec_strategies *strategies);

static cJSON *holding(const char *key, cJSON *value) {
    cJSON *object = cJSON_CreateObject();
    cJSON_AddItemToObject(object, key, value);
    return object;
}

static void append(cJSON *object, const char *key, cJSON *value) {
    cJSON *list = json_get(object, key);
    cJSON_AddItemToArray(list ? list : cJSON_AddArrayToObject(object, key), value);
}

static cJSON *reference(const char *name) {
    char *target = text_format("#/definitions/%s", name);
    cJSON *schema = holding("$ref", cJSON_CreateString(target));
    free(target);
    return schema;
}

static cJSON *one_or_list(cJSON *element, cJSON *list) {
    cJSON *schema = cJSON_CreateObject();
    append(schema, "anyOf", element);
    append(schema, "anyOf", list);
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
            append(schema, "required", cJSON_CreateString(key->name));
    }
    for (const struct key *key = record->more_keys; key && key->name; key++)
        cJSON_AddItemToObject(properties, key->name, reference(key->name));
    cJSON_AddFalseToObject(schema, "additionalProperties");
}

static void add_strategies(cJSON *schema, strategy_list *list,
                           const struct spec_strategies *strategies) {
    cJSON *names = cJSON_CreateObject();
    append(schema, "anyOf", names);
    for (size_t i = 0; list(i); i++) {
        struct strategy_shape shape;
        strategy_shape_init(&shape, list(i));
        cJSON *object = from_shape(&shape.record, strategies);
        for (size_t j = 0; shape.keys[1 + j].name; j++)
            cJSON_AddNumberToObject(
                json_get(json_get(object, "properties"), shape.keys[1 + j].name), "default",
                list(i)->params[j].fallback);
        append(names, "enum", cJSON_CreateString(list(i)->name));
        append(schema, "anyOf", object);
    }
}

static cJSON *from_shape(const struct shape *shape, const struct spec_strategies *strategies) {
    static const char *const types[SHAPE_MODEL + 1] = {
        [SHAPE_NULL] = "null",     [SHAPE_BOOL] = "boolean",  [SHAPE_INTEGER] = "integer",
        [SHAPE_NUMBER] = "number", [SHAPE_TEXT] = "string",   [SHAPE_LIST] = "array",
        [SHAPE_MAP] = "object",    [SHAPE_RECORD] = "object", [SHAPE_OBJECT] = "object"};
    if (shape->kind == SHAPE_MODEL)
        return reference("model");
    cJSON *schema = cJSON_CreateObject();
    if (types[shape->kind])
        cJSON_AddStringToObject(schema, "type", types[shape->kind]);
    for (size_t i = 0; shape->words && shape->words[i]; i++)
        append(schema, "enum", cJSON_CreateString(shape->words[i]));
    for (size_t i = 0; shape->choices && shape->choices[i]; i++)
        append(schema, "anyOf", from_shape(shape->choices[i], strategies));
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

/* Takes over a schema of words, and allows one of them or a list. */
static cJSON *some_of(cJSON *words) {
    cJSON *list = holding("items", cJSON_Duplicate(words, true));
    cJSON_AddStringToObject(list, "type", "array");
    return one_or_list(words, list);
}

/* `kinds` has a bit for each model_kind. */
static cJSON *backend_names(unsigned kinds) {
    cJSON *names = cJSON_CreateObject();
    for (size_t i = 0; backend_at(i); i++)
        if (backend_at(i)->models & kinds)
            append(names, "enum", cJSON_CreateString(backend_at(i)->name));
    return names;
}

/* What holds only for one kind of model. */
static cJSON *kind_rules(enum model_kind kind) {
    cJSON *rules = cJSON_CreateObject();
    append(rules, "required", cJSON_CreateString(keys_kind_name(kind)));
    cJSON *properties = cJSON_AddObjectToObject(rules, "properties");
    for (enum model_kind other = 0; other < (enum model_kind)KEYS_KIND_COUNT; other++)
        if (other != kind)
            cJSON_AddFalseToObject(properties, keys_kind_name(other));
    for (const struct key *key = keys_of_model.more_keys; key->name; key++)
        if (!keys_apply(key, kind))
            cJSON_AddFalseToObject(properties, key->name);
    if (kind != MODEL_COMMAND) {
        cJSON_AddItemToObject(properties, "backends", some_of(backend_names(1U << kind)));
        cJSON_AddItemToObject(properties, "baseline", backend_names(1U << kind));
    }
    if (!keys_kind_shards(kind))
        cJSON_AddItemToObject(properties, "parallel",
                              some_of(holding("const", cJSON_CreateString("data"))));
    return rules;
}

cJSON *spec_json_schema(const struct spec_strategies *strategies) {
    cJSON *schema =
        holding("$schema", cJSON_CreateString("http://json-schema.org/draft-07/schema#"));
    cJSON_AddStringToObject(schema, "title", "batchsweep spec");
    cJSON_AddStringToObject(schema, "type", "object");
    add_record(schema, &keys_of_spec, strategies);
    append(schema, "allOf",
           holding("properties", holding("backends", some_of(backend_names(~0U)))));

    cJSON *definitions = cJSON_AddObjectToObject(schema, "definitions");
    cJSON *model = from_shape(&keys_of_model, strategies);
    for (enum model_kind kind = 0; kind < (enum model_kind)KEYS_KIND_COUNT; kind++)
        append(model, "anyOf", kind_rules(kind));
    cJSON_AddItemToObject(definitions, "model", model);
    for (const struct key *key = keys_of_model.more_keys; key->name; key++)
        cJSON_AddItemToObject(definitions, key->name, from_key(key, strategies));
    return schema;
}
