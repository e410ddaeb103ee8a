#include "common/spec/hub_entry.h"

#include <math.h>

#include "common/spec/keys.h"
#include "common/util/child.h"
#include "common/util/file.h"
#include "common/util/log.h"

/* The library has time-outs of its own for a download that stalls. */
static cJSON *ask(const char *python, const cJSON *request, struct error *error) {
    struct strings words = {0};
    struct text output = {0};
    cJSON *answer = NULL;
    if (backend_command(backend_find("torch-eager"), python, &words)) {
        strings_add(&words, "--fetch");
        strings_take(&words, json_print(request));
        if (child_capture(words.at, INFINITY, &output, error))
            answer = json_parse_last_line(output.data);
    }
    if (!json_flag(answer, "ok", false))
        error_set(error, "%s", json_text(answer, "message", "the Python probe gave no answer"));
    free(output.data);
    strings_free(&words);
    return answer;
}

static cJSON *find_files(const struct spec_model *model, const char *folder, struct error *error) {
    static const char *const keys[] = {"hub", "weights", "revision", "trust_remote_code"};
    cJSON *request = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_set(request, keys[i], keys_copy_value(model->entry, keys[i]));
    cJSON_AddStringToObject(request, "folder", folder);
    /* Behind a launcher, the interpreter and the frameworks may exist only in a container. */
    bool runs_here = !cJSON_GetArraySize(json_get(model->entry, "launcher"));
    cJSON_AddBoolToObject(request, "runs_here", runs_here);
    const char *named = runs_here ? json_text(json_get(model->entry, "options"), "python", "") : "";
    char *python = strchr(named, '/') ? path_join(folder, named) : text_copy(named);
    cJSON *answer = ask(*python ? python : NULL, request, error);
    if (json_flag(answer, "absent", false)) {
        log_info("Downloading %s", json_text(request, "hub", ""));
        cJSON_AddTrueToObject(request, "download");
        cJSON_Delete(answer);
        answer = ask(*python ? python : NULL, request, error);
    }
    free(python);
    cJSON_Delete(request);
    return answer;
}

cJSON *hub_entry_fetch(struct spec_model *model, const char *folder, cJSON *identity,
                       struct generate_offer *offer, struct error *error) {
    cJSON *answer = find_files(model, folder, error), *axes = NULL;
    const char *name = json_text(model->entry, "hub", "");
    const char *revision = json_text(answer, "revision", NULL);
    if (error->status) {
        error_wrap(error, "hf:%s", name);
    } else {
        json_set(model->entry, "snapshot", cJSON_CreateString(json_text(answer, "snapshot", "")));
        if (revision) {
            json_set(model->entry, "revision", cJSON_CreateString(revision));
            cJSON_AddStringToObject(identity, "hub", name);
            cJSON_AddStringToObject(identity, "revision", revision);
        }
        json_set(identity, "weights", keys_copy_value(model->entry, "weights"));
        json_set(identity, "trust_remote_code", keys_copy_value(model->entry, "trust_remote_code"));
        json_read_strings(json_get(answer, "files"), &model->files);
        axes = cJSON_Duplicate(json_section(answer, "dims"), true);
        *offer =
            (struct generate_offer){.known = true,
                                    .causal = json_flag(answer, "causal", false),
                                    .context_tokens = json_integer(answer, "context_tokens", 0)};
    }
    /* It is about the export to ONNX, which a generation does without. */
    if (json_text(answer, "warning", NULL) && !offer->causal)
        log_warning("hf:%s: %s", name, json_text(answer, "warning", ""));
    cJSON_Delete(answer);
    return axes;
}
