#include "coordinator/capacity/mix.h"

#include <math.h>
#include <stdlib.h>

#define SPACES " \t"

/* Joins the words with single spaces, and leaves none around a "=". */
static char *tidy_name(char *name) {
    struct text tidy = {0};
    char *rest;
    for (char *word = strtok_r(name, SPACES, &rest); word; word = strtok_r(NULL, SPACES, &rest))
        text_add_item(&tidy,
                      *word == '=' || (tidy.length && text_ends_with(tidy.data, "=")) ? "" : " ",
                      "%s", word);
    return text_take(&tidy);
}

static bool add_entry(struct mix *mix, char *entry, struct error *error) {
    char *mark = strchr(entry, ':') ? strrchr(entry, ':') : strrchr(entry, '='), *end = NULL;
    double weight = mark ? strtod(mark + 1, &end) : NAN;
    if (!(weight >= 0 && weight <= 1e15) || end == mark + 1 || end[strspn(end, SPACES "%")] ||
        entry + strspn(entry, SPACES) == mark)
        return error_set(error,
                         "--mix takes VARIANT:WEIGHT, as in "
                         "sequence_length=128:0.7,sequence_length=512:0.3, not \"%s\"",
                         entry);
    if (weight == 0)
        return true;
    if (mix->names.count == TRAFFIC_MAX_SHAPES)
        return error_set(error, "--mix: more than the limit of %d variants", TRAFFIC_MAX_SHAPES);
    *mark = '\0';
    mix->weights[mix->names.count] = weight;
    strings_take(&mix->names, tidy_name(entry));
    return true;
}

bool mix_add(struct mix *mix, const char *text, struct error *error) {
    char *copy = text_copy(text), *rest;
    bool ok = true;
    for (char *entry = strtok_r(copy, ",;", &rest); ok && entry;
         entry = strtok_r(NULL, ",;", &rest))
        ok = !entry[strspn(entry, SPACES)] || add_entry(mix, entry, error);
    free(copy);
    return ok;
}

bool mix_name_matches(const char *name, const char *row_label) {
    char *label = text_format(" %s ", row_label);
    bool matches = true;
    while (matches && *name) {
        int length = (int)strcspn(name, " ");
        char *word = text_format(" %.*s ", length, name), *value = text_format("=%s", word + 1);
        matches = strstr(label, word) || strstr(label, value);
        name += length + (name[length] == ' ');
        free(value);
        free(word);
    }
    free(label);
    return matches;
}
