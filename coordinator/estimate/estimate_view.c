#include "coordinator/estimate/estimate_view.h"

#include <math.h>

#include "coordinator/output/json_row.h"
#include "coordinator/output/table.h"

/* Several workers take this much longer than an even split; see "Scheduling" in the benchmarks. */
static const double UNEVENNESS = 1.25;
/* A job that runs out of time requeues and loses nothing, so the margin is small. */
static const double MARGIN = 1.25;
/* For starting the ranks and the canary, and the 90 s by which Slurm's warning precedes the end. */
static const double FIXED_S = 120;

enum {
    MAX_WORKERS_SHOWN = 64,
    CURVES_SHOWN = 5
};

struct total {
    const struct curve_estimate *first;
    size_t curves, failed;
    int64_t largest_gang;
    double device_s, drifting_s, longest_s;
};

/* Of the curves of first's class: all, or if `array` is not negative, those in that one's `part`.
 */
static struct total total_of(const struct estimates *estimates, const struct curve_estimate *first,
                             int array, int64_t part) {
    struct total total = {first, .largest_gang = 1};
    for (const struct curve_estimate *one = first; one < estimates->at + estimates->count; one++) {
        if (!text_equal(one->curve->device_class, first->curve->device_class) ||
            (array >= 0 && one->part[array] != part))
            continue;
        total.failed += isnan(one->seconds) != 0;
        if (isnan(one->seconds))
            continue;
        total.curves++;
        total.device_s += one->seconds * (double)one->curve->gpus;
        total.drifting_s += fmax(one->drifting_s, one->seconds) * (double)one->curve->gpus;
        total.longest_s = fmax(total.longest_s, one->seconds);
        total.largest_gang = (int64_t)fmax((double)total.largest_gang, (double)one->curve->gpus);
    }
    return total;
}

static double wall_s(const struct total *total, size_t workers) {
    double shared_s = UNEVENNESS * total->device_s / (double)workers;
    return fmin(fmax(shared_s, total->longest_s), total->device_s);
}

static void add_duration(cJSON *row, const char *key, double seconds) {
    char *text = text_duration(seconds);
    json_row_text(row, key, text);
    free(text);
}

static void add_time(cJSON *row, double seconds) {
    double minutes = ceil((MARGIN * seconds + FIXED_S) / 60);
    char *limit = text_format("%.0f:%02.0f:00", floor(minutes / 60), fmod(minutes, 60));
    json_row_number(row, "wall_seconds", seconds);
    json_row_text(row, "time", limit);
    free(limit);
}

/* Doubles the workers for as long as more would help. */
static void print_other_workers(const struct total *total, FILE *out) {
    static const struct column columns[] = {
        {.key = "workers"}, {.key = "takes"}, {"time", .name = "--time"}, {0}};
    cJSON *rows = cJSON_CreateArray();
    for (size_t workers = (size_t)total->largest_gang; workers <= MAX_WORKERS_SHOWN; workers *= 2) {
        cJSON *row = json_append_object(rows);
        json_row_count(row, "workers", (int64_t)workers);
        add_duration(row, "takes", wall_s(total, workers));
        add_time(row, wall_s(total, workers));
        if (wall_s(total, workers) <= fmax(total->longest_s, FIXED_S))
            break;
    }
    if (cJSON_GetArraySize(rows) > 1)
        table_print_rows("With other numbers of workers", rows, columns, SIZE_MAX, out);
    cJSON_Delete(rows);
}

/* Doubles the parts for as long as that shortens the longest. */
static void print_arrays(const struct estimates *estimates, const struct total *total, FILE *out) {
    static const struct column columns[] = {{"parts", .name = "--array"},
                                            {"takes", .name = "longest part"},
                                            {"time", .name = "--time"},
                                            {0}};
    cJSON *rows = cJSON_CreateArray();
    size_t workers = total->first->workers;
    double before_s = wall_s(total, workers);
    for (int array = 0; array < ESTIMATE_ARRAYS && before_s > FIXED_S; array++) {
        double longest_s = 0;
        for (int64_t part = 0; part < (int64_t)2 << array; part++) {
            struct total share = total_of(estimates, total->first, array, part);
            longest_s = fmax(longest_s, wall_s(&share, workers));
        }
        if (longest_s >= before_s)
            continue;
        cJSON *row = json_append_object(rows);
        json_row_count(row, "parts", (int64_t)2 << array);
        add_duration(row, "takes", before_s = longest_s);
        add_time(row, longest_s);
    }
    table_print_rows("In parts, each with this run's workers", rows, columns, SIZE_MAX, out);
    cJSON_Delete(rows);
}

static void print_class(const struct estimates *estimates, const struct total *total, FILE *out) {
    char *device_time = text_duration(total->device_s);
    fputc('\n', out);
    format_print_line(out, "Estimate for %s: %s of device time, for %zu curve%s",
                      total->first->curve->device_class, device_time, total->curves,
                      text_plural(total->curves));
    char *drifting = text_duration(total->drifting_s);
    if (total->drifting_s > MARGIN * total->device_s)
        fprintf(
            out,
            "If the devices' speed begins to drift, as on a shared host, it will take about %s.\n",
            drifting);
    free(drifting);
    if (total->failed)
        fprintf(out, "It leaves out %zu curve%s that did not run here:\n", total->failed,
                text_plural(total->failed));
    size_t shown = 0;
    for (const struct curve_estimate *one = total->first; one < estimates->at + estimates->count;
         one++)
        if (isnan(one->seconds) &&
            text_equal(one->curve->device_class, total->first->curve->device_class) &&
            shown++ < CURVES_SHOWN)
            format_print_line(out, "  %s", one->curve->message);
    print_other_workers(total, out);
    print_arrays(estimates, total, out);
    free(device_time);
}

static int longest_first(const void *left, const void *right) {
    const struct curve_estimate *a = left, *b = right;
    double x = fmax(a->seconds, 0), y = fmax(b->seconds, 0);
    return (x < y) - (x > y);
}

static cJSON *curve_rows(const struct estimates *estimates, bool as_text) {
    struct curve_estimate *sorted = memory_copy(estimates->at, estimates->count, sizeof *sorted);
    qsort(sorted, estimates->count, sizeof *sorted, longest_first);
    cJSON *rows = cJSON_CreateArray();
    for (size_t i = 0; i < estimates->count; i++) {
        cJSON *row = json_append_object(rows);
        double device_s = sorted[i].seconds * (double)sorted[i].curve->gpus;
        json_row_identity(row, sorted[i].curve);
        json_row_number(row, "device_seconds", device_s);
        if (as_text && !isnan(device_s))
            add_duration(row, "takes", device_s);
    }
    free(sorted);
    return rows;
}

void estimate_print(const struct estimates *estimates, enum format format, FILE *out) {
    static const struct column columns[] = {
        {"label", .name = "curve"}, {"takes", .name = "device time"}, {0}};
    cJSON *whole = cJSON_CreateObject(), *classes = cJSON_CreateArray(),
          *curves = curve_rows(estimates, format == FORMAT_TABLE);
    struct strings seen = {0};
    double device_s = 0, seconds = 0;
    size_t workers = 0;
    if (format == FORMAT_TABLE)
        table_print_rows("The longest curves", curves, columns, CURVES_SHOWN, out);
    for (size_t i = 0; i < estimates->count; i++) {
        if (strings_has(&seen, estimates->at[i].curve->device_class))
            continue;
        struct total total = total_of(estimates, &estimates->at[i], -1, 0);
        strings_add(&seen, total.first->curve->device_class);
        cJSON *row = json_append_object(classes);
        json_row_text(row, "device_class", total.first->curve->device_class);
        json_row_count(row, "workers", (int64_t)total.first->workers);
        json_row_number(row, "device_seconds", total.device_s);
        json_row_number(row, "device_seconds_drifting", total.drifting_s);
        add_time(row, wall_s(&total, total.first->workers));
        device_s += total.device_s;
        seconds = fmax(seconds, wall_s(&total, total.first->workers));
        workers += total.first->workers;
        if (format == FORMAT_TABLE)
            print_class(estimates, &total, out);
    }
    json_row_number(whole, "device_seconds", device_s);
    add_time(whole, seconds);
    json_row_put(whole, "classes", classes);
    json_row_put(whole, "curves", curves);
    if (format == FORMAT_JSON)
        format_print_json(whole, out);
    else if (format == FORMAT_CSV)
        table_print_rows_csv(classes, "device_class workers device_seconds wall_seconds time", out);
    else if (device_s > 0)
        fprintf(out, "\nWith %zu worker%s, as in this run, ask Slurm for --time=%s\n", workers,
                text_plural(workers), json_text(whole, "time", ""));
    strings_free(&seen);
    cJSON_Delete(whole);
}
