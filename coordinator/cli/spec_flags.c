#include "coordinator/cli/spec_flags.h"

#include "common/records/variant.h"
#include "common/spec/operand.h"
#include "common/util/file.h"
#include "coordinator/search/search.h"
#include "worker/stop/stop.h"

const struct spec_strategies spec_flags_strategies = {stop_schema_at, search_schema_at};

/* A flag with a value sets the spec key of its name, with _ for - (--dim sets `dims`, and the
 * lengths in tokens are within `generate`). Its placeholder selects the syntax: a list if it ends
 * in ",...", a strategy if it has "KEY=". */
const struct flag spec_flags[] = {
    {"backends", 0, "NAME,...", "measure only these backends"},
    {"batch-sizes", 0, "N,...", "try only these batch sizes"},
    {"max-batch-size", 0, "N", "try no batch size above this"},
    {"dtype", 0, "TYPE,...", "precisions, such as fp32,fp16"},
    {"dim", 0, "NAME=N,...", "sizes of a dynamic axis; repeat it for each axis"},
    {"vary", 0, "OPTION=VALUE,...", "values of a backend's option; repeat it for each option"},
    {"mode", 0, "MODE", "inference, or train: the forward and the backward pass"},
    {"weights", 0, "WHICH", "a hub model's pretrained weights, or random ones"},
    {"prompt-tokens", 0, "N,...", "generate text after prompts of these lengths"},
    {"new-tokens", 0, "N,...", "generate this many tokens for each prompt"},
    {"measure", 0, "NAME[,KEY=N...]", "the rule for when a point has enough samples"},
    {"search", 0, "NAME[,KEY=N...]", "the rule for which batch sizes to try"},
    {"latency-budget-ms", 0, "MS", "recommend only batch sizes with a p99 latency within this"},
    {"ttft-budget-ms", 0, "MS", "the same limit on the p99 of the time to the first token"},
    {"tpot-budget-ms", 0, "MS", "the same limit on the p99 of the time per later token"},
    {"gpus", 0, "N,...", "numbers of devices to run each model on"},
    {"placement", 0, "WHERE", "one curve for each device class (per_class) or device (per_device)"},
    {"memory-limit-mb", 0, "MIB", "the memory limit of each CPU probe"},
    {"tolerance", 0, "LIMIT", "the output check's limit: an error, atol=A,rtol=R, or false"},
    {"health", 0, NULL, "test every device instead of sweeping a model"},
    {0},
};

/* Cuts off the next comma-separated item, without its leading spaces; NULL after the last. */
static char *next_item(char **rest) {
    char *item = strsep(rest, ",");
    return item ? item + strspn(item, " ") : NULL;
}

/* A repeated flag extends the list. */
static void add_to_list(cJSON *object, const char *key, char *text) {
    for (const char *item; (item = next_item(&text));)
        json_append(object, key, cJSON_CreateString(item));
}

static cJSON *read_strategy(char *text) {
    cJSON *object = cJSON_CreateObject();
    for (char *value; (value = next_item(&text));) {
        const char *key = strchr(value, '=') ? strsep(&value, "=") : "strategy";
        json_set(object, key, cJSON_CreateString(value));
    }
    return object;
}

/* As the flag's help has it, or as in a spec. */
static cJSON *read_tolerance(char *text) {
    cJSON *json = cJSON_ParseWithOpts(text, NULL, true);
    return json ? json : strchr(text, '=') ? read_strategy(text) : cJSON_CreateString(text);
}

static bool add_dim(cJSON *settings, const char *key, char *text, struct error *error) {
    char *equals = strrchr(text, '=');
    if (!equals || equals == text)
        return error_set(error, "needs an axis and its size, as in --dim sequence_length=128");
    *equals = '\0';
    add_to_list(json_section(settings, key), text, equals + 1);
    return true;
}

/* An option's type is not known here, so a value that reads as JSON is taken as such. */
static bool add_option(cJSON *settings, char *text, struct error *error) {
    const char *name = strsep(&text, "=");
    if (!text || !*name)
        return error_set(error,
                         "needs an option and its values, as in --vary intra_op_num_threads=1,2");
    for (const char *item; (item = next_item(&text));) {
        cJSON *json = cJSON_ParseWithOpts(item, NULL, true);
        json_append(json_section(settings, "vary"), name, json ? json : cJSON_CreateString(item));
    }
    return true;
}

bool spec_flags_add_setting(cJSON *settings, const struct flag_use *use, struct error *error) {
    bool is_dim = text_equal(use->flag->name, "dim"), ok = true;
    char *key = text_copy(is_dim ? variant_axes[VARIANT_DIMS].name : use->flag->name);
    char *value = text_copy(use->value);
    for (char *dash; (dash = strchr(key, '-'));)
        *dash = '_';
    const char *top_key = text_ends_with(key, "_tokens") ? "generate" : key;
    if (top_key != key)
        add_to_list(json_section(settings, top_key), key, value);
    else if (is_dim)
        ok = add_dim(settings, key, value, error);
    else if (text_equal(key, "vary"))
        ok = add_option(settings, value, error);
    else if (text_ends_with(use->flag->value, ",..."))
        add_to_list(settings, key, value);
    else if (text_equal(key, "tolerance"))
        json_set(settings, key, read_tolerance(value));
    else if (strstr(use->flag->value, "KEY="))
        json_set(settings, key, read_strategy(value));
    else
        json_set(settings, key, cJSON_CreateString(value));
    ok = ok && spec_check_setting(json_get(settings, top_key), &spec_flags_strategies, error);
    free(value);
    free(key);
    return ok || error_wrap(error, "--%s %s", use->flag->name, use->value);
}

static bool read_settings(const struct arguments *arguments, cJSON *settings, struct error *error) {
    for (size_t i = 0; i < arguments->uses.count; i++) {
        const struct flag_use *use = &arguments->uses.at[i];
        if (flag_is_in(spec_flags, use->flag) && use->flag->value &&
            !spec_flags_add_setting(settings, use, error))
            return false;
    }
    return true;
}

static bool read_file(const char *path, struct spec_source source, struct spec *spec,
                      struct error *error) {
    struct text text = {0};
    char *folder = path_folder(path);
    source.name = path;
    source.folder = folder;
    bool ok = file_read(path, SPEC_MAX_BYTES, &text, error) &&
              spec_parse(text.data, text.length, &source, spec, error);
    const char *slash = strchr(path, '/');
    if (!ok && !file_exists(folder) && slash && slash != path && !strchr(slash + 1, '/') &&
        !text_ends_with(path, ".json"))
        error_append(error, "; for a model on Hugging Face, write " OPERAND_HUB_PREFIX "%s", path);
    free(folder);
    free(text.data);
    return ok;
}

static bool read_operands(const struct strings *operands, const struct spec_source *source,
                          struct spec *spec, struct error *error) {
    if (!operands->count)
        return error_set(error, "name a spec or some models, or give --health; see --help");
    for (size_t i = 0; i < operands->count; i++) {
        if (operand_kind(operands->at[i]) != OPERAND_OTHER)
            continue;
        if (operands->count == 1)
            return read_file(operands->at[0], *source, spec, error);
        return error_set(
            error,
            "%s: is not a .onnx or .ort file, a folder, file.py:function or hf:ORG/NAME; name "
            "either one spec or only models",
            operands->at[i]);
    }
    return spec_from_operands(operands, source, spec, error);
}

bool spec_from_arguments(const struct arguments *arguments, enum spec_fetching fetching,
                         struct spec *spec, struct error *error) {
    *spec = (struct spec){0};
    cJSON *settings = cJSON_CreateObject();
    struct spec_source source = {NULL, ".", spec_flags_strategies, settings, fetching};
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
