#include "coordinator/analysis/filter.h"

#include <strings.h>

static const char *const flag_names[] = {"--filter-in", "--filter-out"};

static bool is_escape(const char *at) {
    return at[0] == '\\' && at[1] && strchr("/;:\\", at[1]);
}

/* Whether the text begins with `name:`. */
static bool starts_clause(const char *text) {
    const char *at = text;
    while (*at && !strchr("/;:", *at))
        at += is_escape(at) ? 2 : 1;
    return *at == ':' && at > text;
}

static bool ends_value(const char *at) {
    return *at == ';' || (*at == '/' && (!at[1] || starts_clause(at + 1)));
}

static bool ends_name(const char *at) {
    return *at == ':';
}

/* The next word, without its escapes and the spaces around it. */
static char *take_word(const char **at, bool (*ends)(const char *)) {
    struct text word = {0};
    for (*at += strspn(*at, " "); **at && !ends(*at); ++*at) {
        *at += is_escape(*at);
        text_add_bytes(&word, *at, 1);
    }
    while (word.length && word.data[word.length - 1] == ' ')
        word.data[--word.length] = '\0';
    return text_take(&word);
}

bool filter_add(struct filter *filter, enum filter_side side, const char *text,
                struct error *error) {
    if (!starts_clause(text))
        return error_set(error, "%s \"%s\": write it as COLUMN:VALUE;VALUE/COLUMN:VALUE",
                         flag_names[side], text);
    for (const char *at = text; *at; at += *at == '/') {
        struct filter_clause clause = {.side = side, .name = take_word(&at, ends_name)};
        while (*at == ':' || *at == ';') {
            at++;
            char *value = take_word(&at, ends_value);
            if (*value)
                strings_add(&clause.values, value);
            free(value);
        }
        vec_push(&filter->clauses, clause);
        if (!clause.values.count)
            return error_set(error, "%s: \"%s\" has no value; write - for a blank",
                             flag_names[side], clause.name);
    }
    return true;
}

static bool refuse_column(const struct filter_clause *clause, const char *const *columns,
                          size_t count, struct error *error) {
    enum {
        MAX_LISTED = 20
    };
    error_set(error, "%s: unknown column \"%s\"", flag_names[clause->side], clause->name);
    if (error_suggest(error, clause->name, columns, count))
        return false;
    error_append(error, "; the columns are");
    for (size_t i = 0; i < count && i < MAX_LISTED; i++)
        error_append(error, "%s %s", i ? "," : "", columns[i]);
    if (count > MAX_LISTED)
        error_append(error, " and %zu more", count - MAX_LISTED);
    error_append(error, "; write \\/ for a slash that is part of a value");
    return false;
}

bool filter_bind(struct filter *filter, const char *const *columns, size_t count,
                 struct error *error) {
    for (size_t i = 0; i < filter->clauses.count; i++) {
        struct filter_clause *clause = &filter->clauses.at[i];
        clause->column = count;
        for (size_t j = 0; j < count; j++)
            if (text_equal(columns[j], clause->name) ||
                (clause->column == count && strcasecmp(columns[j], clause->name) == 0))
                clause->column = j;
        if (clause->column == count)
            return refuse_column(clause, columns, count, error);
    }
    return true;
}

/* Whether `real` is the integer `whole` followed by ".0", as pandas writes integers. */
static bool adds_point_zero(const char *real, const char *whole) {
    size_t length = strspn(whole, "-0123456789");
    return length && !whole[length] && strncmp(real, whole, length) == 0 &&
           text_equal(real + length, ".0");
}

static bool matches(const struct filter_clause *clause, const char *cell) {
    for (size_t i = 0; i < clause->values.count; i++) {
        const char *value = clause->values.at[i];
        if (text_equal(value, *cell ? cell : "-") || adds_point_zero(value, cell) ||
            adds_point_zero(cell, value))
            return true;
    }
    return false;
}

bool filter_keeps(const struct filter *filter, const char *const *row) {
    for (size_t i = 0; i < filter->clauses.count; i++) {
        const struct filter_clause *clause = &filter->clauses.at[i];
        if (matches(clause, row[clause->column]) != (clause->side == FILTER_IN))
            return false;
    }
    return true;
}

void filter_free(struct filter *filter) {
    for (size_t i = 0; i < filter->clauses.count; i++) {
        free(filter->clauses.at[i].name);
        strings_free(&filter->clauses.at[i].values);
    }
    free(filter->clauses.at);
    *filter = (struct filter){0};
}
