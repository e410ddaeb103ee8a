#include "coordinator/report/html/page/page.h"

#include "common/records/variant.h"
#include "common/util/file.h"
#include "common/util/log.h"
#include "common/util/memory.h"
#include "coordinator/output/format.h"

/* The files of this folder that every page has, which the build embeds. */
extern const char page_skeleton[], page_style[], page_script[];

void page_add_value(struct text *data, cJSON *value) {
    char *safe = format_json(value);
    const char *at = safe;
    for (const char *bracket; (bracket = strchr(at, '<')); at = bracket + 1) {
        text_add_bytes(data, at, (size_t)(bracket - at));
        text_add(data, "\\u003c");
    }
    text_add(data, at);
    free(safe);
    cJSON_Delete(value);
}

void page_add_item(struct text *data, cJSON *item) {
    text_add(data, data->data[data->length - 1] == '[' ? "\n" : ",\n");
    page_add_value(data, item);
}

cJSON *page_without_nulls(cJSON *object) {
    for (cJSON *item = object->child, *next; item; item = next) {
        next = item->next;
        if (cJSON_IsNull(item))
            cJSON_Delete(cJSON_DetachItemViaPointer(object, item));
    }
    return object;
}

/* Adds the skeleton up to the marker, and returns the text after the marker. */
static const char *add_until(struct text *page, const char *skeleton, const char *marker) {
    const char *found = strstr(skeleton, marker);
    text_add_bytes(page, skeleton, (size_t)(found - skeleton));
    return found + strlen(marker);
}

bool page_write(const char *command, const char *data, const char *script, const char *path,
                struct error *error) {
    struct text page = {0};
    const char *rest = add_until(&page, page_skeleton, "@COMMAND@");
    text_add(&page, command);
    rest = add_until(&page, rest, "@STYLE@");
    text_add(&page, page_style);
    rest = add_until(&page, rest, "@COMMAND@");
    text_add(&page, command);
    rest = add_until(&page, rest, "@DATA@");
    text_add(&page, data);
    rest = add_until(&page, rest, "@AXES@");
    for (size_t i = 0; i < VARIANT_AXIS_COUNT; i++)
        text_addf(&page, "[\"%s\", %d],", variant_axes[i].name, variant_axes[i].competes);
    rest = add_until(&page, rest, "@SCRIPT@");
    text_addf(&page, "%s%s%s", page_script, script, rest);
    bool ok = file_replace(path, page.data, page.length, error);
    if (ok)
        log_info("wrote %s", path);
    free(page.data);
    return ok;
}

bool page_is_own(const char *command, const char *head) {
    char *title = text_format("<title>batchsweep %s</title>", command);
    bool own = text_starts_with(head, "<!doctype html>") && strstr(head, title);
    free(title);
    return own;
}
