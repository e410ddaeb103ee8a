#include "coordinator/aggregate/read/dialect.h"

#include <math.h>

#include "coordinator/aggregate/read/translator.h"
#include "coordinator/input/date.h"
#include "coordinator/input/delimited.h"
#include "coordinator/input/number.h"

enum {
    MAX_TITLE_LINES = 100,
    SURE_SCORE = 3, /* a title may contain the word "model", but hardly two more column names */
    MIN_SAMPLED_LINES = 100
};

struct header_score {
    const struct aggregate_options *options;
    size_t score;
};

/* Scores a line by its known column names. A header must name the model's column, or be that
 * of a tool whose rows are given one. */
static bool score_names(void *context, const char *const *fields, size_t count, size_t line,
                        struct error *error) {
    (void)line, (void)error;
    struct header_score *header = context;
    const char *required = columns_required(header->options);
    const char *const names[] = {required, columns_alias(required), NULL};
    bool has_model = columns_among(names, "model") && translator_knows(fields, count);
    header->score += has_model ? SURE_SCORE : 0;
    for (size_t i = 0; i < count; i++)
        has_model |= columns_among(names, fields[i]) != NULL;
    for (size_t i = 0; has_model && i < count; i++)
        header->score += columns_among(names, fields[i]) ||
                         columns_info(header->options, fields[i]).set == COLUMNS_SUMMARY;
    return true;
}

/* Ignores errors: they are reported when the rows are loaded. False if a line is too wide to read.
 */
static bool try_parse(const char *bytes, size_t length, bool whole, const struct dialect *dialect,
                      delimited_sink *sink, void *context) {
    struct error ignored = {0};
    struct delimited reader = {sink, context, &ignored, dialect->line_end, .line = 1};
    delimited_start(&reader, dialect->delimiter);
    if (delimited_feed(&reader, bytes, length) && whole)
        delimited_finish(&reader);
    delimited_free(&reader);
    return !reader.too_wide;
}

static bool find_header(const struct aggregate_options *options, const struct text *head,
                        struct dialect *dialect) {
    struct dialect trial = {.line_end = memchr(head->data, '\n', head->length) ? '\n' : '\r'};
    size_t best = 0;
    for (trial.line = 1;
         trial.offset < head->length && trial.line <= MAX_TITLE_LINES && best < SURE_SCORE;
         trial.line++) {
        const char *start = head->data + trial.offset;
        const char *end = memchr(start, trial.line_end, head->length - trial.offset);
        size_t length = end ? (size_t)(end - start) + 1 : head->length - trial.offset;
        for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
            struct header_score header = {options, 0};
            trial.delimiter = *delimiter;
            /* A line that is too wide is taken for the header, so that loading it names the limit.
             * JSON on one line is no CSV, however. */
            if (!try_parse(start, length, true, &trial, score_names, &header) && !best &&
                !strchr("[{", *start))
                header.score = SURE_SCORE;
            if (header.score > best) {
                best = header.score;
                *dialect = trial;
            }
        }
        trial.offset += length;
    }
    return best > 0;
}

struct evidence {
    const struct aggregate_options *options;
    VEC(struct column_info) columns;
    unsigned measure_marks, other_marks, orders;
    bool saw_ambiguous_date;
};

/* A spreadsheet that writes decimal commas may still leave 1.5e-05 unchanged. */
static unsigned mark_shown(const char *text) {
    unsigned marks = strpbrk(text, "eE") && strchr(text, '.') ? 0 : number_marks(text);
    return marks == MARK_EITHER ? 0 : marks;
}

static void note_date_order(struct evidence *evidence, const char *text) {
    double day_first = date_parse(text, DATE_DAY_FIRST);
    double month_first = date_parse(text, DATE_MONTH_FIRST);
    if (isnan(day_first) != isnan(month_first))
        evidence->orders |= isnan(month_first) ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
    evidence->saw_ambiguous_date |= islessgreater(day_first, month_first);
}

static bool gather_evidence(void *context, const char *const *fields, size_t count, size_t line,
                            struct error *error) {
    struct evidence *evidence = context;
    if (!evidence->columns.count) {
        for (size_t i = 0; i < count; i++)
            vec_push(&evidence->columns, columns_info(evidence->options, fields[i]));
        return true;
    }
    for (size_t i = 0; i < count && i < evidence->columns.count; i++) {
        enum column_kind kind = evidence->columns.at[i].kind;
        if (kind == KIND_DATE)
            note_date_order(evidence, fields[i]);
        else if (kind == KIND_NUMBER || kind == KIND_MEASURE)
            evidence->measure_marks |= mark_shown(fields[i]);
        else if (kind == KIND_ANY)
            evidence->other_marks |= mark_shown(fields[i]);
    }
    bool decided = evidence->measure_marks && (evidence->orders || !evidence->saw_ambiguous_date);
    return !decided || line < MIN_SAMPLED_LINES || error_set(error, "seen enough"); /* to stop */
}

bool dialect_detect(const struct aggregate_options *options, const struct text *head, bool whole,
                    struct dialect *dialect) {
    if (!find_header(options, head, dialect))
        return false;
    struct evidence evidence = {.options = options};
    try_parse(head->data + dialect->offset, head->length - dialect->offset, whole, dialect,
              gather_evidence, &evidence);
    free(evidence.columns.at);
    unsigned marks = evidence.measure_marks;
    if (!marks && dialect->delimiter != ',')
        marks = evidence.other_marks;
    dialect->format = (struct cell_format){
        .marks = options->decimal_mark ? options->decimal_mark : marks,
        .orders = options->date_order ? options->date_order : evidence.orders,
        .point_is_usual = dialect->delimiter != ';',
    };
    return true;
}
