#include "coordinator/cli/spec_flags.h"

#include <strings.h>

#include "common/util/file.h"
#include "coordinator/search/search.h"
#include "worker/stop/stop.h"

const struct spec_strategies spec_flags_strategies = {stop_schema_at, search_schema_at};

/* Each but --dim and --health is the spec's key of that name, with _ for -. The placeholder of its
 * value says how that is read. */
const struct flag spec_flags[] = {
    {"backends", 0, "NAME,...", "measure only these backends"},
    {"batch-sizes", 0, "N,...", "try only these batch sizes"},
    {"max-batch-size", 0, "N", "try no batch size above this"},
    {"dtype", 0, "TYPE,...", "precisions, such as fp32,fp16"},
    {"dim", 0, "NAME=N,...", "sizes of a dynamic axis; repeat it for each axis"},
    {"measure", 0, "NAME[,KEY=N...]", "when a point has enough samples"},
    {"search", 0, "NAME[,KEY=N...]", "which batch sizes to try"},
    {"latency-budget-ms", 0, "MS", "recommend only what keeps its p99 within this"},
    {"gpus", 0, "N,...", "device counts to try"},
    {"placement", 0, "WHERE", "per_class or per_device"},
    {"memory-limit-mb", 0, "MIB", "a CPU probe's memory"},
    {"health", 0, NULL, "test every device instead of sweeping a model"},
    {0},
};

static void split(const char *text, struct strings *parts) {
    for (const char *at = text;; at++) {
        at += strspn(at, " ");
        size_t length = strcspn(at, ",");
        char *part = text_format("%.*s", (int)length, at);
        strings_add(parts, part);
        free(part);
        if (!*(at += length))
            return;
    }
}

/* A list that is given again grows. */
static void add_to_list(cJSON *object, const char *key, const char *text) {
    struct strings parts = {0};
    split(text, &parts);
    cJSON *list =
        json_get(object, key) ? json_get(object, key) : cJSON_AddArrayToObject(object, key);
    for (size_t i = 0; i < parts.count; i++)
        cJSON_AddItemToArray(list, cJSON_CreateString(parts.at[i]));
    strings_free(&parts);
}

static cJSON *read_strategy(const char *text) {
    struct strings parts = {0};
    split(text, &parts);
    cJSON *object = cJSON_CreateObject();
    for (size_t i = 0; i < parts.count; i++) {
        char *equals = strchr(parts.at[i], '=');
        if (equals)
            *equals = '\0';
        json_set(object, equals ? parts.at[i] : "strategy",
                 cJSON_CreateString(equals ? equals + 1 : parts.at[i]));
    }
    strings_free(&parts);
    return object;
}

static bool add_dim(cJSON *settings, const char *text, struct error *error) {
    const char *equals = strrchr(text, '=');
    if (!equals || equals == text)
        return error_set(error, "needs an axis and its size, as in --dim sequence_length=128");
    if (!json_get(settings, "dims"))
        cJSON_AddObjectToObject(settings, "dims");
    char *name = text_format("%.*s", (int)(equals - text), text);
    add_to_list(json_get(settings, "dims"), name, equals + 1);
    free(name);
    return true;
}

static bool add_setting(cJSON *settings, const struct flag_use *use, struct error *error) {
    bool is_dim = text_equal(use->flag->name, "dim"), ok = true;
    char *key = text_copy(is_dim ? "dims" : use->flag->name);
    for (char *dash; (dash = strchr(key, '-'));)
        *dash = '_';
    if (is_dim)
        ok = add_dim(settings, use->value, error);
    else if (text_ends_with(use->flag->value, ",..."))
        add_to_list(settings, key, use->value);
    else if (strstr(use->flag->value, "KEY="))
        json_set(settings, key, read_strategy(use->value));
    else
        json_set(settings, key, cJSON_CreateString(use->value));
    ok = ok && spec_check_setting(json_get(settings, key), &spec_flags_strategies, error);
    free(key);
    return ok || error_wrap(error, "--%s %s", use->flag->name, use->value);
}

static bool read_settings(const struct arguments *arguments, cJSON *settings, struct error *error) {
    for (size_t i = 0; i < arguments->uses.count; i++)
        for (const struct flag *flag = spec_flags; flag->name; flag++)
            if (flag == arguments->uses.at[i].flag && flag->value &&
                !add_setting(settings, &arguments->uses.at[i], error))
                return false;
    return true;
}

static bool is_model_file(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ".onnx") == 0;
}

static bool read_file(const char *path, struct spec_source source, struct spec *spec,
                      struct error *error) {
    struct text text = {0};
    char *folder = path_folder(path);
    source.name = path;
    source.folder = folder;
    bool ok = file_read(path, SPEC_MAX_BYTES, &text, error) &&
              spec_parse(text.data, text.length, &source, spec, error);
    free(folder);
    free(text.data);
    return ok;
}

static bool read_operands(const struct strings *operands, const struct spec_source *source,
                          struct spec *spec, struct error *error) {
    if (!operands->count)
        return error_set(error, "name a spec or .onnx files, or give --health; see --help");
    for (size_t i = 0; i < operands->count; i++) {
        if (is_model_file(operands->at[i]))
            continue;
        if (operands->count == 1)
            return read_file(operands->at[0], *source, spec, error);
        return error_set(error, "%s: is not a .onnx file; name either one spec or only .onnx files",
                         operands->at[i]);
    }
    return spec_from_files(operands, source, spec, error);
}

bool spec_from_arguments(const struct arguments *arguments, struct spec *spec,
                         struct error *error) {
    *spec = (struct spec){0};
    cJSON *settings = cJSON_CreateObject();
    struct spec_source source = {NULL, ".", spec_flags_strategies, settings};
    bool ok = read_settings(arguments, settings, error);
    if (ok && !arguments_has(arguments, "health"))
        ok = read_operands(&arguments->operands, &source, spec, error);
    else if (ok && (arguments->operands.count || settings->child))
        ok = error_set(error, "--health runs its own tests; give it no spec, model or setting");
    else if (ok)
        ok = spec_for_health(&source, spec, error);
    cJSON_Delete(settings);
    return ok;
}
