/* Finds the ONNX file that a curve measured, and makes sure that it has not changed since. */
#ifndef BATCHSWEEP_EXPORT_MEASURED_FILE_H
#define BATCHSWEEP_EXPORT_MEASURED_FILE_H

#include "common/onnx/onnx_file.h"
#include "common/spec/content.h"
#include "coordinator/store/results.h"

/* `settings` are the curve's, parsed. Sets *path and reads the file. The caller frees both, also
 * after a failure. */
bool measured_file_read(const struct results *results, const struct curve *curve,
                        const cJSON *settings, struct file_cache *cache, char **path,
                        struct onnx_file *file, struct error *error);

#endif
