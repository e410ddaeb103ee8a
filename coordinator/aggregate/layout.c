#include "coordinator/aggregate/layout.h"

#include <math.h>

#include "coordinator/aggregate/date.h"
#include "coordinator/aggregate/delimited.h"
#include "coordinator/aggregate/numeral.h"

enum {
    MAX_TITLE_LINES = 100,
    MIN_SURVEYED_LINES = 100
};

struct candidate {
    const struct aggregate_options *options;
    size_t score;
};

/* A header names the model's column. Of such lines, it is the one with the most known names. */
static bool score_names(void *context, const char *const *fields, size_t count, size_t line,
                        struct error *error) {
    (void)line, (void)error;
    struct candidate *candidate = context;
    const char *required = columns_required(candidate->options);
    const char *const spellings[] = {required, columns_stand_in(required), NULL};
    bool has_model = false;
    for (size_t i = 0; i < count; i++)
        has_model |= columns_among(spellings, fields[i]) != NULL;
    for (size_t i = 0; has_model && i < count; i++)
        candidate->score += columns_among(spellings, fields[i]) ||
                            columns_traits(candidate->options, fields[i]).depth == DEPTH_SUMMARY;
    return true;
}

/* Parses a part of the head on trial: what is wrong in it is reported when it is read in earnest.
 */
static void try_parse(const char *bytes, size_t length, bool whole, const struct layout *layout,
                      delimited_sink *sink, void *context) {
    struct error ignored = {0};
    struct delimited reader;
    delimited_start(&reader, layout->delimiter, layout->line_end, 1, sink, context, &ignored);
    if (delimited_feed(&reader, bytes, length) && whole)
        delimited_finish(&reader);
    delimited_free(&reader);
}

static bool find_header(const struct aggregate_options *options, const struct text *head,
                        struct layout *layout) {
    struct layout trial = {.line_end = memchr(head->data, '\n', head->length) ? '\n' : '\r'};
    size_t best = 0;
    /* A title may hold the word "model", but hardly two other names of columns as well. */
    for (trial.line = 1; trial.offset < head->length && trial.line <= MAX_TITLE_LINES && best < 3;
         trial.line++) {
        const char *start = head->data + trial.offset;
        const char *end = memchr(start, trial.line_end, head->length - trial.offset);
        size_t length = end ? (size_t)(end - start) + 1 : head->length - trial.offset;
        for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
            struct candidate candidate = {options, 0};
            trial.delimiter = *delimiter;
            try_parse(start, length, true, &trial, score_names, &candidate);
            if (candidate.score > best) {
                best = candidate.score;
                *layout = trial;
            }
        }
        trial.offset += length;
    }
    return best > 0;
}

struct survey {
    const struct aggregate_options *options;
    VEC(struct column_traits) columns;
    unsigned measure_marks, other_marks, orders;
    bool saw_ambiguous_date;
};

/* A spreadsheet that writes decimal commas may leave 1.5e-05 as it found it. */
static unsigned mark_shown(const char *text) {
    unsigned marks = strpbrk(text, "eE") && strchr(text, '.') ? 0 : numeral_marks(text);
    return marks == MARK_EITHER ? 0 : marks;
}

static void survey_date(struct survey *survey, const char *text) {
    double day_first = date_parse(text, DATE_DAY_FIRST);
    double month_first = date_parse(text, DATE_MONTH_FIRST);
    if (isnan(day_first) != isnan(month_first))
        survey->orders |= isnan(month_first) ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
    survey->saw_ambiguous_date |= islessgreater(day_first, month_first);
}

static bool gather_evidence(void *context, const char *const *fields, size_t count, size_t line,
                            struct error *error) {
    struct survey *survey = context;
    if (!survey->columns.count) {
        for (size_t i = 0; i < count; i++)
            vec_push(&survey->columns, columns_traits(survey->options, fields[i]));
        return true;
    }
    for (size_t i = 0; i < count && i < survey->columns.count; i++) {
        enum column_kind kind = survey->columns.at[i].kind;
        if (kind == KIND_DATE)
            survey_date(survey, fields[i]);
        else if (kind == KIND_NUMBER || kind == KIND_MEASURE)
            survey->measure_marks |= mark_shown(fields[i]);
        else if (kind == KIND_ANY)
            survey->other_marks |= mark_shown(fields[i]);
    }
    bool settled = survey->measure_marks && (survey->orders || !survey->saw_ambiguous_date);
    return !settled || line < MIN_SURVEYED_LINES || error_set(error, "seen enough");
}

bool layout_find(const struct aggregate_options *options, const struct text *head, bool whole,
                 struct layout *layout) {
    if (!find_header(options, head, layout))
        return false;
    struct survey survey = {.options = options};
    try_parse(head->data + layout->offset, head->length - layout->offset, whole, layout,
              gather_evidence, &survey);
    free(survey.columns.at);
    unsigned marks = survey.measure_marks;
    if (!marks && layout->delimiter != ',')
        marks = survey.other_marks;
    layout->spelling = (struct spelling){
        .marks = options->decimal_mark ? options->decimal_mark : marks,
        .orders = options->date_order ? options->date_order : survey.orders,
        .point_is_usual = layout->delimiter != ';',
    };
    return true;
}
