#include "common/spec/operand.h"

#include <ctype.h>
#include <errno.h>
#include <fts.h>
#include <sys/stat.h>

#include "common/spec/limits.h"
#include "common/util/file.h"
#include "common/util/log.h"

static bool is_model_file(const char *name) {
    return text_matches("*.onnx", name) || text_matches("*.ort", name);
}

/* Whether the text is Python's identifiers with dots between them, up to the character `end`. */
static bool is_dotted_name(const char *text, char end) {
    const unsigned char *at = (const unsigned char *)text;
    while (isalnum(*at) || *at == '_' || *at == '.' || *at > 0x7F)
        at++;
    return *at == (unsigned char)end && *text != end && *text != '.';
}

enum operand_kind operand_kind(const char *word) {
    struct stat info;
    bool exists = stat(word, &info) == 0;
    if (exists && S_ISDIR(info.st_mode))
        return OPERAND_FOLDER;
    /* hf:NAME may also be a function of the user's own module hf. */
    if (!exists && text_starts_with(word, OPERAND_HUB_PREFIX) &&
        (strchr(word, '/') || !(file_exists("hf.py") || file_exists("hf/__init__.py"))))
        return OPERAND_HUB;
    if (is_model_file(word))
        return OPERAND_FILE;
    const char *colon = exists ? NULL : strrchr(word, ':');
    /* A function's name may be missing, so that the spec's reader asks for it. */
    if (text_ends_with(word, ".py") || (colon && text_matches("*.py:*", word)))
        return OPERAND_FUNCTION;
    bool imports = colon && is_dotted_name(word, ':') && is_dotted_name(colon + 1, '\0');
    return imports && !text_ends_with(word, ".json") ? OPERAND_IMPORT : OPERAND_OTHER;
}

/* Installed packages hold hundreds of test models, and macOS leaves a ._NAME beside each file. */
static bool is_passed_over(const FTSENT *entry) {
    const char *name = entry->fts_name;
    return entry->fts_level > FTS_ROOTLEVEL &&
           (*name == '.' || text_equal(name, "site-packages") || text_equal(name, "node_modules"));
}

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

bool operand_list_folder(const char *folder, struct strings *paths, struct error *error) {
    size_t before = paths->count;
    /* Links are followed, as a Hugging Face cache needs. fts does not enter a cycle. */
    FTS *walk = fts_open((char *[]){(char *)folder, NULL}, FTS_LOGICAL, by_name);
    if (!walk)
        return error_set(error, "%s: cannot be read: %s", folder, strerror(errno));
    for (FTSENT *entry; paths->count <= SPEC_MAX_MODELS && (entry = fts_read(walk));) {
        int kind = entry->fts_info;
        if (is_passed_over(entry))
            fts_set(walk, entry, FTS_SKIP);
        else if (kind == FTS_DNR)
            log_warning("%s is left out: %s", entry->fts_path, strerror(entry->fts_errno));
        else if ((kind == FTS_F || kind == FTS_SLNONE) && is_model_file(entry->fts_name))
            strings_add(paths, entry->fts_path);
    }
    fts_close(walk);
    return paths->count > before ||
           error_set(error,
                     "%s: no .onnx or .ort file is in this folder or its sub-folders; name a "
                     "folder of exported models, a spec, a Python model as file.py:function, or a "
                     "checkpoint as hf:FOLDER",
                     folder);
}
