#include "common/spec/groups.h"

#include "common/util/map.h"

/* Takes over the value. `identity` is the text that stands for it in the member's hashes. */
static void borrow(struct spec_model *member, const char *key, cJSON *value, const char *identity) {
    char *longer = text_format("%s\n%s %s", member->identity, key, identity);
    free(member->identity);
    member->identity = longer;
    json_set(member->entry, key, value);
}

/* Inputs are generated from their names. Those of other names are matched by their places. */
static bool has_other_names(const struct spec_model *member, const struct spec_model *source) {
    const struct strings *own = &member->input_names;
    for (size_t i = 0; own->count == source->input_names.count && i < own->count; i++)
        if (!strings_has(&source->input_names, own->at[i]))
            return true;
    return false;
}

static void share_inputs(struct spec_model *member, const struct spec_model *source) {
    const cJSON *inputs = json_get(source->entry, "inputs");
    if (member->kind != MODEL_ONNX || json_get(member->entry, "inputs") || source->unavailable ||
        source->generates)
        return;
    if (model_kinds[source->kind].in_python) {
        borrow(member, "source", cJSON_Duplicate(source->entry, true), source->identity);
        strings_add_all(&member->files, &source->files);
        return;
    }
    if (inputs && source->kind == MODEL_ONNX) {
        borrow(member, "inputs", cJSON_Duplicate(inputs, true), source->identity);
        strings_add(&member->files, source->files.at[1]);
    }
    if (has_other_names(member, source)) {
        cJSON *names = cJSON_CreateObject();
        json_set(names, "input_names", json_from_strings(&source->input_names));
        char *printed = json_print(names);
        borrow(member, "source", names, printed);
        free(printed);
    }
}

void groups_link(struct spec_models *models) {
    if (!models->count)
        return;
    struct map sources = {0}, named = {0};
    struct spec_model *end = models->at + models->count;
    for (struct spec_model *model = models->at; model < end; model++)
        if ((model->group = json_text(model->entry, "group", NULL)))
            map_put(&named, model->group, model);
    for (struct spec_model *model = models->at; model < end; model++) {
        if (!model->group && map_get(&named, model->name)) { /* it would share the row's name */
            json_set(model->entry, "group", cJSON_CreateString(model->name));
            model->group = model->name;
        }
        const struct spec_model *source = model->group ? map_get(&sources, model->group) : NULL;
        if (model->group && (!source || (model_kinds[model->kind].in_python &&
                                         !model_kinds[source->kind].in_python)))
            map_put(&sources, model->group, model);
    }
    for (struct spec_model *model = models->at; model < end; model++) {
        const struct spec_model *source = model->group ? map_get(&sources, model->group) : NULL;
        if (!source)
            continue;
        model->group_source = (size_t)(source - models->at);
        model->member_order = model == source ? 0 : 1 + (model - models->at);
        if (model != source)
            share_inputs(model, source);
    }
    map_free(&named);
    map_free(&sources);
}
