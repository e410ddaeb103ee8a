#include "coordinator/report/report.h"

#include <inttypes.h>

#include "common/util/log.h"
#include "coordinator/analysis/caveats.h"
#include "coordinator/analysis/device_time.h"
#include "coordinator/analysis/remarks.h"
#include "coordinator/output/table.h"
#include "coordinator/report/export.h"
#include "coordinator/report/json_rows.h"
#include "coordinator/report/view_decisions.h"
#include "coordinator/report/view_hardware.h"
#include "coordinator/report/view_sizes.h"

enum {
    MAX_CURVES_LISTED = 12,
    MAX_BATCHES_LISTED = 6,
    MAX_DEVICES_LISTED = 64,
};

static void print_remark(const struct remark *remark, const struct remark_group *group,
                         bool names_class, FILE *out) {
    const struct point *point = remark->point;
    struct text line = {0};
    if (names_class)
        text_addf(&line, " on %s", remark->curve->device_class);
    for (size_t i = 0; i < remark->batches.count && i < MAX_BATCHES_LISTED; i++)
        text_addf(&line, ", %s%" PRId64, i ? "" : "batch ", remark->batches.at[i]);
    if (remark->batches.count > MAX_BATCHES_LISTED)
        text_addf(&line, " and %zu more", remark->batches.count - MAX_BATCHES_LISTED);
    if (point && *point->host)
        text_addf(&line, " (%s)", point->host);
    if (point && group->failure && *point->log)
        text_addf(&line, "; log: %s", point->log);
    char *label = curve_label(remark->curve);
    format_print_line(out, "    %s%s", label, line.length ? line.data : "");
    /* A group's cause may be a summary, or have another curve's numbers. */
    char *reason = remarks_reason(point && group->failure ? point->message : "", remark->curve);
    if (!strstr(group->cause, reason))
        format_print_line(out, "      %s", reason);
    free(reason);
    free(label);
    free(line.data);
}

static void print_groups(const struct remarks *remarks, bool failures, bool names_class,
                         FILE *out) {
    const char *heading = failures ? "\nFailures, by cause\n" : "\nRemarks\n";
    for (size_t i = 0; i < remarks->groups.count; i++) {
        const struct remark_group *group = remarks->groups.at[i];
        if (group->failure != failures)
            continue;
        fputs(heading, out);
        heading = "";
        format_print_line(out, "  %s", group->cause);
        for (size_t j = 0; j < group->remarks.count && j < MAX_CURVES_LISTED; j++)
            print_remark(&group->remarks.at[j], group, names_class, out);
        if (group->remarks.count > MAX_CURVES_LISTED)
            fprintf(out, "    and %zu more curves, which --html and --format json list\n",
                    group->remarks.count - MAX_CURVES_LISTED);
    }
}

static void print_remarks(const struct decisions *decisions, FILE *out) {
    struct remarks remarks;
    remarks_gather(decisions, &remarks);
    print_groups(&remarks, false, decisions->classes.count > 1, out);
    print_groups(&remarks, true, decisions->classes.count > 1, out);
    if (remarks.oom_curves)
        fprintf(out, "\n%zu curve%s ran until the memory was full, a normal end for a search.\n",
                remarks.oom_curves, text_plural(remarks.oom_curves));
    remarks_free(&remarks);
}

static void print_stranded(const struct decisions *decisions, FILE *out) {
    size_t count = 0;
    for (size_t i = 0; i < decisions->curves.count; i++) {
        const struct curve *curve = decisions->curves.at[i].curve;
        if (!curve_is_stranded(curve) || ++count > MAX_CURVES_LISTED)
            continue;
        if (count == 1)
            fputs("\nCurves left unfinished, since the last run could not work on them\n", out);
        char *label = curve_label(curve);
        format_print_line(out, "  %s on %s", label,
                          *curve->device ? curve->device : curve->device_class);
        free(label);
    }
    if (count > MAX_CURVES_LISTED)
        fprintf(out, "  and %zu more, which --filter-in status:partial lists\n",
                count - MAX_CURVES_LISTED);
}

static void print_lost_devices(const struct decisions *decisions, FILE *out) {
    static const struct column columns[] = {{.key = "host"},
                                            {.key = "rank"},
                                            {.key = "device"},
                                            {.key = "state"},
                                            {"message", .name = "cause"},
                                            {0}};
    cJSON *rows = cJSON_CreateArray();
    for (size_t i = 0; i < decisions->lost.count; i++)
        cJSON_AddItemToArray(rows, json_row_of_device(decisions->lost.at[i]));
    table_print_rows("Failed devices", rows, columns, MAX_DEVICES_LISTED, out);
    cJSON_Delete(rows);
}

static void print_device_time(const struct decisions *decisions, FILE *out) {
    struct device_time time = device_time_of(decisions);
    const double seconds[] = {time.total_s, time.load_s, time.build_s, time.sampling_s,
                              time.sustained_s};
    struct strings parts = {0};
    for (size_t i = 0; i < COUNT_OF(seconds); i++)
        vec_push(&parts, text_duration(seconds[i]));
    if (time.total_s > 0)
        fprintf(out, "\nDevice time: %s (loading %s, preparing and compiling %s, sampling %s).\n",
                parts.at[0], parts.at[1], parts.at[2], parts.at[3]);
    if (time.sustained_runs)
        fprintf(out, "Sustained runs to check for throttling: %zu, for %s of device time.\n",
                time.sustained_runs, parts.at[4]);
    strings_free(&parts);
}

static void print_text(const struct decisions *decisions, bool points, FILE *out) {
    for (size_t i = 0; decisions->results && i < decisions->results->missing.count; i++)
        format_print_line(out, "Missing: %s", decisions->results->missing.at[i]);
    if (!decisions->classes.count && !decisions->replaced.count) {
        fputs("There are no curves to report.\n", out);
        print_lost_devices(decisions, out);
        return;
    }
    if (!points) {
        view_decisions(decisions, out);
        view_hardware(decisions, out);
    }
    for (size_t i = 0; i < decisions->classes.count; i++) {
        if (!points)
            view_decisions_curves(decisions, decisions->classes.at[i], out);
        view_sizes(decisions, decisions->classes.at[i], points, out);
    }
    if (points && caveat_of_queueing_applies(decisions))
        fprintf(out, "\n%s\n", caveat_of_queueing);
    view_decisions_replaced(decisions, out);
    print_remarks(decisions, out);
    print_stranded(decisions, out);
    print_lost_devices(decisions, out);
    print_device_time(decisions, out);
    fprintf(out, "\n%s\n", caveat_of_scope(decisions));
}

void report_print(const struct decisions *decisions, bool points, enum format format, FILE *out) {
    if (format == FORMAT_TABLE)
        print_text(decisions, points, out);
    else if (format == FORMAT_JSON)
        export_json(decisions, out);
    else if (points)
        export_points_csv(decisions, out);
    else
        export_decisions_csv(decisions, out);
    if (format != FORMAT_TABLE && caveat_of_queueing_applies(decisions))
        log_info("%s", caveat_of_queueing);
}

enum status report_status(const struct decisions *decisions) {
    for (size_t i = 0; i < decisions->curves.count; i++)
        if (decisions->curves.at[i].curve->status == CURVE_FAILED ||
            curve_is_stranded(decisions->curves.at[i].curve))
            return STATUS_FINDING;
    return STATUS_DONE;
}
