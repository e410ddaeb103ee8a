#include "coordinator/sweep/changes.h"

#include <dirent.h>
#include <sys/stat.h>

#include "common/util/file.h"
#include "common/util/log.h"

enum {
    MAX_NOTICES = 20,
    MAX_FOLDER_ENTRIES = 1000,
    MAX_VALUE_BYTES = 120,
    MAX_LINE_BYTES = 1000
};

struct notice {
    char *label, *text;
    size_t others;
};

void notices_add(struct notices *notices, const struct curve *curve, char *text) {
    struct notice *notice = map_get(&notices->by_text, text);
    if (notice) {
        notice->others++;
        free(text);
        return;
    }
    notice = memory_new(1, sizeof *notice);
    *notice = (struct notice){curve_label(curve), text, 0};
    map_put(&notices->by_text, text, notice);
    vec_push(&notices->list, notice);
}

void notices_print(struct notices *notices, bool as_warnings) {
    size_t unnamed = 0;
    for (size_t i = 0; i < notices->list.count; i++) {
        struct notice *notice = notices->list.at[i];
        struct text line = {0};
        text_add(&line, notice->label);
        if (notice->others)
            text_addf(&line, " and %zu other curve%s", notice->others, text_plural(notice->others));
        if (i >= MAX_NOTICES)
            unnamed += 1 + notice->others;
        else if (as_warnings)
            log_warning("%s: %s", line.data, notice->text);
        else
            log_info("%s: %s", line.data, notice->text);
        free(line.data);
        free(notice->label);
        free(notice->text);
        free(notice);
    }
    if (unnamed)
        log_info("The like holds for %zu more curve%s", unnamed, text_plural(unnamed));
    free(notices->list.at);
    map_free(&notices->by_text);
    *notices = (struct notices){0};
}

static char *show(const cJSON *value) {
    if (!value)
        return text_copy("not set");
    char *whole = cJSON_IsString(value) ? text_copy(value->valuestring) : json_print(value);
    char *shown = text_abridge(whole, MAX_VALUE_BYTES);
    free(whole);
    return shown;
}

static void compare_members(struct text *text, const char *prefix, const cJSON *then,
                            const cJSON *now);

static void compare_values(struct text *text, const char *prefix, const char *key,
                           const cJSON *then, const cJSON *now) {
    if ((!then || cJSON_IsObject(then)) && (!now || cJSON_IsObject(now))) {
        char *longer = text_format("%s%s.", prefix, key);
        compare_members(text, longer, then, now);
        free(longer);
    } else if (!cJSON_Compare(then, now, true) && text->length < MAX_LINE_BYTES) {
        char *was = show(then), *is = show(now);
        text_add_item(text, "; ", "%s%s was %s, and is now %s", prefix, key, was, is);
        free(was);
        free(is);
    }
}

static void compare_members(struct text *text, const char *prefix, const cJSON *then,
                            const cJSON *now) {
    const cJSON *member;
    cJSON_ArrayForEach (member, now)
        if (member->string)
            compare_values(text, prefix, member->string, json_get(then, member->string), member);
    cJSON_ArrayForEach (member, then)
        if (member->string && !json_get(now, member->string))
            compare_values(text, prefix, member->string, member, NULL);
}

void changes_compare(struct text *text, const char *then, const char *now) {
    cJSON *before = cJSON_Parse(then), *after = cJSON_Parse(now);
    compare_members(text, "", before, after);
    cJSON_Delete(before);
    cJSON_Delete(after);
}

static void compare_settings(struct text *text, const struct curve *stored,
                             const struct curve_plan *planned) {
    static const char *const keys[] = {
        "measure", "options",  "launcher", "batch_dim",         "constants", "inputs",
        "unpack",  "revision", "weights",  "trust_remote_code", "source"};
    cJSON *then = cJSON_Parse(stored->settings), *now = cJSON_Parse(planned->curve->settings);
    for (size_t i = 0; i < MODEL_KIND_COUNT + COUNT_OF(keys); i++) {
        const char *key = i < MODEL_KIND_COUNT ? model_kinds[i].name : keys[i - MODEL_KIND_COUNT];
        compare_values(text, "", key, json_get(then, key), json_get(now, key));
    }
    cJSON_Delete(then);
    cJSON_Delete(now);
}

static cJSON *list_files(const struct plan *plan, const struct content *content) {
    cJSON *files = cJSON_CreateObject();
    for (size_t i = 0; i < content->files.count; i++)
        cJSON_AddStringToObject(files, plan_short_path(plan, content->files.at[i]->path),
                                content->files.at[i]->hash.hex);
    return files;
}

bool changes_note_files(const struct plan *plan, struct run *run) {
    cJSON *all = cJSON_Parse(*run->files ? run->files : "{}");
    int before = cJSON_GetArraySize(all);
    for (size_t i = 0; i < plan->count; i++) {
        const struct curve_plan *planned = plan->at[i];
        if (text_equal(planned->curve->run, run->id) && planned->source->content.files.count &&
            !json_get(all, planned->curve->content))
            json_set(all, planned->curve->content, list_files(plan, &planned->source->content));
    }
    bool added = cJSON_GetArraySize(all) > before;
    record_set_json(&run->files, all);
    return added;
}

static void compare_files(struct text *text, const struct plan *plan, const struct content *content,
                          const struct curve *stored, const struct run *run) {
    cJSON *all = cJSON_Parse(run ? run->files : ""), *now = list_files(plan, content);
    const cJSON *file, *then = json_get(all, stored->content);
    size_t before = text->length;
    cJSON_ArrayForEach (file, now) {
        const char *was = json_text(then, file->string, NULL), *is = file->valuestring;
        if (text->length >= MAX_LINE_BYTES)
            break;
        if (!then) /* the first releases stored only the hash of all the files */
            text_add_item(text, text->length > before ? " or " : "; ", "%s", file->string);
        else if (!was)
            text_add_item(text, "; ", "%s is new", file->string);
        else if (!text_equal(was, is))
            text_add_item(text, "; ", "%s has changed (its hash was %.8s, and is now %.8s)",
                          file->string, *was ? was : "none", *is ? is : "none");
    }
    cJSON_ArrayForEach (file, then)
        if (file->string && !json_get(now, file->string) && text->length < MAX_LINE_BYTES)
            text_add_item(text, "; ", "%s is no longer one of its files", file->string);
    if (text->length == before)
        text_add_item(text, "; ", "its files have changed");
    else if (!then)
        text_add(text, " has changed");
    cJSON_Delete(now);
    cJSON_Delete(all);
}

/* One of the devices that the run gave the stored curve; NULL if its record is lost. */
static const struct device *first_device(const struct results *results, const struct run *run,
                                         const struct curve *stored) {
    for (int64_t rank = 0; run && rank < run->ranks && (size_t)rank < results->devices.count;
         rank++) {
        char *id = results_device_id(run->id, rank);
        const struct device *device = results_find(results, &device_type, id);
        free(id);
        if (device && text_equal(device->device_class, stored->device_class))
            return device;
    }
    return NULL;
}

static void compare_software(struct text *text, const struct plan *plan,
                             const struct curve_plan *planned, const struct device *then) {
    const char *driver = plan->inputs.assignment->classes.at[planned->device_class].driver;
    if (!text_equal(then->driver, driver))
        text_add_item(text, "; ", "the driver was %s, and is now %s", then->driver, driver);
    cJSON *libraries = cJSON_Parse(then->libraries), *version;
    cJSON *versions = cJSON_Parse(plan_runtime_versions(plan, planned));
    cJSON_ArrayForEach (version, versions)
        if (version->string)
            compare_values(text, "", version->string, json_get(libraries, version->string),
                           version);
    cJSON_Delete(versions);
    cJSON_Delete(libraries);
}

char *changes_explain(const struct plan *plan, const struct curve_plan *planned,
                      const struct curve *stored, const struct results *results) {
    const struct content *content = &planned->source->content;
    const struct run *run = results_find(results, &run_type, stored->run);
    const struct device *device = first_device(results, run, stored);
    struct text text = {0};
    if (!text_equal(stored->device_class, planned->curve->device_class))
        text_addf(&text, "the device class was %s, and is now %s", stored->device_class,
                  planned->curve->device_class);
    else if (device)
        compare_software(&text, plan, planned, device);
    if (!text_equal(stored->content, content->hash.hex) &&
        !text_equal(stored->content, content->released.hex))
        compare_files(&text, plan, content, stored, run);
    compare_settings(&text, stored, planned);
    if (!text.length)
        text_add(&text, "the installed runtime, or how batchsweep reads the model, has changed");
    return text_take(&text);
}

static bool was_written(const char *path, double since) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode) &&
           (double)info.st_ctim.tv_sec + (double)info.st_ctim.tv_nsec / 1e9 > since;
}

/* The file itself, or one of the folder's; NULL if none was written. The caller frees it. */
static char *find_written(const char *path, double since) {
    DIR *folder = opendir(path);
    if (!folder)
        return was_written(path, since) ? text_copy(path) : NULL;
    char *found = NULL;
    const struct dirent *entry;
    for (int i = 0; !found && i < MAX_FOLDER_ENTRIES && (entry = readdir(folder)); i++) {
        char *inner = path_join(path, entry->d_name);
        found = was_written(inner, since) ? text_copy(inner) : NULL;
        free(inner);
    }
    closedir(folder);
    return found;
}

void changes_warn_of_arguments(const struct plan *plan, const struct strings *paths, double since,
                               const struct curve *curve, struct notices *notices) {
    for (size_t i = 0; i < paths->count; i++) {
        char *path = find_written(paths->at[i], since);
        if (path)
            notices_add(notices, curve,
                        text_format("%s was written since the last run, but the stored points are "
                                    "reused; if the probe reads that file, list it under `files`",
                                    plan_short_path(plan, path)));
        free(path);
    }
}
