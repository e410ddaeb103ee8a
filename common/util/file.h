/* Files and paths. Callers free() every `char *` that they get. */
#ifndef BATCHSWEEP_UTIL_FILE_H
#define BATCHSWEEP_UTIL_FILE_H

#include "common/util/error.h"
#include "common/util/text.h"

/* Appends a whole file to the text. More than `limit` bytes is an error. */
bool file_read(const char *path, size_t limit, struct text *text, struct error *error);

/* Writes every byte; on failure errno says why. */
bool file_write_all(int fd, const void *bytes, size_t length);

/* Writes a temporary file, syncs it and renames it, so that the path never holds part of a file. */
bool file_replace(const char *path, const void *bytes, size_t length, struct error *error);

/* Makes a rename durable. Some file systems cannot sync a folder, so failure is not an error. */
void file_sync_folder_of(const char *path);

/* Like mkdir -p. */
bool file_make_folders(const char *path, struct error *error);

/* Like rm -rf. It stops at the first failure. */
void file_remove_tree(const char *path);

bool file_exists(const char *path);

/* The paths of a folder's entries whose names have the prefix, in no order; none if it is absent.
 */
struct strings file_list(const char *folder, const char *prefix);

/* `path` itself if it is absolute, else `folder/path`. */
char *path_join(const char *folder, const char *path);
char *path_absolute(const char *path);
char *path_folder(const char *path);

/* A file of this installation, such as "libexec/batchsweep/probe-onnx", wherever it was moved. */
char *path_installed(const char *relative);

#endif
