#include "coordinator/output/text_table.h"

#include <math.h>

void text_table_add_columns(struct table *table, const struct text_table_column *columns) {
    for (const struct text_table_column *column = columns; column->path; column++) {
        char *name = text_copy(column->heading ? column->heading : column->path);
        char *dot = column->heading ? NULL : strchr(name, '.');
        if (dot)
            *dot = '_';
        table_add_column(table, name, column->style);
        free(name);
    }
}

static const cJSON *value_at(const cJSON *object, const char *path) {
    const char *dot = strchr(path, '.');
    if (!dot)
        return json_get(object, path);
    char *key = text_format("%.*s", (int)(dot - path), path);
    const cJSON *outer = json_get(object, key);
    free(key);
    return cJSON_IsArray(outer) ? cJSON_GetArrayItem(outer, text_equal(dot, ".high"))
                                : json_get(outer, dot + 1);
}

static char *join(const cJSON *list) {
    struct text joined = {0};
    const cJSON *item;
    cJSON_ArrayForEach (item, list) {
        text_add(&joined, joined.length ? ", " : "");
        if (cJSON_IsString(item))
            text_add(&joined, item->valuestring);
        else
            text_addf(&joined, "%.15g", item->valuedouble);
    }
    return text_take(&joined);
}

void text_table_add_cells(struct table *table, const struct text_table_column *columns,
                          const cJSON *object) {
    for (const struct text_table_column *column = columns; column->path; column++) {
        const cJSON *value = value_at(object, column->path);
        if (cJSON_IsArray(value)) {
            char *joined = join(value);
            table_add_text(table, joined);
            free(joined);
        } else if (cJSON_IsString(value)) {
            table_add_text(table, cJSON_GetStringValue(value));
        } else if (cJSON_IsBool(value)) {
            table_add_text(table, cJSON_IsTrue(value) ? "true" : "false");
        } else {
            table_add_number(table, cJSON_GetNumberValue(value));
        }
    }
}

void text_table_print_line(FILE *out, const char *format, ...) {
    struct text line = {0};
    va_list args;
    va_start(args, format);
    text_vaddf(&line, format, args);
    va_end(args);
    char *safe = text_printable(line.data);
    fprintf(out, "%s\n", safe);
    free(safe);
    free(line.data);
}

static bool is_blank(const struct cell *cell) {
    return cell->text ? !*cell->text : isnan(cell->number);
}

struct survey {
    size_t width;
    char *only; /* the one value that the cells have where they are not blank; else NULL */
    bool blank, has_gap;
};

static struct survey survey_column(const struct table *table, size_t column) {
    struct survey survey = {.width = format_width(table->columns.at[column].name), .blank = true};
    for (size_t row = 0; row < table_rows(table); row++) {
        const struct cell *cell = table_cell(table, row, column);
        survey.has_gap |= is_blank(cell);
        if (is_blank(cell))
            continue;
        char *shown = cell->text ? text_printable(cell->text)
                                 : format_number(cell->number, table->columns.at[column].style);
        size_t width = format_width(shown);
        survey.width = width > survey.width ? width : survey.width;
        if (survey.blank) {
            survey.only = text_copy(shown);
        } else if (survey.only && !text_equal(survey.only, shown)) {
            free(survey.only);
            survey.only = NULL;
        }
        survey.blank = false;
        free(shown);
    }
    return survey;
}

struct band {
    VEC(size_t) columns;
    size_t keys; /* the first so many name the rows */
};

static bool row_is_blank(const struct table *table, size_t row, const struct band *band) {
    for (size_t i = band->keys; i < band->columns.count; i++)
        if (!is_blank(table_cell(table, row, band->columns.at[i])))
            return false;
    return true;
}

static void print_band(const struct table *table, const struct band *band, bool first, FILE *out) {
    struct table part = {0};
    for (size_t i = 0; i < band->columns.count; i++) {
        const struct column *column = &table->columns.at[band->columns.at[i]];
        table_add_column(&part, column->name, column->style);
    }
    for (size_t row = 0; row < table_rows(table); row++) {
        if (!first && row_is_blank(table, row, band))
            continue;
        for (size_t i = 0; i < band->columns.count; i++) {
            const struct cell *cell = table_cell(table, row, band->columns.at[i]);
            if (cell->text)
                table_add_text(&part, cell->text);
            else
                table_add_number(&part, cell->number);
        }
    }
    fputs(first ? "" : "\n", out);
    format_print(&part, FORMAT_TABLE, NULL, out);
    table_free(&part);
}

/* A width of 0 leaves a column out. */
static void print_bands(const struct table *table, const size_t *widths, size_t key_columns,
                        FILE *out) {
    struct band band = {0};
    size_t key_width = 0, width = 0;
    bool first = true;
    for (size_t i = 0; i < table->columns.count; i++) {
        if (!widths[i])
            continue;
        if (i < key_columns) {
            band.keys++;
            key_width += widths[i] + 2;
        } else if (width && key_width + width + widths[i] > TEXT_TABLE_WIDTH) {
            print_band(table, &band, first, out);
            band.columns.count = band.keys;
            width = 0;
            first = false;
        }
        width += i < key_columns ? 0 : widths[i] + 2;
        vec_push(&band.columns, i);
    }
    print_band(table, &band, first, out);
    free(band.columns.at);
}

void text_table_print(const char *title, const struct table *table,
                      const struct text_table_column *columns, size_t key_columns, FILE *out) {
    if (!table_rows(table))
        return;
    size_t *widths = memory_new(table->columns.count, sizeof *widths);
    struct text hoisted = {0};
    for (size_t i = 0; i < table->columns.count; i++) {
        struct survey survey = survey_column(table, i);
        if (survey.only && columns->hoist >= (survey.has_gap ? HOIST_IF_ALIKE : HOIST_IF_ALL))
            text_addf(&hoisted, "%s%s %s", hoisted.length ? ", " : "", table->columns.at[i].name,
                      survey.only);
        else if (!survey.blank)
            widths[i] = survey.width;
        free(survey.only);
        columns += columns->path != NULL;
    }
    fputc('\n', out);
    if (hoisted.length)
        text_table_print_line(out, "%s (%s)", title, hoisted.data);
    else
        text_table_print_line(out, "%s", title);
    print_bands(table, widths, key_columns, out);
    free(hoisted.data);
    free(widths);
}
