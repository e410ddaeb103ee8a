#include "coordinator/output/table.h"

#include <math.h>

void table_add_column(struct table *table, const char *name, enum number_style style) {
    vec_push(&table->columns, (struct column){text_copy(name), style});
}

void table_add_text(struct table *table, const char *text) {
    vec_push(&table->cells, (struct cell){text_copy(text), NAN});
}

void table_add_textf(struct table *table, const char *format, ...) {
    struct text text = {0};
    va_list args;
    va_start(args, format);
    text_vaddf(&text, format, args);
    va_end(args);
    vec_push(&table->cells, (struct cell){text_take(&text), NAN});
}

void table_add_number(struct table *table, double number) {
    vec_push(&table->cells, (struct cell){NULL, number});
}

void table_free(struct table *table) {
    for (size_t i = 0; i < table->columns.count; i++)
        free(table->columns.at[i].name);
    for (size_t i = 0; i < table->cells.count; i++)
        free(table->cells.at[i].text);
    free(table->columns.at);
    free(table->cells.at);
    *table = (struct table){0};
}
