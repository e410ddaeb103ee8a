#include "coordinator/aggregate/write/workbook.h"

#include <zip.h>

#include "coordinator/aggregate/write/listing.h"
#include "coordinator/aggregate/write/pivot.h"
#include "coordinator/aggregate/write/summary.h"
#include "coordinator/output/xlsx.h"

/* A metric goes on the first sheet with a pattern that it matches. */
static const struct {
    const char *sheet, *patterns[5];
} families[] = {
    {"Speedup", {"speedup*"}},
    {"Status", {"status_*"}},
    {"Discrepancies", {"discrepancies_*"}},
    {"Time", {"time_*"}},
    {"Throughput", {"throughput*", "best_throughput", "tokens_per_s*"}},
    {"Batch", {"batch_*", "recommended_batch", "best_batch", "max_batch"}},
    {"Memory", {"mem*"}},
    {"ONNX", {"onnx_*"}},
    {"Operators", {"op_*"}},
    {"Config", {"config_*"}},
    {"Errors", {"ERR_*"}},
    {"Other metrics", {"*"}},
};

/* Frees the table. Adds nothing once an error is set, as when building the table failed. */
static void add_sheet(struct xlsx *xlsx, const char *name, struct table table,
                      struct error *error) {
    if (error->status == STATUS_DONE)
        xlsx_add(xlsx, &(struct xlsx_sheet){.name = name}, &table, error);
    table_free(&table);
}

static size_t column_called(const struct table *table, const char *name) {
    size_t column = 0;
    while (!text_equal(table->columns.at[column].name, name))
        column++;
    return column;
}

static void add_charts(struct xlsx *xlsx, const struct dataset *dataset, struct error *error) {
    struct table table = summary_labelled(dataset, STATISTICS_MAIN | STATISTICS_BUCKETS);
    struct xlsx_chart charts[] = {
        {.title = "Geometric mean of the speedups",
         .columns = {column_called(&table, "geomean_speedup"),
                     column_called(&table, "common_geomean")}},
        {.title = "Accuracy and pass rates",
         .columns = {column_called(&table, "accuracy_rate"), column_called(&table, "pass_rate")}},
        {.title = "Models by speedup", .stacked = true},
    };
    for (size_t i = 0; i < COUNT_OF(charts[2].columns); i++)
        charts[2].columns[i] = column_called(&table, "<-20%") + i;
    struct xlsx_sheet sheet = {.name = "Charts", .charts = charts, .chart_count = COUNT_OF(charts)};
    if (error->status == STATUS_DONE)
        xlsx_add(xlsx, &sheet, &table, error);
    table_free(&table);
}

/* Adds every section, except those that lack their threshold or a baseline. */
static void add_sections(struct xlsx *xlsx, struct aggregation aggregation, struct error *error) {
    aggregation.statistics = STATISTICS_ALL;
    for (enum section_id id = 0; id < SECTION_COUNT && error->status == STATUS_DONE; id++) {
        if ((sections[id].column && !aggregation.requested[id]) ||
            (sections[id].needs_baseline && !aggregation.baseline))
            continue;
        struct table table = {0};
        section_fill(id, &aggregation, &table, error);
        add_sheet(xlsx, sections[id].sheet, table, error);
    }
}

static size_t family_of(const struct frame_column *metric) {
    size_t family = 0;
    while (!columns_among(families[family].patterns, metric->name))
        family++;
    return family;
}

static void add_families(struct xlsx *xlsx, const struct dataset *dataset, struct error *error) {
    struct frame_columns metrics =
        pivot_metrics(dataset, COLUMNS_LIST(dataset->options, report_on));
    for (size_t family = 0; family < COUNT_OF(families) && error->status == STATUS_DONE; family++) {
        struct frame_columns members = {0};
        for (size_t i = 0; i < metrics.count; i++)
            if (family_of(metrics.at[i]) == family)
                vec_push(&members, metrics.at[i]);
        struct table table = {0};
        if (members.count && pivot_table(dataset, &members, &table, error) &&
            table.columns.count > table.name_columns)
            add_sheet(xlsx, families[family].sheet, table, error);
        else
            table_free(&table);
        free(members.at);
    }
    free(metrics.at);
}

static void add_rows(struct xlsx *xlsx, const char *name, const struct dataset *dataset,
                     struct error *error) {
    struct table table = {0};
    if (error->status == STATUS_DONE)
        listing_clean(dataset, &table, error);
    add_sheet(xlsx, name, table, error);
}

bool workbook_write(const struct aggregation *aggregation, const char *path, struct error *error) {
    const struct dataset *dataset = aggregation->dataset, *baseline = aggregation->baseline;
    struct xlsx *xlsx = xlsx_open(error);
    if (!xlsx)
        return false;
    add_sheet(xlsx, "Summary", summary_wide(dataset, &dataset->groups, STATISTICS_ALL), error);
    if (dataset->suite.count)
        add_sheet(xlsx, "All suites", summary_wide(dataset, &dataset->experiments, STATISTICS_ALL),
                  error);
    add_charts(xlsx, dataset, error);
    add_sheet(xlsx, "Constants", summary_constants(dataset), error);
    add_sections(xlsx, *aggregation, error);
    add_families(xlsx, dataset, error);
    add_rows(xlsx, "Rows", dataset, error);
    if (baseline) {
        add_sheet(xlsx, "Baseline constants", summary_constants(baseline), error);
        add_rows(xlsx, "Baseline rows", baseline, error);
    }
    return xlsx_close(xlsx, error->status == STATUS_DONE ? path : NULL, error);
}

bool workbook_is_own(const char *path) {
    char index[4096] = ""; /* the list of sheets, of which these come early */
    zip_t *zip = zip_open(path, ZIP_RDONLY, NULL);
    zip_file_t *file = zip ? zip_fopen(zip, "xl/workbook.xml", 0) : NULL;
    if (file) {
        zip_fread(file, index, sizeof index - 1);
        zip_fclose(file);
    }
    if (zip)
        zip_discard(zip);
    return strstr(index, "<sheet name=\"Summary\"") && strstr(index, "<sheet name=\"Charts\"") &&
           strstr(index, "<sheet name=\"Constants\"");
}
