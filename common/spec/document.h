/* Parses hand-written JSON: any Unicode encoding and line ending, comments and trailing commas.
 * Comments and those commas are overwritten with spaces, which keeps line numbers, for cJSON. */
#ifndef BATCHSWEEP_SPEC_DOCUMENT_H
#define BATCHSWEEP_SPEC_DOCUMENT_H

#include "common/spec/fault.h"

/* Returns a tree that the caller owns, with line numbers and without duplicate keys; or NULL. */
cJSON *document_parse(const void *bytes, size_t length, struct fault *fault);

#endif
