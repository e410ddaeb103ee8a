/* JSON as people write it: any encoding and line ending, comments and trailing commas. The text is
 * tidied in place, so that lines stay where they were, and cJSON parses it. */
#ifndef BATCHSWEEP_SPEC_DOCUMENT_H
#define BATCHSWEEP_SPEC_DOCUMENT_H

#include "common/spec/fault.h"

/* Returns a tree that the caller owns, whose values know their lines and whose objects have no key
 * twice; or NULL and a fault. */
cJSON *document_parse(const void *bytes, size_t length, struct fault *fault);

#endif
