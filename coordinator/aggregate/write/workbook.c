/* Which sheets `aggregate --xlsx` writes. Each table is freed before the next is built. */
#include "coordinator/aggregate/write/listing.h"
#include "coordinator/aggregate/write/pivot.h"
#include "coordinator/aggregate/write/sections.h"
#include "coordinator/aggregate/write/summary.h"
#include "coordinator/output/xlsx.h"

/* A metric goes on the first sheet whose pattern it matches. A sheet's patterns are adjacent. */
static const struct {
    const char *pattern, *sheet;
} families[] = {
    {"speedup*", "Speedup"},
    {"status_*", "Status"},
    {"discrepancies_*", "Discrepancies"},
    {"time_*", "Time"},
    {"throughput*", "Throughput"},
    {"best_throughput", "Throughput"},
    {"batch_*", "Batch"},
    {"recommended_batch", "Batch"},
    {"best_batch", "Batch"},
    {"max_batch", "Batch"},
    {"mem*", "Memory"},
    {"onnx_*", "ONNX"},
    {"op_*", "Operators"},
    {"config_*", "Config"},
    {"ERR_*", "Errors"},
    {"*", "Other metrics"},
};

/* Empties the table. */
static bool add(struct xlsx *xlsx, const char *name, size_t name_columns, struct table *table,
                struct error *error) {
    bool ok = xlsx_add(xlsx, &(struct xlsx_sheet){.name = name, .name_columns = name_columns},
                       table, error);
    table_free(table);
    return ok;
}

static size_t column_called(const struct table *table, const char *name) {
    size_t column = 0;
    while (!text_equal(table->columns.at[column].name, name))
        column++;
    return column;
}

static bool add_charts(struct xlsx *xlsx, const struct dataset *dataset, struct error *error) {
    struct table table = {0};
    summary_labelled(dataset, STATISTICS_MAIN | STATISTICS_BUCKETS, &table);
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
    bool ok =
        xlsx_add(xlsx, &(struct xlsx_sheet){"Charts", 1, charts, COUNT_OF(charts)}, &table, error);
    table_free(&table);
    return ok;
}

static bool add_summary(struct xlsx *xlsx, const char *name, const struct dataset *dataset,
                        const struct partition *parts, struct error *error) {
    struct table table = {0};
    summary_wide(dataset, parts, STATISTICS_ALL, &table);
    return add(xlsx, name, parts->columns.count, &table, error);
}

static bool add_constants(struct xlsx *xlsx, const char *name, const struct dataset *dataset,
                          struct error *error) {
    struct table table = {0};
    summary_constants(dataset, &table);
    return add(xlsx, name, 1, &table, error);
}

/* All but the subsets whose threshold was not given, and the changes from no baseline. */
static bool add_sections(struct xlsx *xlsx, const struct aggregation *aggregation,
                         struct error *error) {
    struct aggregation in_full = *aggregation;
    in_full.statistics = STATISTICS_ALL;
    bool ok = true;
    for (size_t i = 0; ok && section_at(i); i++) {
        const struct section *section = section_at(i);
        if ((section->column && isnan(aggregation->requests[i].threshold)) ||
            (section->needs_baseline && !aggregation->baseline))
            continue;
        struct table table = {0};
        size_t name_columns;
        ok = section->fill(section, &in_full, &table, &name_columns, error) &&
             add(xlsx, section->sheet, name_columns, &table, error);
        table_free(&table);
    }
    return ok;
}

static size_t family_of(const struct frame_column *metric) {
    size_t family = 0;
    while (!columns_match(families[family].pattern, metric->name))
        family++;
    while (family && text_equal(families[family - 1].sheet, families[family].sheet))
        family--;
    return family;
}

static bool add_families(struct xlsx *xlsx, const struct dataset *dataset, struct error *error) {
    struct frame_columns metrics = {0};
    pivot_reported(dataset, &metrics);
    bool ok = true;
    for (size_t family = 0; ok && family < COUNT_OF(families); family++) {
        struct frame_columns members = {0};
        for (size_t i = 0; i < metrics.count; i++)
            if (family_of(metrics.at[i]) == family)
                vec_push(&members, metrics.at[i]);
        struct table table = {0};
        size_t name_columns = 0;
        ok = !members.count || pivot_table(dataset, &members, &table, &name_columns, error);
        if (ok && table.columns.count > name_columns)
            ok = add(xlsx, families[family].sheet, name_columns, &table, error);
        table_free(&table);
        free(members.at);
    }
    free(metrics.at);
    return ok;
}

static bool add_rows(struct xlsx *xlsx, const char *name, const struct dataset *dataset,
                     struct error *error) {
    struct table table = {0};
    bool ok = listing_clean(dataset, &table, error) && add(xlsx, name, 0, &table, error);
    table_free(&table);
    return ok;
}

bool aggregate_write_workbook(const struct aggregation *aggregation, const char *path,
                              struct error *error) {
    const struct dataset *dataset = aggregation->dataset, *baseline = aggregation->baseline;
    struct xlsx *xlsx = xlsx_open(error);
    if (!xlsx)
        return false;
    bool ok = add_summary(xlsx, "Summary", dataset, &dataset->groups, error) &&
              (!dataset->suite.count ||
               add_summary(xlsx, "All suites", dataset, &dataset->experiments, error)) &&
              add_charts(xlsx, dataset, error) &&
              add_constants(xlsx, "Constants", dataset, error) &&
              add_sections(xlsx, aggregation, error) && add_families(xlsx, dataset, error) &&
              add_rows(xlsx, "Rows", dataset, error);
    if (ok && baseline)
        ok = add_constants(xlsx, "Baseline constants", baseline, error) &&
             add_rows(xlsx, "Baseline rows", baseline, error);
    return xlsx_close(xlsx, ok ? path : NULL, error);
}
