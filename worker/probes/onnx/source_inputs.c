#include "worker/probes/onnx/source_inputs.h"

static bool match_by_position(const struct onnx_values *own, const struct strings *names) {
    for (size_t i = 0; names->count == own->count && i < own->count; i++)
        if (!strings_has(names, own->at[i].name))
            return true;
    return false;
}

/* The sample file's array for one of the source's inputs. */
static const char *array_for(const cJSON *inputs, const char *name) {
    const cJSON *pair;
    cJSON_ArrayForEach (pair, json_get(inputs, "names"))
        if (text_equal(pair->valuestring, name))
            return pair->string;
    return name;
}

/* A lone input takes a lone array whatever their names. */
static void map_arrays(cJSON *entry, const struct onnx_values *own, const struct strings *names) {
    const cJSON *inputs = json_get(entry, "inputs");
    if (!inputs || (own->count == 1 && !json_get(inputs, "names")))
        return;
    cJSON *mapped = cJSON_CreateObject();
    cJSON_AddStringToObject(mapped, "file", json_text(inputs, "file", inputs->valuestring));
    for (size_t i = 0; i < own->count; i++)
        cJSON_AddStringToObject(json_section(mapped, "names"), array_for(inputs, names->at[i]),
                                own->at[i].name);
    json_set(entry, "inputs", mapped);
}

static void warn_of_positions(const struct onnx_values *own, const struct strings *names,
                              struct reply *reply) {
    struct text pairs = {0};
    for (size_t i = 0; i < own->count; i++)
        text_add_item(&pairs, ", ", "\"%s\" as \"%s\"", own->at[i].name, names->at[i]);
    reply_warn(reply, "Matching its inputs to its source's by position: %s", pairs.data);
    free(pairs.data);
}

static void offer_check(struct model_inputs *inputs, const cJSON *entry, const cJSON *source,
                        struct reply *reply) {
    struct input_list *list = &inputs->list;
    size_t check_items = (size_t)json_integer(source, "check_items", 0);
    list->check_items = check_items < list->items ? check_items : 0;
    reply_number(reply, "check_items",
                 (double)(list->check_items ? list->check_items : list->items));
    if (inputs->samples.format)
        reply_number(reply, "given_items", json_number(source, "given_items", (double)list->items));
    if (json_get(entry, "group"))
        reply_number(reply, "inputs_digest", input_list_digest(list));
}

bool source_inputs_load(struct model_inputs *inputs, const struct onnx_file *file, cJSON *entry,
                        const cJSON *source, struct reply *reply) {
    struct strings names = {0};
    json_read_strings(json_get(source, "input_names"), &names);
    bool by_position = match_by_position(&file->inputs, &names);
    if (json_get(source, "inputs"))
        json_set(entry, "inputs", cJSON_Duplicate(json_get(source, "inputs"), true));
    if (by_position)
        map_arrays(entry, &file->inputs, &names);
    bool ok = model_inputs_load(inputs, file, entry, reply);
    for (size_t i = 0; ok && by_position && i < names.count; i++)
        inputs->list.at[i].stream = generator_stream(names.at[i]);
    if (ok && by_position && names.count > 1)
        warn_of_positions(&file->inputs, &names, reply);
    if (ok)
        offer_check(inputs, entry, source, reply);
    strings_free(&names);
    return ok;
}
