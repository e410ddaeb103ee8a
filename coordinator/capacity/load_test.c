#include "coordinator/capacity/load_test.h"

#include <math.h>
#include <strings.h>

#include "common/records/stats.h"
#include "common/util/json.h"
#include "common/util/log.h"
#include "common/util/sort.h"
#include "coordinator/input/number.h"
#include "coordinator/input/text_rows.h"

#define KEPT_UP 0.8 /* of the asked rate; a short run sends up to a tenth less by chance */
#define HOW_TO_MEASURE "--async --request-distribution poisson --request-rate-range R"

const char *const load_figure_names[] = {"mean", "p50", "p90", "p95", "p99"};

void load_figures_of(double *latencies_ms, size_t count, double figures_ms[LOAD_FIGURES]) {
    static const double quantiles[LOAD_FIGURES] = {NAN, 0.5, 0.9, 0.95, 0.99};
    figures_ms[0] = stats_mean(latencies_ms, count);
    for (size_t i = 1; i < LOAD_FIGURES; i++)
        figures_ms[i] = stats_quantile(latencies_ms, count, quantiles[i]);
}

/* The CSV's columns. From MEAN on, each holds whole microseconds. */
enum column {
    CONCURRENCY,
    ASKED_RATE,
    THROUGHPUT,
    MEAN, /* and the other figures */
    SEND = MEAN + LOAD_FIGURES,
    NETWORK,
    RECEIVE,
    QUEUE,
    INPUT,
    INFER,
    OUTPUT,
    COLUMN_COUNT
};

static const char *const headings[COLUMN_COUNT] = {
    "Concurrency",          "Request Rate",
    "Inferences/Second",    "Avg latency",
    "p50 latency",          "p90 latency",
    "p95 latency",          "p99 latency",
    "Client Send",          "Network+Server Send/Recv",
    "Client Recv",          "Server Queue",
    "Server Compute Input", "Server Compute Infer",
    "Server Compute Output"};

struct reader {
    struct load_test *test;
    size_t places[COLUMN_COUNT]; /* from 1; 0 for a column that the file lacks */
    size_t width;
    size_t closed_loops, overloads; /* the runs that were left out */
};

/* Takes over the run's series. `concurrency` and `asked_rate` may be NAN. */
static bool add_run(struct reader *reader, struct load_run run, double concurrency,
                    double asked_rate, struct error *error) {
    bool is_closed = concurrency > 1, is_overload = run.rate < KEPT_UP * asked_rate;
    reader->closed_loops += is_closed;
    reader->overloads += is_overload;
    if (is_closed || is_overload || concurrency == 1) {
        free(run.sent.at);
        run.sent = (struct series){0};
        run.rate = 0;
    }
    if (!is_closed && !is_overload)
        vec_push(&reader->test->runs, run);
    return reader->test->runs.count <= LOAD_TEST_MAX_RUNS ||
           error_set(error, "more than the limit of %d levels of load", LOAD_TEST_MAX_RUNS);
}

static bool take_header(struct reader *reader, const char *const *fields, size_t count) {
    size_t places[COLUMN_COUNT] = {0};
    for (size_t i = count; i-- > 0;)
        for (enum column column = 0; column < COLUMN_COUNT; column++)
            if (strcasecmp(fields[i], headings[column]) == 0)
                places[column] = i + 1;
    if (!places[THROUGHPUT])
        return false;
    memcpy(reader->places, places, sizeof places);
    reader->width = count;
    return true;
}

/* Where 1.250 could be either, it is read as the number nearer to `expected`. */
static double number_near(const char *cell, double expected) {
    char text[NUMBER_SIZE];
    double point = number_normalize(cell, MARK_POINT, text) ? number_value(text) : NAN;
    double comma = number_normalize(cell, MARK_COMMA, text) ? number_value(text) : NAN;
    bool comma_is_nearer = fabs(log(comma / expected)) < fabs(log(point / expected));
    return isnan(point) || comma_is_nearer ? comma : point;
}

/* An absent or blank cell gives NAN. */
static bool read_cells(const struct reader *reader, const char *const *fields, size_t count,
                       double *values, struct error *error) {
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        size_t place = reader->places[column];
        const char *cell = place && place <= count ? fields[place - 1] : "";
        values[column] = number_near(cell, column == THROUGHPUT ? values[ASKED_RATE] : 1e9);
        if (*cell && !number_is_missing(cell) && !(values[column] >= 0 && values[column] < 1e12))
            return error_set(error, "\"%.60s\" under \"%s\" is not a number from 0 to 1e12", cell,
                             headings[column]);
    }
    return true;
}

static double sum_ms(const double *values, enum column first, enum column last) {
    double sum_us = 0;
    for (enum column column = first; column <= last; column++)
        sum_us += fmax(values[column], 0);
    return sum_us / 1000;
}

static bool take_row(void *context, const char *const *fields, size_t count, size_t line,
                     struct error *error) {
    (void)line;
    struct reader *reader = context;
    double values[COLUMN_COUNT];
    if (take_header(reader, fields, count) || !reader->width || fields[0][0] == '#' || count == 1)
        return true;
    if (count > reader->width)
        return error_set(error, "%zu fields, but the header has %zu", count, reader->width);
    if (!read_cells(reader, fields, count, values, error))
        return false;
    /* Without the server's statistics, perf_analyzer books all the time to the network. */
    bool has_parts = values[INFER] > 0;
    struct load_run run = {.rate = values[THROUGHPUT],
                           .network_ms = has_parts ? sum_ms(values, SEND, RECEIVE) : NAN};
    bool has_figure = false;
    for (size_t i = 0; i < LOAD_FIGURES; i++) {
        run.figures_ms[i] = values[MEAN + i] > 0 ? values[MEAN + i] / 1000 : NAN;
        has_figure = has_figure || values[MEAN + i] > 0;
    }
    if (has_parts && isnan(run.figures_ms[0]))
        run.figures_ms[0] = sum_ms(values, SEND, OUTPUT);
    if (!has_figure || !(run.rate > 0))
        return error_set(error, "has no throughput, or no latency such as \"p99 latency\"");
    return add_run(reader, run, values[CONCURRENCY], values[ASKED_RATE], error);
}

/* Its times are nanoseconds. */
static bool take_experiment(struct reader *reader, const cJSON *experiment, struct error *error) {
    struct load_run run = {.network_ms = NAN};
    struct series latencies = {0};
    const cJSON *request, *load = json_get(experiment, "experiment");
    cJSON_ArrayForEach (request, json_get(experiment, "requests")) {
        const cJSON *replies = json_get(request, "response_timestamps");
        double sent = json_number(request, "timestamp", NAN);
        double ns =
            cJSON_GetNumberValue(cJSON_GetArrayItem(replies, cJSON_GetArraySize(replies) - 1)) -
            sent;
        if (ns > 0 && ns < 1e15) {
            vec_push(&run.sent, sent);
            vec_push(&latencies, ns / 1e6);
        }
    }
    if (latencies.count) {
        qsort(run.sent.at, run.sent.count, sizeof *run.sent.at, sort_by_real);
        load_figures_of(latencies.at, latencies.count, run.figures_ms);
        run.rate =
            1e9 * (double)(run.sent.count - 1) / (run.sent.at[run.sent.count - 1] - run.sent.at[0]);
    }
    free(latencies.at);
    if (!(run.rate > 0 && isfinite(run.rate))) {
        free(run.sent.at);
        return error_set(error, "an experiment has under two requests that were answered");
    }
    bool is_closed = text_equal(json_text(load, "mode", ""), "concurrency");
    return add_run(reader, run, is_closed ? json_number(load, "value", NAN) : NAN, NAN, error);
}

static bool read_json(struct reader *reader, const struct text *file, struct error *error) {
    cJSON *document = cJSON_Parse(file->data);
    const cJSON *experiment;
    bool ok = document || error_set(error, "is not valid JSON; is it cut short?");
    cJSON_ArrayForEach (experiment, json_get(document, "experiments"))
        ok = ok && take_experiment(reader, experiment, error);
    cJSON_Delete(document);
    return ok;
}

bool load_test_parse(const char *name, struct text *file, struct load_test *test,
                     struct error *error) {
    struct reader reader = {.test = test};
    if (!text_rows_decode(file, error) ||
        !(text_rows_are_json(file)
              ? read_json(&reader, file, error)
              : text_rows_split(file, text_rows_delimiter(file), take_row, &reader, error)))
        return false;
    const char *why = reader.overloads ? "a rate that the server could not keep up with"
                                       : "a concurrency over 1, which is no open-loop load";
    size_t left_out = reader.overloads + reader.closed_loops;
    if (test->runs.count && left_out)
        log_warning("%s: left out %zu run%s at %s", name, left_out, text_plural(left_out), why);
    if (!test->runs.count && left_out)
        return error_set(error,
                         "was measured at %s; run perf_analyzer with " HOW_TO_MEASURE
                         ", at a rate that the server sustains",
                         why);
    return test->runs.count ||
           error_set(error, "holds no result of perf_analyzer; give the CSV of its -f, or the "
                            "JSON of its --profile-export-file");
}

void load_test_free(struct load_test *test) {
    for (size_t i = 0; i < test->runs.count; i++)
        free(test->runs.at[i].sent.at);
    free(test->runs.at);
}
