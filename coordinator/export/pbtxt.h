/* Writes Protocol Buffers' text format, in which a user's text can only be a string or a comment.
 */
#ifndef BATCHSWEEP_EXPORT_PBTXT_H
#define BATCHSWEEP_EXPORT_PBTXT_H

#include "common/util/text.h"

/* Start from {0}, and free text.data. */
struct pbtxt {
    struct text text;
    int depth;
};

/* One line, as it is. */
void pbtxt_line(struct pbtxt *out, const char *format, ...) PRINTF_LIKE(2);
void pbtxt_string(struct pbtxt *out, const char *field, const char *value);
void pbtxt_comment(struct pbtxt *out, const char *format, ...) PRINTF_LIKE(2);

void pbtxt_open(struct pbtxt *out, const char *field);
void pbtxt_close(struct pbtxt *out);

/* The value in quotes, for pbtxt_line. The caller frees it. */
char *pbtxt_quote(const char *value);

#endif
