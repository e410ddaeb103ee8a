#include "coordinator/export/export.h"

#include <math.h>

#include "common/util/log.h"
#include "coordinator/export/config.h"
#include "coordinator/export/naming.h"
#include "coordinator/export/repository.h"
#include "coordinator/output/json_row.h"
#include "coordinator/output/table.h"

static const struct column columns[] = {
    {.key = "name"},
    {"label", .name = "curve"},
    {"device_class", "class", .in_title = TITLE_IF_SAME},
    {"max_batch", .name = "max batch"},
    {"queue_delay_ms", .name = "delay ms"},
    {"rate_per_replica", .name = "requests/s"},
    {"p99_ms", .name = "p99 ms"},
    {0},
};

static const struct curve *subject_of(const struct deployment *deployment) {
    return (deployment->name ? deployment->model.rated : deployment->decision->curves)->curve;
}

static void add_row(cJSON *rows, const struct deployment *deployment) {
    cJSON *row = json_append_object(rows);
    json_row_text(row, "name", deployment->name);
    json_row_identity(row, subject_of(deployment));
    if (deployment->name) {
        json_row_number(row, "max_batch", (double)deployment->max_batch);
        json_row_number(row, "queue_delay_ms",
                        deployment->max_batch ? deployment->queue_delay_ms : NAN);
        json_row_number(row, "rate_per_replica", deployment->rate);
        json_row_number(row, "p99_ms", deployment->p99_ms);
        json_row_text(row, "assumed", deployment->assumed);
        json_row_text(row, "file", deployment->model.path);
    }
    json_row_put(row, "notes", json_from_strings(&deployment->notes));
}

static void warn(const struct deployment *deployment) {
    const struct rated_curve *row = deployment->decision->curves;
    const char *label = row->attributes.row_label;
    const char *where = *row->curve->device ? row->curve->device : row->curve->device_class;
    char *subject = deployment->name
                        ? text_copy(deployment->name)
                        : text_format("%s%s%s on %s is not exported", curve_row_name(row->curve),
                                      *label ? " " : "", label, where);
    for (size_t i = 0; i < deployment->notes.count; i++)
        log_warning("%s: %s", subject, deployment->notes.at[i]);
    free(subject);
}

static void print(const struct deployments *deployments, const char *folder, enum format format) {
    cJSON *root = cJSON_CreateObject(), *models = cJSON_AddArrayToObject(root, "models");
    cJSON *skipped = cJSON_AddArrayToObject(root, "skipped");
    for (size_t i = 0; i < deployments->count; i++) {
        add_row(deployments->at[i].name ? models : skipped, &deployments->at[i]);
        warn(&deployments->at[i]);
    }
    char *title = text_format("Exported to %s", folder);
    if (format == FORMAT_JSON)
        format_print_json(root, stdout);
    else if (format == FORMAT_CSV)
        table_print_rows_csv(models,
                             "name model backend label device_class max_batch queue_delay_ms "
                             "rate_per_replica p99_ms file",
                             stdout);
    else
        table_print_rows(title, models, columns, SIZE_MAX, stdout);
    const char *assumed = json_text(models->child, "assumed", NULL);
    if (format == FORMAT_TABLE && assumed)
        format_print_line(stdout, "  assumed: %s", assumed);
    free(title);
    cJSON_Delete(root);
}

/* A model's rows are next to each other. */
static bool lacks_a_model(const struct deployments *deployments) {
    const struct deployment *all = deployments->at;
    bool exported = false;
    for (size_t i = 0; i < deployments->count; i++) {
        exported |= all[i].name != NULL;
        if (i + 1 < deployments->count &&
            all[i + 1].decision->curves->model_order == all[i].decision->curves->model_order)
            continue;
        if (!exported)
            return true;
        exported = false;
    }
    return false;
}

enum status export_repository(const struct results *results, const struct strings *result_files,
                              const struct decisions *decisions, const struct tuning_goal *goal,
                              const char *folder, enum format format, struct error *error) {
    struct deployments deployments = {0};
    struct file_search search = {.results = results, .result_files = result_files};
    bool ok = true;
    for (size_t i = 0; ok && i < decisions->list.count; i++) {
        vec_push(&deployments, (struct deployment){0});
        ok = deployment_choose(&decisions->list.at[i], goal, &search, &deployments.at[i], error);
    }
    if (ok)
        naming_assign(&deployments);
    for (size_t i = 0; ok && i < deployments.count; i++)
        if (deployments.at[i].name)
            config_make(&deployments.at[i], results);
    ok = ok && repository_write(&deployments, folder, error);
    if (ok)
        print(&deployments, folder, format);
    enum status status = !ok                           ? error->status
                         : lacks_a_model(&deployments) ? STATUS_FINDING
                                                       : STATUS_DONE;
    for (size_t i = 0; i < deployments.count; i++)
        deployment_free(&deployments.at[i]);
    free(deployments.at);
    file_cache_free(&search.cache);
    return status;
}
