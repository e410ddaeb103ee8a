#include "coordinator/export/repository.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/util/file.h"
#include "common/util/mapping.h"

static bool check_free(const char *folder, const char *name, struct error *error) {
    char *path = path_join(folder, name);
    struct stat status;
    bool ok = lstat(path, &status) != 0 ||
              error_set(error,
                        "%s already exists, and export never overwrites; remove it, name another "
                        "folder with --to, or leave the model out with --filter-out",
                        path);
    free(path);
    return ok;
}

static bool write_file(const char *folder, const char *name, const void *bytes, size_t length,
                       struct error *error) {
    char *path = path_join(folder, name), *parent = path_folder(path);
    bool ok = file_make_folders(parent, error) && file_replace(path, bytes, length, error);
    free(parent);
    free(path);
    return ok;
}

static bool copy_file(const char *from, const char *folder, const char *name, struct error *error) {
    struct mapping file;
    bool ok = (mapping_open(from, &file, error) || error_wrap(error, "%s", from)) &&
              write_file(folder, name, file.bytes, file.length, error);
    mapping_close(&file);
    return ok;
}

static bool write_model(const struct deployment *deployment, const char *repository,
                        struct error *error) {
    const struct candidate *model = &deployment->model;
    char *folder = path_join(repository, deployment->name), *version = path_join(folder, "1");
    char *source = path_folder(model->path);
    bool ok = copy_file(model->path, version, CANDIDATE_FILE, error);
    for (size_t i = 0; ok && i < model->weights.count; i++) {
        char *from = path_join(source, model->weights.at[i]);
        ok = copy_file(from, version, model->weights.at[i], error);
        free(from);
    }
    ok = ok &&
         write_file(folder, "config.pbtxt", deployment->config, strlen(deployment->config), error);
    free(source);
    free(version);
    free(folder);
    return ok;
}

/* A rename replaces neither a file nor a folder that holds anything. */
static bool publish(const char *draft, const char *folder, const char *name, struct error *error) {
    char *from = path_join(draft, name), *to = path_join(folder, name);
    bool ok = rename(from, to) == 0 ||
              error_set_write(error, "%s: cannot be created: %s", to, strerror(errno));
    file_sync_folder_of(to);
    free(to);
    free(from);
    return ok;
}

bool repository_write(const struct deployments *deployments, const char *folder,
                      struct error *error) {
    const struct deployment *all = deployments->at;
    char *draft = text_format("%s/.batchsweep-export-%s", folder, hash_unique().hex);
    bool ok = true;
    for (size_t i = 0; ok && i < deployments->count; i++)
        ok = !all[i].name || check_free(folder, all[i].name, error);
    for (size_t i = 0; ok && i < deployments->count; i++)
        ok = !all[i].name || write_model(&all[i], draft, error);
    for (size_t i = 0; ok && i < deployments->count; i++)
        ok = !all[i].name || publish(draft, folder, all[i].name, error);
    file_remove_tree(draft);
    free(draft);
    return ok;
}
