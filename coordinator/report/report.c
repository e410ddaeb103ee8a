#include "coordinator/report/report.h"

#include <math.h>

#include "coordinator/analysis/caveats.h"
#include "coordinator/report/views.h"

struct report report_make(const struct results *results, struct curve *const *curves, size_t count,
                          const struct terms *terms) {
    struct report report = {.results = results};
    decisions_make(curves, count, terms, &report.decisions);
    for (size_t i = 0; i < report.decisions.curves.count; i++)
        report.has_gangs |= report.decisions.curves.at[i].curve->gpus > 1;
    return report;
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

static void print_for_people(const struct report *report, bool points, FILE *out) {
    const struct strings *classes = &report->decisions.classes;
    if (!classes->count && !report->replaced.count) {
        fputs("There are no curves to report.\n", out);
        return;
    }
    for (size_t i = 0; !points && i < classes->count; i++)
        view_decisions(report, classes->at[i], out);
    if (!points)
        view_legend(report, out);
    if (!points && classes->count > 1)
        view_classes(report, out);
    for (size_t i = 0; i < classes->count; i++) {
        (points ? view_sizes : view_curves)(report, classes->at[i], out);
        view_single_sizes(report, classes->at[i], out);
    }
    view_replaced(report, out);
    view_remarks(report, out);
    fprintf(out, "\n%s\n", caveat_of_scope);
}

void report_print(const struct report *report, bool points, enum format format, FILE *out) {
    if (format == FORMAT_JSON)
        view_json(report, out);
    else if (format == FORMAT_CSV)
        (points ? view_points_csv : view_decisions_csv)(report, out);
    else
        print_for_people(report, points, out);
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
