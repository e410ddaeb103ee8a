/* Text in the encodings that spreadsheets save, as UTF-8. */
#ifndef BATCHSWEEP_AGGREGATE_READ_ENCODING_H
#define BATCHSWEEP_AGGREGATE_READ_ENCODING_H

#include <iconv.h>

#include "common/util/text.h"

/* Start from {0}. It tells UTF-8, UTF-16 and UTF-32 apart by the first block. */
struct decoder {
    bool started, converts;
    iconv_t converter;
    struct text pending, decoded;
};

/* Replaces a block of a file with its UTF-8, less any byte-order mark. The new block lasts until
 * the next call. An empty block ends the file. */
bool decoder_convert(struct decoder *decoder, const char **bytes, size_t *length,
                     struct error *error);
void decoder_free(struct decoder *decoder);

/* If the text is not UTF-8, returns it read as Windows-1252, for the caller to free; else NULL. */
char *encoding_repair(const char *text);

#endif
