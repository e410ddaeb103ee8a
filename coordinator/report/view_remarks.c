/* For people: flagged points, advice, failures by cause, and the cost of the sustained runs. */
#include "coordinator/report/json_rows.h"
#include "coordinator/report/views.h"

enum {
    MAX_CURVES_LISTED = 12,
    MAX_BATCHES_LISTED = 6,
};

static void print_curve(const struct report *report, const cJSON *remark, FILE *out) {
    struct text line = {0};
    text_add(&line, json_text(remark, "curve", ""));
    if (report->decisions.classes.count > 1)
        text_addf(&line, " on %s", json_text(remark, "device_class", ""));
    const cJSON *batches = json_get(remark, "batches");
    int count = cJSON_GetArraySize(batches);
    for (int i = 0; i < count && i < MAX_BATCHES_LISTED; i++)
        text_addf(&line, ", %s%.0f", i ? "" : "batch ",
                  cJSON_GetNumberValue(cJSON_GetArrayItem(batches, i)));
    if (count > MAX_BATCHES_LISTED)
        text_addf(&line, " and %d more", count - MAX_BATCHES_LISTED);
    if (json_text(remark, "host", NULL))
        text_addf(&line, " (%s)", json_text(remark, "host", ""));
    const char *log = json_text(remark, "log", NULL), *detail = json_text(remark, "detail", NULL);
    text_table_print_line(out, "    %s%s%s", line.data, log ? "; log: " : "", log ? log : "");
    if (detail)
        text_table_print_line(out, "      %s", detail);
    free(line.data);
}

static void print_group(const struct report *report, const struct remark_group *group, FILE *out) {
    struct remark_group listed = *group;
    if (listed.remarks.count > MAX_CURVES_LISTED)
        listed.remarks.count = MAX_CURVES_LISTED;
    cJSON *json_row = json_row_of_remarks(&listed);
    const cJSON *curves = json_get(json_row, "curves"), *remark;
    text_table_print_line(out, "  %s", group->cause);
    cJSON_ArrayForEach (remark, curves)
        print_curve(report, remark, out);
    if (listed.remarks.count < group->remarks.count)
        fprintf(out, "    and %zu more curves, which --html and --format json list\n",
                group->remarks.count - listed.remarks.count);
    cJSON_Delete(json_row);
}

static void print_groups(const struct report *report, const struct remarks *remarks, bool failures,
                         FILE *out) {
    size_t printed = 0;
    for (size_t i = 0; i < remarks->groups.count; i++) {
        if (remarks->groups.at[i]->failure != failures)
            continue;
        if (!printed++)
            fputs(failures ? "\nFailures, by cause\n" : "\nRemarks\n", out);
        print_group(report, remarks->groups.at[i], out);
    }
}

void view_remarks(const struct report *report, FILE *out) {
    struct remarks remarks;
    remarks_gather(&report->decisions, &remarks);
    print_groups(report, &remarks, false, out);
    print_groups(report, &remarks, true, out);
    if (remarks.walls)
        fprintf(out, "\n%zu curve%s ran until the memory was full, a normal end for a search.\n",
                remarks.walls, remarks.walls == 1 ? "" : "s");
    remarks_free(&remarks);
    struct sustained sustained = remarks_sustained(&report->decisions);
    if (sustained.runs) {
        char *duration = text_duration(sustained.device_seconds);
        fprintf(
            out,
            "\nSustained runs, in which power and heat limits show: %zu, for %s of device time.\n",
            sustained.runs, duration);
        free(duration);
    }
}
