#include "common/spec/generate.h"

#include <inttypes.h>

#include "common/spec/keys.h"
#include "common/util/log.h"

enum {
    DEFAULT_TOKENS = 128
};

static const char *const generation_keys[] = {"generate", "ttft_budget_ms", "tpot_budget_ms", NULL};
static const char *const forward_keys[] = {"dims",   "inputs", "constants", "batch_dim",
                                           "unpack", "mode",   NULL};

/* The keys that a model cannot have if it generates. Its own probe may read any. */
static const char *const *conflicting_keys(const struct spec_model *model) {
    static const char *const none[] = {NULL};
    return model_kinds[model->kind].own_probe ? none : forward_keys;
}

/* The first of the keys whose value in the object asks for something; NULL if there is none. */
static const cJSON *first_given(const cJSON *object, const char *const *keys) {
    for (; *keys; keys++) {
        const cJSON *value = json_get(object, *keys);
        if (value && !cJSON_IsNull(value) && !cJSON_IsFalse(value) &&
            !(text_equal(*keys, "mode") && text_equal(value->valuestring, "inference")))
            return value;
    }
    return NULL;
}

/* Whether it is to run on ONNX Runtime, or to compete with an ONNX file. */
static bool meets_onnx(const cJSON *entry, const cJSON *document) {
    const cJSON *each;
    const char *group = json_text(entry, "group", json_text(entry, "name", NULL));
    cJSON_ArrayForEach (each, json_get(entry, "backends"))
        if (text_matches("onnx-*", each->valuestring))
            return true;
    cJSON_ArrayForEach (each, json_get(document, "models"))
        if (group && cJSON_GetObjectItem(each, model_kinds[MODEL_ONNX].name) &&
            text_equal(json_text(each, "group", json_text(document, "group", "")), group))
            return true;
    return false;
}

/* A `generate` at the top level passes over the models that plainly are not meant. */
static bool should_generate(const struct spec_model *model, const cJSON *written,
                            const cJSON *document, struct generate_offer offer) {
    const cJSON *given = json_get(model->entry, "generate");
    if (model->kind == MODEL_SERVER)
        return true;
    if (!given)
        return offer.causal && !first_given(model->entry, forward_keys) &&
               !meets_onnx(model->entry, document);
    return !cJSON_IsFalse(given) &&
           (json_get(written, "generate") ||
            ((offer.causal || !offer.known) && !first_given(written, conflicting_keys(model))));
}

static bool check_own_keys(const struct spec_model *model, const cJSON *written,
                           struct generate_offer offer, struct fault *fault) {
    const cJSON *own = json_get(written, "generate");
    const cJSON *idle =
        first_given(written, model->generates ? conflicting_keys(model) : generation_keys);
    if (idle)
        return fault_at(fault, idle,
                        model->generates
                            ? "\"%s\" has no meaning with `generate`; remove one of them"
                            : "\"%s\" needs `generate`",
                        idle->string);
    if (model->generates && cJSON_IsFalse(own))
        return fault_at(fault, own, "generate: a server always generates; remove this");
    return !model->generates || offer.causal || !offer.known ||
           fault_at(fault, own,
                    "generate: it is not a causal language model, and only those can generate");
}

static bool check_port(const struct spec_model *model, struct fault *fault) {
    const cJSON *word, *words = json_get(model->entry, model_kinds[MODEL_SERVER].name);
    cJSON_ArrayForEach (word, words)
        if (strstr(word->valuestring, "{port}"))
            return true;
    return !words || fault_at(fault, words,
                              "server: the command must listen on the port that batchsweep "
                              "chooses; add its flag for that, as in \"--port\", \"{port}\"");
}

static int64_t longest(const cJSON *lengths) {
    const cJSON *length;
    double most = 0;
    cJSON_ArrayForEach (length, lengths)
        most = fmax(most, length->valuedouble);
    return (int64_t)most;
}

/* A length that is left out is the default, or what remains of the context. */
static bool complete_lengths(struct spec_model *model, int64_t context, struct fault *fault) {
    static const char *const names[] = {"prompt_tokens", "new_tokens"};
    const cJSON *given = json_get(model->entry, "generate");
    cJSON *lengths = cJSON_IsObject(given) ? cJSON_Duplicate(given, true) : cJSON_CreateObject();
    int64_t total = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        int64_t other = longest(json_get(lengths, names[1 - i]));
        double room = context ? (double)(other ? context - other : context / 2) : INFINITY;
        if (!json_get(lengths, names[i])) {
            json_append(lengths, names[i], cJSON_CreateNumber(fmax(fmin(DEFAULT_TOKENS, room), 1)));
            model->default_lengths = true;
        }
        total += longest(json_get(lengths, names[i]));
    }
    bool ok = !context || total <= context ||
              fault_at(fault, given ? given : model->entry,
                       "generate: a prompt and its new tokens come to %" PRId64
                       ", and the model's context holds %" PRId64 "; shorten them",
                       total, context);
    json_set(model->entry, "generate", lengths);
    return ok;
}

static bool check_later_tokens(const cJSON *entry, struct fault *fault) {
    const cJSON *count, *budget = json_get(entry, "tpot_budget_ms");
    cJSON_ArrayForEach (count, json_get(json_get(entry, "generate"), "new_tokens"))
        if (count->valuedouble < 2 && cJSON_IsNumber(budget))
            return fault_at(fault, budget, "tpot_budget_ms: it needs new_tokens of 2 or more");
    return true;
}

bool generate_read(struct spec_model *model, const cJSON *written, const cJSON *document,
                   struct generate_offer offer, struct fault *fault) {
    model->generates = should_generate(model, written, document, offer);
    /* It cannot be told whether a model that could not be fetched would generate. */
    if (!model->unavailable && !check_own_keys(model, written, offer, fault))
        return false;
    for (const char *const *key = model->generates ? conflicting_keys(model) : generation_keys;
         *key; key++)
        cJSON_DeleteItemFromObjectCaseSensitive(model->entry, *key);
    return !model->generates ||
           (check_port(model, fault) && complete_lengths(model, offer.context_tokens, fault) &&
            check_later_tokens(model->entry, fault));
}

static void add_lengths(struct text *text, const struct spec_model *model, const char *name) {
    const cJSON *length, *lengths = json_get(json_get(model->entry, "generate"), name);
    text_addf(text, " %s=", name);
    cJSON_ArrayForEach (length, lengths)
        text_addf(text, "%.0f%s", length->valuedouble, length->next ? "," : "");
}

bool generate_check_shared(const struct spec_models *models, const cJSON *document,
                           const cJSON *flags, struct fault *fault) {
    bool any = false, all = true;
    for (size_t i = 0; i < models->count; i++) {
        any |= models->at[i].generates || models->at[i].unavailable;
        all &= models->at[i].generates && *conflicting_keys(&models->at[i]);
    }
    const cJSON *idle = first_given(document, generation_keys);
    if (idle && !any)
        return fault_at(fault, idle,
                        "%s: no model generates text; that takes a server, a causal language model "
                        "of the hub without `dims` or an ONNX backend, or a `python` or `command` "
                        "model with `generate`",
                        idle->string);
    if (all && (idle = first_given(flags, forward_keys)))
        return fault_on_line(fault, 0, "--%s has no meaning for models that generate text",
                             text_equal(idle->string, "dims") ? "dim" : idle->string);
    return true;
}

void generate_tell_lengths(const struct spec_models *models) {
    for (size_t i = 0; i < models->count; i++) {
        if (!models->at[i].default_lengths)
            continue;
        struct text lengths = {0};
        add_lengths(&lengths, &models->at[i], "prompt_tokens");
        add_lengths(&lengths, &models->at[i], "new_tokens");
        log_info("%s: Generating text with%s. Set other lengths with --prompt-tokens and "
                 "--new-tokens.",
                 models->at[i].name, lengths.data);
        free(lengths.data);
    }
}
