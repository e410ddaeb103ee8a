#include "coordinator/aggregate/write/cells.h"

#include "coordinator/input/number.h"

enum {
    MAX_TABLE_CELLS = 100000000,
    EXACT_DIGITS = 15
};

/* NAN for a text that would not survive as a number, such as 007 or a long id. */
static double number_in(const char *text) {
    const char *digits = text + (*text == '-');
    size_t whole = strspn(digits, "0123456789");
    if ((whole > 1 && *digits == '0') || (whole > EXACT_DIGITS && !digits[whole]))
        return NAN;
    double number = number_value(text);
    return isfinite(number) ? number : NAN;
}

void cells_add_text(struct table *table, const struct column_info *info, const char *text) {
    double number = info->kind == KIND_LABEL ? NAN : number_in(text);
    if (!*text && info->role != COLUMN_PLAIN)
        table_add_text(table, "-");
    else if (*text && isnan(number))
        table_add_text(table, text);
    else
        table_add_number(table, number);
}

void cells_add(struct table *table, const struct frame_column *column, size_t row) {
    if (column->derived)
        table_add_number(table, column->numbers[row]);
    else
        cells_add_text(table, &column->info, frame_text(column, row));
}

enum number_style cells_style(const char *column_name) {
    static const char *const ratios[] = {
        "speedup",          "speedup_med", "speedup_over_*", "speedup_common*", "speedup_script",
        "speedup_inductor", NULL};
    return columns_among(ratios, column_name) ? STYLE_RATIO : STYLE_PLAIN;
}

void cells_add_names(struct table *table, const struct frame_columns *columns) {
    for (size_t i = 0; i < columns->count; i++)
        table_add_column(table, columns->at[i]->name, cells_style(columns->at[i]->name));
}

void cells_add_row(struct table *table, const struct frame_columns *columns, size_t row) {
    for (size_t i = 0; i < columns->count; i++)
        cells_add(table, columns->at[i], row);
}

char *cells_label(const struct frame_columns *columns, size_t row) {
    struct text label = {0};
    for (size_t i = 0; i < columns->count; i++) {
        const char *value = frame_text(columns->at[i], row);
        text_add(&label, i ? ", " : "");
        if (!*value || (*value >= '0' && *value <= '9')) /* meaningless without its name */
            text_addf(&label, "%s=", columns->at[i]->name);
        text_add(&label, *value ? value : "-");
    }
    return text_take(&label);
}

bool cells_check_size(size_t rows, size_t columns, const char *advice, struct error *error) {
    if ((double)rows * (double)columns <= MAX_TABLE_CELLS)
        return true;
    return error_set(error, "a table of %zu rows and %zu columns is past the limit of %d cells; %s",
                     rows, columns, MAX_TABLE_CELLS, advice);
}
