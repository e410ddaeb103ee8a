/* Finds the ONNX file that a curve measured, and makes sure that it has not changed since.
 *
 * Results are often exported on another machine than the one that measured them, so the file is
 * looked for in several places. The first that passes the check is taken. If none does, the cause
 * is that of the place which came closest. */
#ifndef BATCHSWEEP_EXPORT_MEASURED_FILE_H
#define BATCHSWEEP_EXPORT_MEASURED_FILE_H

#include "common/onnx/onnx_file.h"
#include "common/spec/content.h"
#include "coordinator/store/results.h"

/* What the searches for all curves share. It owns only the cache, which starts from {0}. */
struct file_search {
    const struct results *results;
    const struct strings *result_files; /* the paths that they were read from */
    struct file_cache cache;
};

/* `settings` are the curve's, parsed. Sets *path and reads the file. The caller frees both, also
 * after a failure. */
bool measured_file_read(struct file_search *search, const struct curve *curve,
                        const cJSON *settings, char **path, struct onnx_file *file,
                        struct error *error);

#endif
