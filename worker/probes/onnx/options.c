#include "worker/probes/onnx/options.h"

#include "common/util/memory.h"

enum {
    MAX_THREADS = 4096
};

/* One option being set. */
struct change {
    struct runtime *runtime;
    OrtSessionOptions *session;
    const cJSON *options, *value;
    struct reply *reply;
};

void settings_add(struct settings *settings, const char *key, const char *value) {
    strings_add(&settings->keys, key);
    strings_add(&settings->values, value);
}

bool settings_read(struct settings *settings, const cJSON *options, const char *section,
                   struct reply *reply) {
    const cJSON *entries = json_get(options, section), *entry;
    if (entries && !cJSON_IsObject(entries))
        return reply_failed(reply, "options.%s must be an object", section);
    cJSON_ArrayForEach (entry, entries) {
        if (strings_has(&settings->keys, entry->string))
            return reply_failed(reply,
                                "options.%s.%s is set by batchsweep, from the device, `dtype` or "
                                "the cache folder; leave it out",
                                section, entry->string);
        char *value = cJSON_IsString(entry)    ? text_copy(entry->valuestring)
                      : cJSON_IsBool(entry)    ? text_copy(cJSON_IsTrue(entry) ? "1" : "0")
                      : json_is_integer(entry) ? text_format("%.0f", entry->valuedouble)
                                               : json_print(entry);
        settings_add(settings, entry->string, value);
        free(value);
    }
    return true;
}

void settings_free(struct settings *settings) {
    strings_free(&settings->keys);
    strings_free(&settings->values);
}

static bool refuse(const struct change *change, const char *expected) {
    return reply_failed(change->reply, "options.%s must be %s", change->value->string, expected);
}

static bool is_word(const struct change *change, const char *word) {
    return cJSON_IsString(change->value) && text_equal(change->value->valuestring, word);
}

static bool set_optimization(const struct change *change) {
    static const struct {
        const char *word;
        GraphOptimizationLevel level;
    } levels[] = {{"disable", ORT_DISABLE_ALL},
                  {"basic", ORT_ENABLE_BASIC},
                  {"extended", ORT_ENABLE_EXTENDED},
                  {"all", ORT_ENABLE_ALL}};
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (is_word(change, levels[i].word))
            return ORT_CALL(change->runtime, change->reply,
                            SetSessionGraphOptimizationLevel(change->session, levels[i].level));
    return refuse(change, "\"disable\", \"basic\", \"extended\" or \"all\"");
}

static bool set_mode(const struct change *change) {
    bool parallel = is_word(change, "parallel");
    if (!parallel && !is_word(change, "sequential"))
        return refuse(change, "\"sequential\" or \"parallel\"");
    return ORT_CALL(
        change->runtime, change->reply,
        SetSessionExecutionMode(change->session, parallel ? ORT_PARALLEL : ORT_SEQUENTIAL));
}

static bool set_threads(const struct change *change) {
    const OrtApi *api = change->runtime->api;
    const cJSON *value = change->value;
    if (!json_is_integer(value) || value->valuedouble < 1 || value->valuedouble > MAX_THREADS)
        return refuse(change, "a number of threads, from 1 to 4096");
    OrtStatus *(*set)(OrtSessionOptions *, int) = text_starts_with(value->string, "intra")
                                                      ? api->SetIntraOpNumThreads
                                                      : api->SetInterOpNumThreads;
    return runtime_check(change->runtime, set(change->session, value->valueint), change->reply);
}

/* For options that are on by default. */
static bool set_switch(const struct change *change, OrtStatus *(*disable)(OrtSessionOptions *)) {
    if (!cJSON_IsBool(change->value))
        return refuse(change, "true or false");
    return cJSON_IsTrue(change->value) ||
           runtime_check(change->runtime, disable(change->session), change->reply);
}

static bool set_arena(const struct change *change) {
    return set_switch(change, change->runtime->api->DisableCpuMemArena);
}

static bool set_pattern(const struct change *change) {
    return set_switch(change, change->runtime->api->DisableMemPattern);
}

static bool set_custom_ops(const struct change *change) {
    if (!cJSON_IsString(change->value))
        return refuse(change, "the path of a shared library");
    const char *path = change->value->valuestring;
    char *explicit = text_format("%s%s", strchr(path, '/') ? "" : "./", path);
    bool ok = ORT_CALL(change->runtime, change->reply,
                       RegisterCustomOpsLibrary_V2(change->session, explicit));
    free(explicit);
    return ok;
}

static bool set_entries(const struct change *change) {
    struct settings entries = {0};
    bool ok = settings_read(&entries, change->options, change->value->string, change->reply);
    for (size_t i = 0; ok && i < entries.keys.count; i++)
        ok = ORT_CALL(
            change->runtime, change->reply,
            AddSessionConfigEntry(change->session, entries.keys.at[i], entries.values.at[i]));
    settings_free(&entries);
    return ok;
}

static const struct {
    const char *key;
    bool (*set)(const struct change *change); /* NULL for one that is read elsewhere */
} known[] = {
    {"graph_optimization_level", set_optimization},
    {"execution_mode", set_mode},
    {"intra_op_num_threads", set_threads},
    {"inter_op_num_threads", set_threads},
    {"enable_cpu_mem_arena", set_arena},
    {"enable_mem_pattern", set_pattern},
    {"custom_ops_library", set_custom_ops},
    {"session", set_entries},
    {"cuda", NULL},
    {"tensorrt", NULL},
    {"transfers", NULL},
    {"flush_l2", NULL},
    {"python", NULL},
};

void options_remove_own(cJSON *options) {
    for (size_t i = 0; i < COUNT_OF(known); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(options, known[i].key);
}

void options_warn_unknown(const cJSON *options, struct reply *reply) {
    const char *keys[COUNT_OF(known)];
    for (size_t i = 0; i < COUNT_OF(known); i++)
        keys[i] = known[i].key;
    const cJSON *option;
    cJSON_ArrayForEach (option, options) {
        const char *key = option->string ? option->string : "";
        const char *closest = text_closest(key, keys, COUNT_OF(keys));
        if (!closest)
            reply_warn(reply, "ONNX backends ignore options.%s", key);
        else if (!text_equal(closest, key))
            reply_warn(reply, "ONNX backends ignore options.%s; did you mean \"%s\"?", key,
                       closest);
    }
}

bool options_make(struct runtime *runtime, const struct probe_load *load, OrtSessionOptions **made,
                  struct reply *reply) {
    /* By default ONNX Runtime starts a thread for each core of the host, not of the worker. */
    if (!ORT_CALL(runtime, reply, CreateSessionOptions(made)) ||
        !ORT_CALL(runtime, reply, SetIntraOpNumThreads(*made, load->threads)) ||
        !ORT_CALL(runtime, reply, SetInterOpNumThreads(*made, load->threads)))
        return false;
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        struct change change = {runtime, *made, load->options,
                                json_get(load->options, known[i].key), reply};
        if (change.value && known[i].set && !known[i].set(&change))
            return false;
    }
    return true;
}
