#include "coordinator/capacity/capacity_page.h"

#include <math.h>

#include "coordinator/capacity/capacity_view.h"
#include "coordinator/report/html/page/page.h"

enum {
    MAX_PREVIEWED = 12 /* a plan takes as long as the report of some hundred curves */
};

/* The scripts in page/, which the build embeds. */
extern const char capacity_script[];

bool capacity_page_write(const struct capacity *capacity, const char *path, struct error *error) {
    cJSON *document = capacity_json(capacity);
    cJSON_AddStringToObject(document, "scope", capacity_scope);
    cJSON_AddStringToObject(document, "version", BATCHSWEEP_VERSION);
    struct text data = {0};
    page_add_value(&data, document);
    bool ok = page_write("capacity", data.data, capacity_script, path, error);
    free(data.data);
    return ok;
}

bool capacity_page_is_own(const char *head) {
    return page_is_own("capacity", head);
}

cJSON *capacity_page_preview(const struct decisions *decisions) {
    struct traffic traffic = {0};
    struct capacity_question question = {.goal = {.slo_ms = NAN,
                                                  .queue_delay_ms = NAN,
                                                  .traffic = &traffic,
                                                  .wants_load_curve = true},
                                         .rate = NAN};
    struct capacity capacity;
    capacity_gather(decisions, &question, &capacity,
                    &(struct error){0}); /* none is no error here */
    size_t more = capacity_keep_bounded(&capacity, MAX_PREVIEWED);
    if (capacity.rows.count)
        traffic_make(NULL, 0, &traffic);
    capacity_solve(&capacity);
    cJSON *document = capacity_json(&capacity);
    cJSON_DeleteItemFromObjectCaseSensitive(document, "skipped");
    cJSON_AddNumberToObject(document, "more", (double)more);
    capacity_free(&capacity);
    traffic_free(&traffic);
    return document;
}
