#include "coordinator/store/parts.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/util/clock.h"
#include "common/util/file.h"
#include "common/util/hash.h"
#include "common/util/json.h"
#include "coordinator/store/disk.h"
#include "coordinator/store/lease.h"

#define PREFIX "part-"

enum {
    MAX_CLAIMS_BYTES = 1 << 28
};

static char *inside(const char *folder) {
    return path_join(folder, "results.h5");
}

static char *beside(const char *part, const char *name) {
    char *folder = path_folder(part), *path = path_join(folder, name);
    free(folder);
    return path;
}

struct strings parts_list(const char *path) {
    char *folder = disk_beside(path, "parts");
    struct strings folders = file_list(folder, PREFIX), parts = {0};
    strings_sort(&folders);
    for (size_t i = 0; i < folders.count; i++)
        strings_take(&parts, inside(folders.at[i]));
    strings_free(&folders);
    free(folder);
    return parts;
}

bool parts_has(const char *part) {
    char *folder = path_folder(part);
    bool found = file_exists(folder);
    free(folder);
    return found;
}

void parts_restore_folder(const char *path) {
    char *folder = path_folder(path);
    if (fnmatch("*.d/parts/" PREFIX "*", folder, 0) == 0)
        file_make_folders(folder, &(struct error){0});
    free(folder);
}

char *parts_add(const char *path, const struct strings *claims, struct error *error) {
    char *name = text_format("parts/" PREFIX "%.0f-%s", clock_wall() * 1e3, hash_unique().hex);
    char *folder = disk_beside(path, name), *part = inside(folder), *file = beside(part, "claims");
    cJSON *list = json_from_strings(claims);
    char *text = json_print(list);
    if (!file_make_folders(folder, error) || !file_replace(file, text, strlen(text), error)) {
        free(part);
        part = NULL;
    }
    free(text);
    cJSON_Delete(list);
    free(file);
    free(folder);
    free(name);
    return part;
}

struct strings parts_claims(const char *part) {
    char *file = beside(part, "claims");
    struct text text = {0};
    file_read(file, MAX_CLAIMS_BYTES, &text, &(struct error){0}); /* absent if it never began */
    cJSON *list = cJSON_Parse(text.data);
    struct strings claims = {0};
    json_read_strings(list, &claims);
    cJSON_Delete(list);
    free(text.data);
    free(file);
    return claims;
}

bool parts_close(const char *path, const char *part, struct error *error) {
    struct error cause = {0};
    if (!lease_is_free(part))
        lease_release(lease_take(part, &cause));
    if (!cause.status)
        return true;
    char *owner = cause.status == STATUS_BAD_INPUT ? lease_live_owner(part) : NULL;
    if (owner)
        error_set(error, "%s: is in use by another run (%s), which has a part of the sweep", path,
                  owner);
    else
        error_record(error, cause.status, "%s", cause.message);
    free(owner);
    return false;
}

/* It is renamed first, so that a reader who misses a piece of it finds all of it gone. */
void parts_remove(const char *part) {
    char *folder = path_folder(part), *parts = path_folder(folder);
    char *aside = text_format("%s/removed-%s", parts, hash_unique().hex);
    rename(folder, aside);
    /* With earlier ones, since NFS cannot delete a file while it is open. */
    struct strings removed = file_list(parts, "removed-");
    for (size_t i = 0; i < removed.count; i++)
        file_remove_tree(removed.at[i]);
    strings_free(&removed);
    rmdir(parts); /* fails unless it is empty */
    free(aside);
    free(parts);
    free(folder);
}
