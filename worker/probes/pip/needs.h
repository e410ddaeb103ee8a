/* The shared libraries that a library needs: where they are, which are missing, and the pip command
 * that brings those. The list comes from ldd, because dlopen names only the first that is missing.
 */
#ifndef BATCHSWEEP_PIP_NEEDS_H
#define BATCHSWEEP_PIP_NEEDS_H

#include "worker/probes/kit/reply.h"

/* Start from {0}. */
struct needs {
    struct strings sonames, paths; /* in step; the path of a missing library is "" */
};

/* Adds all that the file links, directly or not; nothing if ldd cannot tell. */
void needs_read(struct needs *needs, const char *file);

/* Adds a library that is loaded only when it is used. It is looked for beside the others too. */
void needs_add(struct needs *needs, const char *soname);

/* The path of the library whose soname starts so: "" if it is missing, NULL if it is not needed. */
const char *needs_path(const struct needs *needs, const char *prefix);

/* If any is missing, fails with their names, and sets the reply's `install`. The
 * driver does not count: it comes with a GPU. `cuda_package`, unless it is NULL, is one requirement
 * that brings all but TensorRT. */
bool needs_check(const struct needs *needs, const char *cuda_package, struct reply *reply);

void needs_free(struct needs *needs);

#endif
