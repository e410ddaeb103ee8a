#include "coordinator/output/xlsx.h"

#include <errno.h>
#include <math.h>
#include <stdint.h>
#include <sys/param.h>
#include <unistd.h>
#include <xlsxwriter.h>

#include "common/util/file.h"

#define LONG_TEXTS "Long texts"

enum {
    BODY_ROWS = LXW_ROW_MAX - 1,
    MAX_FROZEN = 6, /* columns; more would fill the window */
    MAX_BARS = 60,
    MAX_WIDTH = 44,
    CELL_LIMIT = 32767,
    PIECE = 10000 /* bytes that fit a cell however many of them must be escaped */
};

struct xlsx {
    lxw_workbook *book;
    char *temporary;
    lxw_format *header, *styles[STYLE_BYTES + 1];
    struct table long_texts;
    lxw_error failure; /* the first one */
};

/* The part of a table that one sheet holds. Every sheet repeats the `named` name columns. */
struct page {
    lxw_worksheet *sheet;
    size_t first_row, rows;
    size_t named, first_column, columns;
};

static void check_call(struct xlsx *xlsx, lxw_error result) {
    if (!xlsx->failure)
        xlsx->failure = result;
}

static void make_formats(struct xlsx *xlsx) {
    static const char *const patterns[] = {
        [STYLE_RATIO] = "0.000", [STYLE_PERCENT] = "0.0%", [STYLE_BYTES] = "#,##0"};
    xlsx->header = workbook_add_format(xlsx->book);
    format_set_bold(xlsx->header);
    format_set_text_wrap(xlsx->header);
    format_set_align(xlsx->header, LXW_ALIGN_VERTICAL_TOP);
    format_set_bg_color(xlsx->header, 0xE8EEF4);
    for (size_t style = 0; style < COUNT_OF(patterns); style++) {
        if (patterns[style]) {
            xlsx->styles[style] = workbook_add_format(xlsx->book);
            format_set_num_format(xlsx->styles[style], patterns[style]);
        }
    }
}

struct xlsx *xlsx_open(struct error *error) {
    char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : P_tmpdir;
    struct xlsx *xlsx = memory_new(1, sizeof *xlsx);
    xlsx->temporary = path_join(folder, "batchsweep-XXXXXX");
    int fd = mkstemp(xlsx->temporary);
    if (fd >= 0) {
        close(fd);
        /* Rows go to temporary files as they are written, not into memory. */
        lxw_workbook_options options = {.constant_memory = LXW_TRUE, .tmpdir = folder};
        xlsx->book = workbook_new_opt(xlsx->temporary, &options);
    }
    if (xlsx->book) {
        make_formats(xlsx);
        table_add_keys(&xlsx->long_texts, "text piece");
        return xlsx;
    }
    error_set_write(error, "%s: cannot hold a temporary file: %s; set TMPDIR", folder,
                    strerror(errno));
    free(xlsx->temporary);
    free(xlsx);
    return NULL;
}

static size_t table_column(const struct page *page, size_t column) {
    return column < page->named ? column : page->first_column + column - page->named;
}

static double column_width(const struct table *table, const struct page *page, size_t column) {
    enum {
        SAMPLED_ROWS = 200,
        NUMBER_WIDTH = 10,
        HEADER_WRAP = 24
    };
    size_t width =
        strnlen(table->columns.at[column].name, HEADER_WRAP) + 2; /* with the filter button */
    for (size_t row = 0; row < page->rows && row < SAMPLED_ROWS; row++) {
        const char *text = table_cell(table, page->first_row + row, column)->text;
        size_t length = text ? strnlen(text, MAX_WIDTH) : NUMBER_WIDTH;
        width = MAX(length, width);
    }
    return (double)width + 2;
}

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
    size_t rows = table_rows(long_texts);
    double number = rows ? table_cell(long_texts, rows - 1, 0)->number + 1 : 1;
    for (const char *at = text; *at; at += piece_length(at)) {
        table_add_number(long_texts, number);
        table_add_textf(long_texts, "%.*s", piece_length(at), at);
    }
    return text_format("[cut: see text %.0f on the sheet \"" LONG_TEXTS "\"] %.*s", number,
                       piece_length(text), text);
}

static lxw_error write_text(lxw_worksheet *sheet, lxw_row_t row, lxw_col_t column, const char *text,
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

static void write_cell(struct xlsx *xlsx, lxw_worksheet *sheet, size_t row, size_t column,
                       const char *text, double number, lxw_format *format) {
    if (isinf(number))
        text = number > 0 ? "inf" : "-inf";
    if (text && *text)
        check_call(xlsx, write_text(sheet, row, column, text, format, &xlsx->long_texts));
    else if (!text && !isnan(number))
        check_call(xlsx, worksheet_write_number(sheet, row, column, number, format));
}

static void write_page(struct xlsx *xlsx, const struct table *table, const struct page *page) {
    size_t columns = page->named + page->columns;
    for (size_t i = 0; i < columns; i++) {
        size_t column = table_column(page, i);
        check_call(
            xlsx, worksheet_set_column(page->sheet, i, i, column_width(table, page, column), NULL));
    }
    for (size_t i = 0; i < columns; i++)
        write_cell(xlsx, page->sheet, 0, i, table->columns.at[table_column(page, i)].name, NAN,
                   xlsx->header);
    for (size_t row = 0; row < page->rows; row++) {
        for (size_t i = 0; i < columns; i++) {
            size_t column = table_column(page, i);
            const struct cell *cell = table_cell(table, page->first_row + row, column);
            write_cell(xlsx, page->sheet, row + 1, i, cell->text, cell->number,
                       xlsx->styles[table->columns.at[column].style]);
        }
    }
    /* The library does not notice when the temporary folder fills up. */
    if (ferror(page->sheet->optimize_tmpfile))
        check_call(xlsx, LXW_ERROR_CREATING_TMPFILE);
    worksheet_freeze_panes(page->sheet, 1, page->named <= MAX_FROZEN ? page->named : 0);
    check_call(xlsx, worksheet_autofilter(page->sheet, 0, 0, page->rows, columns - 1));
}

/* Colours that colour-blind readers can tell apart. */
static lxw_color_t series_colour(const struct xlsx_chart *chart, size_t index) {
    static const lxw_color_t apart[] = {0x0072B2, 0xE69F00, 0x009E73, 0xCC79A7};
    static const lxw_color_t scale[] = {0x8C2D04, 0xCC4C02, 0xEC7014, 0xFEB24C, 0xFEE8C8,
                                        0xDEEBF7, 0x9ECAE1, 0x6BAED6, 0x3182BD, 0x08519C};
    return chart->stacked ? scale[index % COUNT_OF(scale)] : apart[index % COUNT_OF(apart)];
}

/* Draws the chart at row *top, and advances *top past it. */
static void add_chart(struct xlsx *xlsx, const struct page *page, const char *sheet_name,
                      const struct xlsx_chart *chart, size_t *top) {
    enum {
        DEFAULT_HEIGHT_ROWS = 15
    };
    size_t bars = MIN(page->rows, MAX_BARS);
    lxw_chart *drawn =
        workbook_add_chart(xlsx->book, chart->stacked ? LXW_CHART_BAR_STACKED : LXW_CHART_BAR);
    for (size_t i = 0; i < COUNT_OF(chart->columns) && chart->columns[i]; i++) {
        lxw_col_t column = chart->columns[i];
        lxw_chart_series *series = chart_add_series(drawn, NULL, NULL);
        chart_series_set_categories(series, sheet_name, 1, 0, bars, 0);
        chart_series_set_values(series, sheet_name, 1, column, bars, column);
        chart_series_set_name_range(series, sheet_name, 0, column);
        chart_series_set_fill(series, &(lxw_chart_fill){.color = series_colour(chart, i)});
    }
    char *title = bars < page->rows
                      ? text_format("%s (the first %zu of %zu)", chart->title, bars, page->rows)
                      : text_copy(chart->title);
    chart_title_set_name(drawn, title);
    free(title);
    chart_legend_set_position(drawn, LXW_CHART_LEGEND_BOTTOM);
    chart_axis_set_reverse(drawn->y_axis); /* the bars in the table's order */
    chart_axis_set_min(drawn->x_axis, 0);
    size_t height = 10 + 2 * bars;
    lxw_chart_options size = {.x_scale = 2, .y_scale = (double)height / DEFAULT_HEIGHT_ROWS};
    check_call(xlsx, worksheet_insert_chart_opt(page->sheet, *top, page->named, drawn, &size));
    *top += height + 1;
}

static bool succeeded(const struct xlsx *xlsx, struct error *error) {
    return !xlsx->failure || error_set_write(error, "the workbook cannot be written: %s",
                                             lxw_strerror(xlsx->failure));
}

bool xlsx_add(struct xlsx *xlsx, const struct xlsx_sheet *sheet, const struct table *table,
              struct error *error) {
    size_t rows = table_rows(table), columns = table->columns.count, number = 0;
    struct page page = {.named = MIN(MIN(table->name_columns, columns - 1), LXW_COL_MAX / 2)};
    for (; page.first_row < rows || !page.first_row; page.first_row += BODY_ROWS) {
        for (page.first_column = page.named; page.first_column < columns;
             page.first_column += page.columns) {
            char *name =
                number++ ? text_format("%s %zu", sheet->name, number) : text_copy(sheet->name);
            page.sheet = workbook_add_worksheet(xlsx->book, name);
            free(name);
            if (!page.sheet)
                return error_set_write(error, "the sheet \"%s\" cannot be added", sheet->name);
            page.rows = MIN(rows - page.first_row, BODY_ROWS);
            page.columns = MIN(columns - page.first_column, LXW_COL_MAX - page.named);
            write_page(xlsx, table, &page);
            size_t top = page.rows <= MAX_BARS ? page.rows + 2 : 1;
            for (size_t i = 0; number == 1 && rows && i < sheet->chart_count; i++)
                add_chart(xlsx, &page, sheet->name, &sheet->charts[i], &top);
        }
    }
    return succeeded(xlsx, error);
}

bool xlsx_close(struct xlsx *xlsx, const char *path, struct error *error) {
    bool ok = path != NULL;
    struct table long_texts = xlsx->long_texts;
    if (ok && long_texts.cells.count)
        ok = xlsx_add(xlsx, &(struct xlsx_sheet){.name = LONG_TEXTS}, &long_texts, error);
    check_call(xlsx, workbook_close(xlsx->book));
    struct text bytes = {0};
    ok = ok && succeeded(xlsx, error) && file_read(xlsx->temporary, SIZE_MAX, &bytes, error) &&
         file_replace(path, bytes.data, bytes.length, error);
    unlink(xlsx->temporary);
    free(bytes.data);
    table_free(&long_texts);
    free(xlsx->temporary);
    free(xlsx);
    return ok;
}
