#include "coordinator/report/html/html.h"

#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/util/file.h"
#include "coordinator/report/html/data.h"

/* The files of page/, which the build embeds. */
extern const char html_skeleton[], html_style[], html_script[];

/* Adds the skeleton up to the marker, and returns the text after the marker. */
static const char *add_until(struct text *page, const char *skeleton, const char *marker) {
    const char *found = strstr(skeleton, marker);
    text_add_bytes(page, skeleton, (size_t)(found - skeleton));
    return found + strlen(marker);
}

static bool is_page_or_empty(const char *path) {
    static const char start[] = "<!doctype html";
    char found[sizeof start] = "";
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    size_t length = fread(found, 1, sizeof start - 1, file);
    fclose(file);
    return length == 0 || strcasecmp(found, start) == 0;
}

/* A slip such as `report --html a.h5 b.h5` must not overwrite a result file. */
static bool check_path(const char *path, struct error *error) {
    char *folder = path_folder(path);
    bool writable = *path && access(folder, W_OK | X_OK) == 0;
    free(folder);
    if (!writable)
        return error_set(error, "cannot write \"%s\": its folder is missing or read-only", path);
    struct stat info;
    return stat(path, &info) != 0 ||
           (S_ISREG(info.st_mode) && (text_ends_with(path, ".html") || is_page_or_empty(path))) ||
           error_set(error, "%s exists and is not a page; choose another name", path);
}

bool html_write(const struct report *report, const char *path, struct error *error) {
    if (!check_path(path, error))
        return false;
    struct text page = {0};
    const char *rest = add_until(&page, html_skeleton, "@STYLE@");
    text_add(&page, html_style);
    rest = add_until(&page, rest, "@DATA@");
    data_add(report, &page);
    rest = add_until(&page, rest, "@AXES@");
    for (size_t i = 0; i < VARIANT_AXIS_COUNT; i++)
        text_addf(&page, "[\"%s\", %d],", variant_axes[i].name, variant_axes[i].competes);
    rest = add_until(&page, rest, "@SCRIPT@");
    text_add(&page, html_script);
    text_add(&page, rest);
    bool ok = file_replace(path, page.data, page.length, error);
    free(page.data);
    return ok;
}
