/* A text file's bytes as UTF-8, however an editor saved them. */
#ifndef BATCHSWEEP_SPEC_ENCODING_H
#define BATCHSWEEP_SPEC_ENCODING_H

#include "common/util/text.h"

/* Appends UTF-16 and UTF-32 converted, and anything else as it is. Every line then ends in a lone
 * line feed. A byte order mark stays, as U+FEFF. */
bool encoding_to_utf8(const void *bytes, size_t length, struct text *text, struct error *error);

/* How many bytes from the start are valid UTF-8. */
size_t encoding_valid_length(const char *bytes, size_t length);

#endif
