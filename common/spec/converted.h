/* The hash of an ONNX file that batchsweep made. A sweep stores it, and `export` checks it. */
#ifndef BATCHSWEEP_SPEC_CONVERTED_H
#define BATCHSWEEP_SPEC_CONVERTED_H

#include "common/spec/content.h"

/* It covers the external weights. The error names a file that cannot be read. */
bool converted_hash(const char *path, struct file_cache *cache, struct hash *hash,
                    struct error *error);

#endif
