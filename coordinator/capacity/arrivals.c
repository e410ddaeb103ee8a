/* A cell such as 1,250 or 01/02/2025 can be read in two ways. So the column is read in every way at
 * once, and a way is dropped at the first cell that it does not fit. Of those that are left, the
 * one that puts the most requests in order is taken. */
#include "coordinator/capacity/arrivals.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>

#include "common/util/log.h"
#include "common/util/sort.h"
#include "coordinator/input/date.h"
#include "coordinator/input/number.h"
#include "coordinator/input/text_rows.h"

enum {
    DAY_S = 86400,
    FEW_ARRIVALS = 1000 /* a p99 then rests on ten of them */
};

enum reading {
    WITH_POINT,
    WITH_COMMA,
    DAY_FIRST,
    MONTH_FIRST,
    TIME_OF_DAY,
    READING_COUNT
};

/* Shell patterns, up to NULL. The surest heading of a column of timestamps comes first. */
static const char *const headings[] = {"timestamp", "*timestamp*", "*time?stamp*", "*arriv*",
                                       "time",      "time[!a-z]*", "datetime*",    "ts",
                                       "t",         "start*",      "date*",        NULL};
static const char *const gap_headings[] = {"*inter*arriv*", "gap*", "interval*",
                                           "*delta*",       "iat*", NULL};
static const char *const count_headings[] = {
    "requests", "count", "request?count", "n?requests", "num?requests", "requests?per*", "arrivals",
    "hits",     "qps",   "rps",           NULL};
static const char *const summaries[] = {"total",   "total:", "grand total", "sum",
                                        "average", "mean",   NULL};

struct reader {
    char delimiter;
    struct strings header; /* the last row before the first timestamp */
    size_t column;         /* the header's width if no one column stands out */
    size_t count, blanks;
    struct series readings[READING_COUNT]; /* one is dropped if it has fewer than `count` */
    struct text joined;
};

static double read_as(enum reading reading, const char *cell) {
    char text[NUMBER_SIZE + DATE_SIZE];
    if (reading <= WITH_COMMA)
        return number_normalize(cell, reading == WITH_POINT ? MARK_POINT : MARK_COMMA, text)
                   ? number_value(text)
                   : NAN;
    /* A spreadsheet's 12:30.5 is minutes and seconds, and has lost its hour. */
    if (strchr(cell, ':') == strrchr(cell, ':'))
        return NAN;
    if (reading != TIME_OF_DAY)
        return date_parse(cell, reading == DAY_FIRST ? DATE_DAY_FIRST : DATE_MONTH_FIRST);
    snprintf(text, sizeof text, "1970-01-01 %s", cell);
    return date_parse(text, DATE_EITHER);
}

/* False, with nothing changed, if the cell fits none of the readings that are left. */
static bool add_cell(struct reader *reader, const char *cell) {
    bool fits = false;
    for (enum reading reading = 0; reading < READING_COUNT; reading++) {
        struct series *times = &reader->readings[reading];
        double time = times->count == reader->count ? read_as(reading, cell) : NAN;
        if (!(fabs(time) < 1e30))
            continue;
        if (reading == TIME_OF_DAY && times->count) /* a log may pass midnight */
            time += DAY_S * round((times->at[times->count - 1] - time) / DAY_S);
        vec_push(times, time);
        fits = true;
    }
    reader->count += fits;
    return fits;
}

static bool is_named(const char *pattern, const char *heading) {
    return fnmatch(pattern, heading + strspn(heading, "# "), FNM_CASEFOLD) == 0;
}

static bool is_among(const char *const *patterns, const char *heading) {
    for (; *patterns; patterns++)
        if (is_named(*patterns, heading))
            return true;
    return false;
}

/* The number of fields if no one column stands out. */
static size_t find_column(const char *const *fields, size_t count) {
    size_t found = 0, column = count;
    for (const char *const *pattern = headings; !found && *pattern; pattern++)
        for (size_t i = 0; i < count; i++)
            if (is_named(*pattern, fields[i]) && !is_among(gap_headings, fields[i]))
                column = found++ ? count : i;
    return column;
}

/* A row above the first timestamp is a title, the header, or a remark under it, such as units. */
static void take_preamble(struct reader *reader, const char *const *fields, size_t count) {
    size_t column = find_column(fields, count);
    if (reader->column < reader->header.count && column == count && count <= reader->header.count) {
        reader->blanks += fields[0][0] != '#';
        return;
    }
    strings_free(&reader->header);
    for (size_t i = 0; i < count; i++)
        strings_add(&reader->header, fields[i]);
    reader->column = column;
    reader->blanks = 0;
}

/* In a file of one column, a comma is part of the value. */
static const char *whole_row(struct reader *reader, const char *const *fields, size_t count) {
    reader->joined.length = 0;
    for (size_t i = 0; i < count; i++)
        text_addf(&reader->joined, "%.*s%s", i > 0, &reader->delimiter, fields[i]);
    return reader->joined.data;
}

static bool holds_timestamp(const char *const *fields, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (enum reading reading = 0; reading < READING_COUNT; reading++)
            if (!isnan(read_as(reading, fields[i])))
                return true;
    return false;
}

static bool repeats_header(const struct reader *reader, const char *cell) {
    cell += text_starts_with(cell, "\uFEFF") ? strlen("\uFEFF") : 0;
    return strings_has(&reader->header, cell);
}

static bool take_row(void *context, const char *const *fields, size_t count, size_t line,
                     struct error *error) {
    (void)line;
    struct reader *reader = context;
    bool has_column = reader->header.count > 1 && reader->column < reader->header.count;
    bool is_comment = fields[0][0] == '#';
    const char *cell = !has_column              ? whole_row(reader, fields, count)
                       : reader->column < count ? fields[reader->column]
                                                : "";
    if (!reader->count && (is_comment || !holds_timestamp(fields, count)) &&
        !holds_timestamp(&cell, 1)) {
        take_preamble(reader, fields, count);
        return true;
    }
    if (is_comment || repeats_header(reader, cell) ||
        (isalpha((unsigned char)fields[0][0]) && is_among(summaries, fields[0])))
        return true;
    if (!*cell || number_is_missing(cell)) {
        reader->blanks++;
        return true;
    }
    if (has_column && count > reader->header.count)
        return error_set(error,
                         "%zu fields, but the header has %zu; a value that holds the "
                         "delimiter, as 1,5 may, must be in quotes",
                         count, reader->header.count);
    bool is_ambiguous = !has_column && count > 1 && reader->header.count == count;
    if (!is_ambiguous && add_cell(reader, cell))
        return reader->count <= ARRIVALS_MAX_COUNT ||
               error_set(error, "more than the limit of %d timestamps; keep the busiest hour",
                         ARRIVALS_MAX_COUNT);
    if (!reader->count && !has_column && count > 1)
        return error_set(error, "cannot tell which column holds the times of arrival; give one "
                                "the heading \"timestamp\"");
    return error_set(error, "\"%.60s\" is not a timestamp%s; write 12.5 or 2025-03-14 09:30:00.25",
                     cell, reader->count ? " like those above it" : "");
}

/* How many steps go against the file's direction, which may be the newest first. */
static size_t disorder_of(const struct series *times) {
    size_t up = 0, down = 0;
    for (size_t i = 1; i < times->count; i++) {
        up += times->at[i] > times->at[i - 1];
        down += times->at[i] < times->at[i - 1];
    }
    return up < down ? up : down;
}

static double span_of(const struct series *times) {
    return times->at[times->count - 1] - times->at[0];
}

/* Among equals, the shorter span: 01/02 to 02/02 is a night and not a month, and 1.250 is no 1250.
 */
static struct series *best_reading(struct reader *reader) {
    struct series *best = NULL;
    for (struct series *times = reader->readings; times < reader->readings + READING_COUNT;
         times++) {
        if (times->count < reader->count)
            continue;
        int order = best ? ORDER(disorder_of(times), disorder_of(best)) : -1;
        if (order < 0 || (order == 0 && fabs(span_of(times)) < fabs(span_of(best))))
            best = times;
    }
    return best;
}

static void warn(const char *name, const struct series *times, bool was_unordered, size_t blanks) {
    size_t repeats = 0;
    double pause = 0;
    for (size_t i = 1; i < times->count; i++) {
        repeats += times->at[i] == times->at[i - 1];
        pause = fmax(pause, times->at[i] - times->at[i - 1]);
    }
    if (blanks)
        log_warning("%s: skipped %zu row%s without a timestamp", name, blanks, text_plural(blanks));
    if (was_unordered)
        log_warning("%s: its values are in no order, and were sorted; if they are the gaps between "
                    "requests, add them up first",
                    name);
    if (2 * repeats > times->count)
        log_warning("%s: most requests share a timestamp, and so arrive at once; if the clock was "
                    "only coarse, the plans are too careful",
                    name);
    if (2 * pause > span_of(times) && times->count > 2)
        log_warning("%s: one pause is most of its time, and lowers the mean rate; is its first or "
                    "last timestamp a stray?",
                    name);
    if (pause * (double)(times->count - 1) < 1.01 * span_of(times) && times->count > 2)
        log_warning("%s: its timestamps are evenly spaced, which flatters a server; each row must "
                    "be one request, not the count for an interval",
                    name);
    if (times->count < FEW_ARRIVALS)
        log_warning("%s: %zu requests are too few for a p99; they are replayed over and over", name,
                    times->count);
}

/* The heading of another column that fits one of the patterns; else NULL. */
static const char *other_heading(const struct reader *reader, const char *const *patterns) {
    for (size_t i = 0; reader->column < reader->header.count && i < reader->header.count; i++)
        if (i != reader->column && is_among(patterns, reader->header.at[i]))
            return reader->header.at[i];
    return NULL;
}

static bool is_unordered(const struct series *times) {
    return 4 * disorder_of(times) > times->count;
}

static bool check_columns(const struct reader *reader, const struct series *times,
                          struct error *error) {
    const char *counts = other_heading(reader, count_headings);
    if (counts)
        return error_set(error,
                         "\"%.60s\" seems to count the requests of each row; write a row for each "
                         "request, or remove that column if each row is one",
                         counts);
    const char *rival = other_heading(reader, headings);
    if (rival && is_unordered(times) && !is_named("timestamp", reader->header.at[reader->column]))
        return error_set(
            error,
            "cannot tell whether \"%.60s\", which is in no order, or \"%.60s\" holds the "
            "times of arrival; give one the heading \"timestamp\"",
            reader->header.at[reader->column], rival);
    return true;
}

static void tell(const char *name, const struct reader *reader) {
    if (reader->column < reader->header.count)
        log_info("%s: read %zu requests from the column \"%.60s\"", name, reader->count,
                 reader->header.at[reader->column]);
    else
        log_info("%s: read %zu requests", name, reader->count);
}

static bool finish(const char *name, struct reader *reader, struct series *timestamps,
                   struct error *error) {
    if (reader->header.count == 1 && is_among(gap_headings, reader->header.at[0]))
        return error_set(error, "\"%.60s\" holds the gaps between requests; add them up first",
                         reader->header.at[0]);
    struct series *times = reader->count ? best_reading(reader) : NULL;
    if (!times)
        return error_set(error, "holds no timestamp; write one on each line, as 12.5 or as "
                                "2025-03-14 09:30:00.25");
    if (!check_columns(reader, times, error))
        return false;
    bool was_unordered = is_unordered(times);
    qsort(times->at, times->count, sizeof *times->at, sort_by_real);
    if (!(span_of(times) > 0))
        return error_set(error, "needs at least two different timestamps");
    tell(name, reader);
    warn(name, times, was_unordered, reader->blanks);
    *timestamps = *times;
    *times = (struct series){0};
    return true;
}

bool arrivals_parse(const char *name, struct text *file, struct series *timestamps,
                    struct error *error) {
    if (!text_rows_decode(file, error))
        return false;
    if (text_rows_are_json(file))
        return error_set(error, "starts as JSON does; write one timestamp on each line, as "
                                "`jq .timestamp` or `jq '.[]'` does");
    struct reader reader = {.delimiter = text_rows_delimiter(file)};
    bool ok = text_rows_split(file, reader.delimiter, take_row, &reader, error) &&
              finish(name, &reader, timestamps, error);
    for (enum reading reading = 0; reading < READING_COUNT; reading++)
        free(reader.readings[reading].at);
    strings_free(&reader.header);
    free(reader.joined.data);
    return ok;
}
