#include "coordinator/report/footnotes.h"

#include "common/util/map.h"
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

struct footnote_list {
    VEC(struct footnote *) all;
    struct map by_text;
};

static void add_row(struct footnote_list *list, const struct caveat *caveat,
                    const struct decision *decision) {
    char *text = caveat->detail ? caveat->detail(decision) : text_copy(caveat->meaning);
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
    const struct curve *curve = decision->curves->curve;
    const char *label = decision->curves->attributes.row_label;
    text_add_item(&footnote->rows, ", ", "%s%s%s", curve_row_name(curve), *label ? " " : "", label);
    if (curve->gpus > 1)
        text_addf(&footnote->rows, " x%d", (int)curve->gpus);
    if (*curve->device)
        text_addf(&footnote->rows, " on %s", curve->device);
}

/* Rows are named only where a caveat has several explanations. Frees the list. */
static void print_list(struct footnote_list *list, const char *word, char **latest, FILE *out) {
    bool several = list->all.count > 1;
    for (size_t i = 0; i < list->all.count; i++) {
        struct footnote *footnote = list->all.at[i];
        if (footnote->row_count > MAX_ROWS_NAMED)
            text_addf(&footnote->rows, " and %zu more", footnote->row_count - MAX_ROWS_NAMED);
        if (several)
            format_print_line(out, "  %s (%s): %s", word, footnote->rows.data, footnote->text);
        else if (!text_equal(footnote->text, *latest))
            format_print_line(out, "  %s: %s", word, footnote->text);
        free(*latest);
        *latest = text_copy(several ? "" : footnote->text);
        free(footnote->rows.data);
        free(footnote->text);
        free(footnote);
    }
    free(list->all.at);
    map_free(&list->by_text);
}

void footnotes_print(struct footnotes *footnotes, const struct decisions *decisions,
                     const char *device_class, FILE *out) {
    for (size_t i = 0; caveat_list[i].word; i++) {
        struct footnote_list list = {0};
        for (size_t j = 0; j < decisions->list.count; j++) {
            const struct decision *decision = &decisions->list.at[j];
            if (text_equal(decision->curves->curve->device_class, device_class) &&
                caveat_list[i].applies(decision))
                add_row(&list, &caveat_list[i], decision);
        }
        if (i == footnotes->latest.count)
            strings_add(&footnotes->latest, "");
        print_list(&list, caveat_list[i].word, &footnotes->latest.at[i], out);
    }
}

void footnotes_free(struct footnotes *footnotes) {
    strings_free(&footnotes->latest);
}
