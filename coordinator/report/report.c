#include "coordinator/report/report.h"

#include <math.h>

#include "coordinator/analysis/caveats.h"
#include "coordinator/report/view_decisions.h"
#include "coordinator/report/view_remarks.h"
#include "coordinator/report/view_sizes.h"

struct report report_make(const struct results *results, struct curve *const *curves, size_t count,
                          const struct terms *terms) {
    struct report report = {.results = results};
    decisions_make(curves, count, terms, &report.decisions);
    return report;
}

bool report_check_price(const struct price *price, const struct curves *curves,
                        struct error *error) {
    struct strings classes = {0};
    struct text listed = {0};
    bool applies = curves->count == 0;
    for (size_t i = 0; i < curves->count && !applies; i++) {
        const char *name = curves->at[i]->device_class;
        if (strings_has(&classes, name))
            continue;
        strings_add(&classes, name);
        text_add_item(&listed, ", ", "\"%s\"", name);
        applies = price_applies(price, name);
    }
    if (!applies)
        error_record(error, STATUS_BAD_INPUT, "--price: \"%s\" matches no class; there are %s",
                     price->pattern, listed.data);
    free(listed.data);
    strings_free(&classes);
    return applies;
}

void report_add_replaced(struct report *report, const struct curves *curves,
                         const struct terms *terms) {
    for (size_t i = 0; i < curves->count; i++)
        vec_push(&report->replaced, rated_curve_of(curves->at[i], terms));
}

void report_free(struct report *report) {
    decisions_free(&report->decisions);
    for (size_t i = 0; i < report->replaced.count; i++)
        rated_curve_free(&report->replaced.at[i]);
    free(report->replaced.at);
}

static void print_text(const struct report *report, bool points, FILE *out) {
    const struct decisions *decisions = &report->decisions;
    if (!decisions->classes.count && !report->replaced.count) {
        fputs("There are no curves to report.\n", out);
        return;
    }
    if (!points)
        view_decisions(decisions, out);
    for (size_t i = 0; i < decisions->classes.count; i++) {
        if (!points)
            view_decisions_curves(decisions, decisions->classes.at[i], out);
        view_sizes(decisions, decisions->classes.at[i], points, out);
    }
    view_decisions_replaced(report->replaced.at, report->replaced.count, out);
    view_remarks(decisions, out);
    fprintf(out, "\n%s\n", caveat_of_scope);
}

void report_print(const struct report *report, bool points, enum format format, FILE *out) {
    if (format == FORMAT_TABLE)
        print_text(report, points, out);
    else if (format == FORMAT_JSON)
        export_json(&report->decisions, &report->replaced, out);
    else if (points)
        export_points_csv(&report->decisions, &report->replaced, out);
    else
        export_decisions_csv(&report->decisions, out);
}

enum status report_status(const struct report *report) {
    for (size_t i = 0; i < report->decisions.curves.count; i++)
        if (report->decisions.curves.at[i].curve->status == CURVE_FAILED)
            return STATUS_FINDING;
    return STATUS_DONE;
}

enum status report_print_curves(const struct results *results, struct curve *const *curves,
                                size_t count, enum format format, FILE *out) {
    struct report report =
        report_make(results, curves, count, &(struct terms){.latency_budget_ms = NAN});
    report_print(&report, false, format, out);
    enum status status = report_status(&report);
    report_free(&report);
    return status;
}
