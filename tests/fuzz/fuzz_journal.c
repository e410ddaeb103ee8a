/* A journal, and what `report`, `status` and `health` make of its records. */
#include <math.h>
#include <sys/mman.h>

#include "common/util/file.h"
#include "common/util/hash.h"
#include "coordinator/analysis/finalize.h"
#include "coordinator/capacity/capacity_page.h"
#include "coordinator/health/health_view.h"
#include "coordinator/report/html/html.h"
#include "coordinator/report/report.h"
#include "coordinator/status/status_view.h"
#include "coordinator/store/journal_read.h"
#include "tests/fuzz/fuzz.h"

/* No fuzzer guesses a checksum, so a line that starts with a bracket is given the right one. */
static struct text add_checksums(const char *at, size_t length) {
    struct text journal = {0};
    text_add(&journal, "");
    for (const char *end = at + length, *next; at < end; at = next) {
        const char *line_break = memchr(at, '\n', (size_t)(end - at));
        next = line_break ? line_break + 1 : end;
        if (line_break && *at == '[')
            text_addf(&journal, "%s ", hash_bytes(at, (size_t)(line_break - at)).hex);
        text_add_bytes(&journal, at, (size_t)(next - at));
    }
    return journal;
}

static void print_report(const struct results *results, enum format format, FILE *out) {
    const struct decision_options options = {.budget = BUDGET_NONE};
    struct curves curves = {0}, replaced = {0};
    struct text page = {0};
    current_curves(results, &curves);
    current_replaced(results, &replaced);
    struct decisions decisions;
    decisions_make(curves.at, curves.count, &options, &decisions);
    decisions_add_replaced(&decisions, &replaced, &options);
    decisions.results = results;
    report_print(&decisions, false, format, out);
    cJSON *rows = health_device_rows(results);
    /* Simulating takes as long as a hundred other inputs, so few inputs get to it. */
    bool simulates = results->points.count % 16 == 3;
    if (format == FORMAT_JSON)
        html_add_data(results, &decisions, rows,
                      simulates ? capacity_page_preview(&decisions) : cJSON_CreateObject(), &page);
    else
        report_print(&decisions, true, format, out);
    cJSON_Delete(rows);
    fuzz_require(!page.data || !strchr(page.data, '<'), "the page's data ends no element");
    free(page.data);
    decisions_free(&decisions);
    free(replaced.at);
    free(curves.at);
}

static void print_fleet(const struct results *results, enum format format, FILE *out) {
    struct sweep_status status = {0};
    status_assess(results, 2e9, &status);
    status_print(&status, &(struct activity){0}, format, out);
    status_free(&status);
    struct health health = {0};
    health_assess(results, NULL, &health);
    health_print(&health, format, out);
    health_free(&health);
}

static void print_all(const struct results *results) {
    for (enum format format = FORMAT_TABLE; format <= FORMAT_JSON; format++) {
        char *printed = NULL;
        size_t length = 0;
        FILE *out = open_memstream(&printed, &length);
        print_report(results, format, out);
        print_fleet(results, format, out);
        fclose(out);
        fuzz_require(!memchr(printed, '\x1b', length), "no escape reaches the terminal");
        free(printed);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    struct text journal = add_checksums((const char *)bytes, length);
    struct results results = {0};
    struct journal_state state;
    struct error error = {0};
    int fd = memfd_create("journal", 0);
    fuzz_require(file_write_all(fd, journal.data, journal.length), "the journal is written");
    bool ok = journal_read(fd, "journal", false, &results, &state, &error);
    fuzz_require_reason(ok, &error);
    if (ok) {
        finalize_results(&results);
        print_all(&results);
        results_load_series(&results, &error);
    }
    results_free(&results);
    free(journal.data);
    return 0;
}
