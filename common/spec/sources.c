#include "common/spec/sources.h"

#include <errno.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/spec/file_use.h"
#include "common/util/file.h"

bool sources_is_regular(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

static bool add_if_regular(struct strings *files, const char *folder, const char *name) {
    char *path = path_join(folder, name);
    bool regular = sources_is_regular(path);
    if (regular)
        strings_add(files, path);
    free(path);
    return regular;
}

/* `item` is the value that names the file, for the message. */
static bool add_file(struct spec_model *model, const char *name, const cJSON *item, const char *key,
                     const struct sources *sources) {
    char *path = path_join(sources->folder, name);
    bool ok = true;
    if (access(path, R_OK) != 0)
        ok = fault_at(sources->fault, item, "%s: %s cannot be read: %s; %s", key, name,
                      strerror(errno),
                      *name == '/'              ? "check the path"
                      : sources->is_spec_folder ? "paths are relative to the spec's folder"
                                                : "paths are relative to the current folder");
    else if (!add_if_regular(&model->files, sources->folder, name))
        ok = fault_at(sources->fault, item, "%s: %s is not a file; for a folder's files, add /*",
                      key, name);
    free(path);
    return ok;
}

/* A link to nothing, or a file without permission, is left for the probe to report. */
static bool add_model_file(struct spec_model *model, const cJSON *item, const char *key,
                           const struct sources *sources) {
    char *path = path_join(sources->folder, item->valuestring);
    struct stat info;
    bool fails_alone = sources->among_several && lstat(path, &info) == 0 && access(path, R_OK) != 0;
    if (fails_alone)
        strings_add(&model->files, path);
    free(path);
    return fails_alone || add_file(model, item->valuestring, item, key, sources);
}

static void add_matches(const char *folder, const char *pattern, struct strings *paths) {
    char *prefix = *pattern == '/' ? text_copy("") : path_join(folder, "");
    struct text whole = {0};
    for (const char *at = prefix; *at; at++)
        text_addf(&whole, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    text_add(&whole, pattern);
    glob_t found = {0};
    if (glob(whole.data, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            if (sources_is_regular(found.gl_pathv[i]))
                strings_add(paths, found.gl_pathv[i] + strlen(prefix));
    globfree(&found);
    free(whole.data);
    free(prefix);
}

bool sources_match(const struct sources *sources, const cJSON *pattern, const char *key,
                   struct strings *paths) {
    const char *text = pattern->valuestring;
    char *literal = path_join(sources->folder, text);
    size_t before = paths->count;
    if (!strpbrk(text, "*?[") || file_exists(literal))
        strings_add(paths, text);
    else
        add_matches(sources->folder, text, paths);
    free(literal);
    return paths->count > before ||
           fault_at(sources->fault, pattern, "%s: no file matches %s in %s; check the pattern", key,
                    text, sources->folder);
}

static bool read_extra_files(struct spec_model *model, const struct sources *sources) {
    const cJSON *pattern, *patterns = json_get(model->entry, "files");
    bool ok = true;
    cJSON_ArrayForEach (pattern, patterns) {
        struct strings paths = {0};
        ok = ok && sources_match(sources, pattern, "files", &paths);
        for (size_t i = 0; ok && i < paths.count; i++)
            ok = add_file(model, paths.at[i], pattern, "files", sources);
        strings_free(&paths);
    }
    return ok;
}

/* For "file.py:function" the file's path is left out of the identity, since its content counts. */
static bool read_function(struct spec_model *model, const char *key, cJSON *identity,
                          const struct sources *sources) {
    const cJSON *item = json_get(model->entry, key);
    if (!item)
        return true;
    const char *text = item->valuestring, *colon = strrchr(text, ':');
    if (!colon || colon == text || !colon[1])
        return fault_at(sources->fault, item,
                        "%s: \"%s\" names no function; write file.py:function or module:function",
                        key, text);
    char *place = text_format("%.*s", (int)(colon - text), text);
    bool is_file = text_ends_with(place, ".py");
    bool ok = !is_file || add_file(model, place, item, key, sources);
    cJSON_AddStringToObject(identity, key, is_file ? colon : text);
    free(place);
    return ok;
}

static bool read_inputs(struct spec_model *model, cJSON *identity, const struct sources *sources) {
    const cJSON *inputs = json_get(model->entry, "inputs"), *names = json_get(inputs, "names");
    if (!inputs)
        return true;
    const cJSON *file = cJSON_IsString(inputs) ? inputs : json_get(inputs, "file");
    json_set(identity, "inputs", names ? cJSON_Duplicate(names, true) : cJSON_CreateObject());
    return add_file(model, file->valuestring, file, "inputs", sources);
}

/* Looks the program up as starting the probe will: in PATH, from the spec's folder. */
static bool add_from_path(struct spec_model *model, const char *folder, const char *program) {
    const char *search = getenv("PATH");
    for (const char *at = search ? search : "/bin:/usr/bin";; at++) {
        size_t length = strcspn(at, ":");
        char *name = text_format("%.*s%s%s", (int)length, at, length ? "/" : "", program);
        char *path = path_join(folder, name);
        bool found = access(path, X_OK) == 0 && add_if_regular(&model->files, folder, name);
        free(path);
        free(name);
        at += length;
        if (found || !*at)
            return found;
    }
}

static bool read_program(struct spec_model *model, const cJSON *word,
                         const struct sources *sources) {
    const char *program = word->valuestring, *key = model_kinds[model->kind].name;
    if (!strchr(program, '/'))
        return add_from_path(model, sources->folder, program) ||
               fault_at(sources->fault, word,
                        "%s: no program \"%s\" is on the PATH; write one beside the spec as "
                        "./NAME, and each argument as a word of its own",
                        key, program);
    return add_file(model, program, word, key, sources) &&
           (access(model->files.at[model->files.count - 1], X_OK) == 0 ||
            fault_at(sources->fault, word,
                     "%s: %s is not executable; use chmod +x, or put its interpreter first", key,
                     program));
}

/* Folders, and files within a longer argument such as "model.path=w.pt", "a.pt,b.pt" or a shell's
 * command line. */
static void add_mentioned(struct strings *paths, const char *flag, const char *word,
                          const char *folder) {
    char *words = text_copy(word), *rest = words;
    for (const char *part; (part = strtok_r(rest, " \t\n=,;'\"", &rest)); flag = part) {
        char *path = path_join(folder, part);
        if (part[strspn(part, "./")] && file_use_guess(flag, part) != FILE_OUTPUT &&
            file_exists(path))
            strings_add(paths, path);
        free(path);
    }
    free(words);
}

/* If the argument names a file that may be an input, adds that to one of the model's lists. Returns
 * the argument as it identifies the model, without a plain input's path. */
static cJSON *read_argument(struct spec_model *model, const char *before, const char *word,
                            const char *folder) {
    const char *equals = *word == '-' ? strchr(word, '=') : NULL,
               *path = equals ? equals + 1 : word;
    char *flag = text_format("%.*s", (int)(path - word), word);
    const char *owner = equals ? flag : strchr(before, '=') ? "" : before;
    struct strings *const lists[] = {&model->files, &model->named_inputs, &model->doubtful_files};
    enum file_use use = file_use_guess(owner, path);
    bool listed = use != FILE_OUTPUT && add_if_regular(lists[use], folder, path);
    if (!listed && use != FILE_OUTPUT)
        add_mentioned(&model->doubtful_files, owner, path, folder);
    cJSON *rest = cJSON_CreateString(listed && use == FILE_INPUT ? flag : word);
    free(flag);
    return rest;
}

static bool read_command(struct spec_model *model, cJSON *identity, const struct sources *sources) {
    const char *key = model_kinds[model->kind].name;
    const cJSON *first = json_get(model->entry, key)->child, *word = first;
    cJSON *words = cJSON_AddArrayToObject(identity, key);
    /* Behind a launcher, the program and its script may exist only in a container. */
    if (!model->launcher.count) {
        if (!read_program(model, first, sources))
            return false;
        word = first->next;
        bool is_script =
            word && !strchr(first->valuestring, '/') && *word->valuestring != '-' &&
            (text_ends_with(word->valuestring, ".py") || text_ends_with(word->valuestring, ".sh"));
        if (is_script && !add_file(model, word->valuestring, word, key, sources))
            return false;
    }
    for (const char *before = ""; word; before = word->valuestring, word = word->next)
        cJSON_AddItemToArray(words,
                             read_argument(model, before, word->valuestring, sources->folder));
    return true;
}

static bool read_kind(struct spec_model *model, cJSON *identity, const struct sources *sources) {
    const char *key = model_kinds[model->kind].name;
    const cJSON *value = json_get(model->entry, key);
    if (model_kinds[model->kind].is_file)
        return add_model_file(model, value, key, sources);
    if (model->kind == MODEL_PYTHON)
        return read_function(model, key, identity, sources) &&
               read_function(model, "unpack", identity, sources);
    if (model->kind == MODEL_HUB) /* see hub_entry.h */
        return true;
    if (model_kinds[model->kind].is_command)
        return read_command(model, identity, sources);
    json_set(identity, key, cJSON_Duplicate(value, true));
    return true;
}

bool sources_read(const struct sources *sources, struct spec_model *model, cJSON *identity) {
    return read_kind(model, identity, sources) && read_inputs(model, identity, sources) &&
           read_extra_files(model, sources);
}
