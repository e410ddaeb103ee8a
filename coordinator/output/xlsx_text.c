#include "coordinator/output/xlsx_text.h"

enum {
    CELL_LIMIT = 32767,
    PIECE = 10000 /* bytes that fit a cell however many of them must be escaped */
};

/* Excel reads _x0041_ as A, and XML forbids U+FFFE and U+FFFF. */
static char *escape(const char *text) {
    char *printable = text_printable(text);
    struct text out = {0};
    for (const char *at = printable; *at; at++) {
        if (at[0] == '_' && at[1] == 'x' && strspn(at + 2, "0123456789abcdefABCDEF") == 4 &&
            at[6] == '_')
            text_add(&out, "_x005F");
        bool illegal = at[0] == '\xEF' && at[1] == '\xBF' && (at[2] == '\xBE' || at[2] == '\xBF');
        text_add_bytes(&out, illegal ? "\uFFFD" : at, illegal ? 3 : 1);
        at += illegal ? 2 : 0;
    }
    free(printable);
    return text_take(&out);
}

static int piece_length(const char *text) {
    size_t length = strnlen(text, PIECE);
    while (length > PIECE - 4 && (text[length] & 0xC0) == 0x80)
        length--;
    return (int)length;
}

/* Adds the text to `long_texts`, and returns its shortened form, which the caller frees. */
static char *set_aside(const char *text, struct table *long_texts) {
    if (!long_texts->columns.count) {
        table_add_column(long_texts, "text", STYLE_PLAIN);
        table_add_column(long_texts, "piece", STYLE_PLAIN);
    }
    size_t rows = table_rows(long_texts);
    double number = rows ? table_cell(long_texts, rows - 1, 0)->number + 1 : 1;
    for (const char *at = text; *at; at += piece_length(at)) {
        table_add_number(long_texts, number);
        table_add_textf(long_texts, "%.*s", piece_length(at), at);
    }
    return text_format("[cut: see text %.0f on the sheet \"" XLSX_LONG_TEXTS "\"] %.*s", number,
                       piece_length(text), text);
}

lxw_error xlsx_text_write(lxw_worksheet *sheet, lxw_row_t row, lxw_col_t column, const char *text,
                          lxw_format *format, struct table *long_texts) {
    char *safe = escape(text);
    if (strlen(safe) > CELL_LIMIT && strlen(text) > PIECE) {
        char *shown = set_aside(text, long_texts);
        free(safe);
        safe = escape(shown);
        free(shown);
    }
    lxw_error result;
    if (text_starts_with(safe, "<r>")) {
        /* The library takes such text for rich-text markup, unless it is split in two runs. */
        char opening[] = "<";
        lxw_rich_string_tuple first = {.string = opening}, rest = {.string = safe + 1};
        lxw_rich_string_tuple *runs[] = {&first, &rest, NULL};
        result = worksheet_write_rich_string(sheet, row, column, runs, format);
    } else {
        result = worksheet_write_string(sheet, row, column, safe, format);
    }
    free(safe);
    return result;
}
