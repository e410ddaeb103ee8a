#include "coordinator/output/table.h"

#include <math.h>

enum {
    TERMINAL_WIDTH = 120,
    GAP = 2 /* spaces between columns */
};

static char *keep_text(struct table *table, const char *text) {
    strings_add(&table->texts, text);
    return table->texts.at[table->texts.count - 1];
}

static void add_column(struct table *table, struct column column) {
    char *name = keep_text(table, column.name ? column.name : column.key);
    char *dot = column.name ? NULL : strchr(name, '.');
    if (dot)
        *dot = '_';
    column.name = name;
    column.key = column.key ? keep_text(table, column.key) : NULL;
    vec_push(&table->columns, column);
}

void table_add_columns(struct table *table, const struct column *columns) {
    for (; columns->key; columns++)
        add_column(table, *columns);
}

void table_add_keys(struct table *table, const char *keys) {
    char *rest = keep_text(table, keys);
    for (const char *key; (key = strsep(&rest, " "));)
        add_column(table, (struct column){.key = key});
}

void table_add_column(struct table *table, const char *name, enum number_style style) {
    add_column(table, (struct column){.name = name, .style = style});
}

void table_add_text(struct table *table, const char *text) {
    vec_push(&table->cells, (struct cell){text_copy(text), NAN});
}

void table_add_textf(struct table *table, const char *format, ...) {
    struct text text = {0};
    TEXT_ADD_ARGUMENTS(&text, format);
    vec_push(&table->cells, (struct cell){text_take(&text), NAN});
}

void table_add_number(struct table *table, double number) {
    vec_push(&table->cells, (struct cell){NULL, number});
}

static char *join(const cJSON *list) {
    struct text joined = {0};
    for (const cJSON *item = list->child; item; item = item->next)
        if (cJSON_IsString(item))
            text_add_item(&joined, ", ", "%s", item->valuestring);
        else
            text_add_item(&joined, ", ", "%.15g", item->valuedouble);
    return text_take(&joined);
}

void table_add_json(struct table *table, const cJSON *value) {
    if (cJSON_IsArray(value))
        vec_push(&table->cells, (struct cell){join(value), NAN});
    else if (cJSON_IsString(value))
        table_add_text(table, cJSON_GetStringValue(value));
    else if (cJSON_IsBool(value))
        table_add_text(table, cJSON_IsTrue(value) ? "true" : "false");
    else
        table_add_number(table, cJSON_GetNumberValue(value));
}

static const cJSON *value_at(const cJSON *row, const char *key) {
    const char *dot = strchr(key, '.');
    if (!dot)
        return json_get(row, key);
    char *outer_key = text_format("%.*s", (int)(dot - key), key);
    const cJSON *outer = json_get(row, outer_key);
    free(outer_key);
    return cJSON_IsArray(outer) ? cJSON_GetArrayItem(outer, text_equal(dot, ".high"))
                                : json_get(outer, dot + 1);
}

void table_add_row(struct table *table, const cJSON *row) {
    size_t count = table->columns.count, next = table->cells.count - table_rows(table) * count;
    for (size_t i = next; i < count && table->columns.at[i].key; i++)
        table_add_json(table, value_at(row, table->columns.at[i].key));
}

void table_free(struct table *table) {
    for (size_t i = 0; i < table->cells.count; i++)
        free(table->cells.at[i].text);
    strings_free(&table->texts);
    free(table->columns.at);
    free(table->cells.at);
    *table = (struct table){0};
}

static bool is_blank(const struct cell *cell) {
    return cell->text ? !*cell->text : isnan(cell->number);
}

/* Line 0 is the heading. The caller frees the text. */
static char *shown_cell(const struct table *table, size_t line, size_t column) {
    const struct column *head = &table->columns.at[column];
    if (line == 0)
        return text_printable(head->name);
    const struct cell *cell = table_cell(table, line - 1, column);
    return cell->text ? text_printable(cell->text) : format_number(cell->number, head->style);
}

struct layout {
    size_t column, width;
    bool right_aligned;
};

/* `skipped` is NULL, or marks the lines that are not printed. */
static struct layout lay_out(const struct table *table, size_t column, const bool *skipped) {
    size_t widest = 0;
    bool any_text = false, any_number = false;
    for (size_t line = 0; line <= table_rows(table); line++) {
        if (skipped && skipped[line])
            continue;
        char *shown = shown_cell(table, line, column);
        size_t width = format_width(shown);
        widest = width > widest ? width : widest;
        free(shown);
        any_text |= line && table_cell(table, line - 1, column)->text;
        any_number |= line && !isnan(table_cell(table, line - 1, column)->number);
    }
    return (struct layout){column, widest, any_number || !any_text};
}

static void print_line(const struct table *table, size_t line, const struct layout *layouts,
                       size_t count, FILE *out) {
    size_t spaces = 0; /* printed only before a cell, so that no line ends in a space */
    for (const struct layout *layout = layouts; layout < layouts + count; layout++) {
        char *shown = shown_cell(table, line, layout->column);
        size_t padding = layout->width - format_width(shown);
        spaces += layout->right_aligned ? padding : 0;
        if (*shown) {
            fprintf(out, "%*s%s", (int)spaces, "", shown);
            spaces = 0;
        }
        spaces += GAP + (layout->right_aligned ? 0 : padding);
        free(shown);
    }
    fputc('\n', out);
}

/* The columns that are printed side by side: `names` name columns, then as many as fit. */
struct block {
    VEC(struct layout) layouts;
    size_t names;
    bool is_continuation; /* then rows that have only their names are skipped */
};

static void print_block(const struct table *table, const struct block *block, FILE *out) {
    size_t count = block->layouts.count, lines = table_rows(table) + 1;
    struct layout *layouts = memory_copy(block->layouts.at, count, sizeof *layouts);
    bool *skipped = memory_new(lines, sizeof *skipped);
    if (block->is_continuation) {
        for (size_t line = 1; line < lines; line++) {
            skipped[line] = true;
            for (size_t i = block->names; i < count; i++)
                skipped[line] &= is_blank(table_cell(table, line - 1, layouts[i].column));
        }
        for (size_t i = 0; i < count; i++)
            layouts[i] = lay_out(table, layouts[i].column, skipped);
        fputc('\n', out);
    }
    for (size_t line = 0; line < lines; line++)
        if (!skipped[line])
            print_line(table, line, layouts, count, out);
    free(skipped);
    free(layouts);
}

/* False for a blank column, and for one whose only value this adds to the title instead. */
static bool is_printed(const struct table *table, size_t column, const char *separator,
                       struct text *title) {
    enum in_title rule = table->columns.at[column].in_title;
    char *last = NULL;
    bool same = true, any_blank = false;
    for (size_t row = 0; same && row < table_rows(table); row++) {
        if (is_blank(table_cell(table, row, column))) {
            any_blank = true;
            continue;
        }
        char *shown = shown_cell(table, row + 1, column);
        same = rule != TITLE_NEVER && (!last || text_equal(last, shown));
        free(last);
        last = shown;
    }
    bool printed = last && (!same || (any_blank && rule == TITLE_IF_SAME));
    if (last && !printed)
        text_addf(title, "%s%s %s", separator, table->columns.at[column].name, last);
    free(last);
    return printed;
}

void table_print_titled(const struct table *table, FILE *out, const char *title, ...) {
    if (!table_rows(table))
        return;
    struct text heading = {0};
    TEXT_ADD_ARGUMENTS(&heading, title);
    VEC(struct layout) layouts = {0};
    size_t title_length = heading.length;
    for (size_t i = 0; i < table->columns.count; i++)
        if (is_printed(table, i, heading.length > title_length ? ", " : " (", &heading))
            vec_push(&layouts, lay_out(table, i, NULL));
    fputc('\n', out);
    format_print_line(out, "%s%s", heading.data, heading.length > title_length ? ")" : "");
    struct block block = {0};
    size_t names_width = 0, width = 0;
    for (size_t i = 0; i < layouts.count; i++) {
        struct layout layout = layouts.at[i];
        if (layout.column < table->name_columns || !table->name_columns) {
            block.names++;
            names_width += layout.width + GAP;
        } else if (!width || names_width + width + layout.width <= TERMINAL_WIDTH) {
            width += layout.width + GAP;
        } else {
            print_block(table, &block, out);
            block.layouts.count = block.names;
            block.is_continuation = true;
            width = layout.width + GAP;
        }
        vec_push(&block.layouts, layout);
    }
    print_block(table, &block, out);
    free(block.layouts.at);
    free(layouts.at);
    free(heading.data);
}

static void print_csv(const struct table *table, FILE *out) {
    size_t columns = table->columns.count;
    for (size_t i = 0; i < columns; i++) {
        format_print_csv_text(table->columns.at[i].name, out);
        fputc(i + 1 < columns ? ',' : '\n', out);
    }
    for (size_t i = 0; i < table_rows(table) * columns; i++) {
        const struct cell *cell = &table->cells.at[i];
        if (cell->text)
            format_print_csv_text(cell->text, out);
        else if (!isnan(cell->number))
            format_print_csv_number(cell->number, out);
        fputc((i + 1) % columns ? ',' : '\n', out);
    }
}

cJSON *table_row_json(const struct table *table, size_t row) {
    cJSON *object = cJSON_CreateObject();
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct cell *cell = table_cell(table, row, i);
        cJSON *value = cell->text               ? cJSON_CreateString(cell->text)
                       : isfinite(cell->number) ? cJSON_CreateNumber(cell->number)
                                                : cJSON_CreateNull();
        cJSON_AddItemToObject(object, table->columns.at[i].name, value);
    }
    return object;
}

void table_print(const struct table *table, enum format format, const char *json_key, FILE *out) {
    if (format == FORMAT_TABLE) {
        struct block block = {0};
        for (size_t i = 0; i < table->columns.count; i++)
            vec_push(&block.layouts, lay_out(table, i, NULL));
        print_block(table, &block, out);
        free(block.layouts.at);
    } else if (format == FORMAT_CSV) {
        print_csv(table, out);
    } else {
        fprintf(out, "{\"%s\": [", json_key);
        for (size_t row = 0; row < table_rows(table); row++)
            format_print_json_item(table_row_json(table, row), row, out);
        fputs("\n]}\n", out);
    }
}

void table_print_rows(const char *title, const cJSON *rows, const struct column *columns,
                      size_t limit, FILE *out) {
    struct table table = {0};
    table_add_columns(&table, columns);
    size_t count = 0;
    for (const cJSON *row = rows->child; row; row = row->next)
        if (count++ < limit)
            table_add_row(&table, row);
    table_print_titled(&table, out, "%s", title);
    if (count > limit)
        fprintf(out, "and %zu more; --format json lists all\n", count - limit);
    table_free(&table);
}

void table_print_rows_csv(const cJSON *rows, const char *keys, FILE *out) {
    struct table table = {0};
    table_add_keys(&table, keys);
    for (const cJSON *row = rows->child; row; row = row->next)
        table_add_row(&table, row);
    print_csv(&table, out);
    table_free(&table);
}
