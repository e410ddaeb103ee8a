/* Converts the text of specs and CSVs to UTF-8, with ICU. */
#ifndef BATCHSWEEP_ENCODING_ENCODING_H
#define BATCHSWEEP_ENCODING_ENCODING_H

#include "common/util/text.h"

/* The state of one file's conversion. Start from {0}. */
struct decoder {
    bool started;
    struct UConverter *converter; /* NULL for an 8-bit file */
    char *output;
};

/* Converts the next block of a file, in the encoding that ICU detects in the first block. UTF-16
 * and UTF-32 become UTF-8, in a buffer that lasts until the next call; 8-bit text is left as it is.
 * A byte order mark stays, as U+FEFF. On invalid input, returns false and the text before it. */
bool decoder_convert(struct decoder *decoder, const char **bytes, size_t *length, bool last);
void decoder_free(struct decoder *decoder);

/* The caller frees the result. */
char *encoding_from_windows_1252(const char *text);

#endif
