#include "coordinator/export/pbtxt.h"

#include <stdlib.h>

void pbtxt_line(struct pbtxt *out, const char *format, ...) {
    text_addf(&out->text, "%*s", 2 * out->depth, "");
    TEXT_ADD_ARGUMENTS(&out->text, format);
    text_add(&out->text, "\n");
}

char *pbtxt_quote(const char *value) {
    struct text quoted = {0};
    char *printable = text_printable(value);
    bool is_readable = text_equal(printable, value);
    text_add(&quoted, "\"");
    for (const char *at = value; *at; at++) {
        unsigned char byte = (unsigned char)*at;
        if (!is_readable && (byte < ' ' || byte > '~'))
            text_addf(&quoted, "\\%03o", byte);
        else
            text_addf(&quoted, "%s%c", byte == '"' || byte == '\\' ? "\\" : "", byte);
    }
    text_add(&quoted, "\"");
    free(printable);
    return text_take(&quoted);
}

void pbtxt_string(struct pbtxt *out, const char *field, const char *value) {
    char *quoted = pbtxt_quote(value);
    pbtxt_line(out, "%s: %s", field, quoted);
    free(quoted);
}

void pbtxt_comment(struct pbtxt *out, const char *format, ...) {
    struct text comment = {0};
    TEXT_ADD_ARGUMENTS(&comment, format);
    char *line = text_printable(comment.data);
    pbtxt_line(out, "# %s", line);
    free(line);
    free(comment.data);
}

void pbtxt_open(struct pbtxt *out, const char *field) {
    pbtxt_line(out, "%s {", field);
    out->depth++;
}

void pbtxt_close(struct pbtxt *out) {
    out->depth--;
    pbtxt_line(out, "}");
}
