#include "coordinator/report/footnotes.h"

#include "coordinator/analysis/caveats.h"
#include "coordinator/output/format.h"

enum {
    MAX_ROWS_NAMED = 6
};

/* One explanation of a caveat, and the rows that it holds for. */
struct footnote {
    char *text;
    struct text rows;
    size_t row_count;
};

void footnote_list_add(struct footnote_list *list, char *text, const struct rated_curve *row,
                       const char *device) {
    struct footnote *footnote = map_get(&list->by_text, text);
    if (!footnote) {
        footnote = memory_new(1, sizeof *footnote);
        footnote->text = text_copy(text);
        vec_push(&list->all, footnote);
        map_put(&list->by_text, text, footnote);
    }
    free(text);
    if (++footnote->row_count > MAX_ROWS_NAMED)
        return;
    const struct curve *curve = row->curve;
    const char *label = row->attributes.row_label;
    text_add_item(&footnote->rows, ", ", "%s%s%s", curve_row_name(curve), *label ? " " : "", label);
    if (curve->gpus > 1)
        text_addf(&footnote->rows, " x%d", (int)curve->gpus);
    if (*device)
        text_addf(&footnote->rows, " on %s", device);
}

static void free_list(struct footnote_list *list) {
    for (size_t i = 0; i < list->all.count; i++) {
        free(list->all.at[i]->rows.data);
        free(list->all.at[i]->text);
        free(list->all.at[i]);
    }
    free(list->all.at);
    map_free(&list->by_text);
}

void footnote_list_print(struct footnote_list *list, const char *word, FILE *out) {
    for (size_t i = 0; i < list->all.count; i++) {
        struct footnote *footnote = list->all.at[i];
        if (footnote->row_count > MAX_ROWS_NAMED)
            text_addf(&footnote->rows, " and %zu more", footnote->row_count - MAX_ROWS_NAMED);
        format_print_line(out, "  %s (%s): %s", word, footnote->rows.data, footnote->text);
    }
    free_list(list);
}

/* Rows are named only where a caveat has several explanations. Frees the list. */
static void print_caveat(struct footnote_list *list, const char *word, char **latest, FILE *out) {
    if (!list->all.count)
        return;
    char *only = text_copy(list->all.count == 1 ? list->all.at[0]->text : "");
    if (*only && !text_equal(only, *latest))
        format_print_line(out, "  %s: %s", word, only);
    if (*only)
        free_list(list);
    else
        footnote_list_print(list, word, out);
    free(*latest);
    *latest = only;
}

void footnotes_print(struct footnotes *footnotes, const struct decisions *decisions,
                     const char *device_class, FILE *out) {
    for (size_t i = 0; caveat_list[i].word; i++) {
        const struct caveat *caveat = &caveat_list[i];
        struct footnote_list list = {0};
        for (size_t j = 0; j < decisions->list.count; j++) {
            const struct decision *decision = &decisions->list.at[j];
            const struct curve *curve = decision->curves->curve;
            if (text_equal(curve->device_class, device_class) && caveat->applies(decision))
                footnote_list_add(&list, caveat_explain(caveat, decision), decision->curves,
                                  curve->device);
        }
        if (i == footnotes->latest.count)
            strings_add(&footnotes->latest, "");
        print_caveat(&list, caveat->word, &footnotes->latest.at[i], out);
    }
}

void footnotes_free(struct footnotes *footnotes) {
    strings_free(&footnotes->latest);
}
