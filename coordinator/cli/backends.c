/* `batchsweep backends`: what can run on this host. */
#include "common/spec/keys.h"
#include "common/util/log.h"
#include "coordinator/check/availability.h"
#include "coordinator/cli/results_flags.h"
#include "coordinator/output/text_table.h"

static void add_kinds(struct table *table, const struct backend *backend) {
    struct text text = {0};
    for (enum model_kind kind = 0; kind < (enum model_kind)KEYS_KIND_COUNT; kind++)
        if (backend_fits(backend, kind))
            text_addf(&text, "%s%s", text.length ? ", " : "", keys_kind_name(kind));
    table_add_text(table, text.data);
    free(text.data);
}

static char *list_versions(const cJSON *entry) {
    struct text text = {0};
    const cJSON *version, *versions = json_get(entry, "versions");
    cJSON_ArrayForEach (version, versions)
        if (version->string && cJSON_IsString(version))
            text_addf(&text, "%s%s %s", text.length ? ", " : "", version->string,
                      version->valuestring);
    return text_take(&text);
}

/* For people, why a backend is missing is too long for a cell, and follows the table. */
static void add_row(struct table *table, const struct backend *backend, struct availability *host,
                    bool for_people) {
    char *missing = availability_missing(host, backend);
    char *versions = list_versions(availability_describe(host, backend));
    bool has_device = backend_runs_on(backend, DEVICE_CPU) || availability_has_gpu(host);
    table_add_text(table, backend->name);
    add_kinds(table, backend);
    table_add_text(table, availability_devices(backend));
    table_add_text(table, missing ? "not installed" : has_device ? "available" : "no GPU here");
    table_add_text(table, !missing ? versions : for_people ? "" : missing);
    free(versions);
    free(missing);
}

static void print_missing(struct availability *host) {
    struct text names = {0};
    for (size_t i = 0; backend_at(i); i++) {
        char *missing = availability_missing(host, backend_at(i));
        if (!missing)
            continue;
        char *next = backend_at(i + 1) ? availability_missing(host, backend_at(i + 1)) : NULL;
        text_addf(&names, "%s%s", names.length ? ", " : "", backend_at(i)->name);
        if (!next || !text_equal(next, missing)) {
            putchar('\n');
            text_table_print_line(stdout, "%s:", names.data);
            text_table_print_line(stdout, "  %s", availability_reason(host, backend_at(i)));
            text_table_print_line(stdout, "  %s", backend_at(i)->install);
            free(text_take(&names));
        }
        free(next);
        free(missing);
    }
}

static enum status run(const struct arguments *arguments, struct error *error) {
    static const char *const columns[] = {"backend", "models", "devices", "status", "detail"};
    enum format format;
    if (!results_flags_format(arguments, &format, error))
        return error->status;
    struct availability host = {0};
    struct table table = {0};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        table_add_column(&table, columns[i], STYLE_PLAIN);
    for (size_t i = 0; backend_at(i); i++)
        add_row(&table, backend_at(i), &host, format == FORMAT_TABLE);
    format_print(&table, format, "backends", stdout);
    if (format == FORMAT_TABLE)
        print_missing(&host);
    if (format == FORMAT_TABLE && !availability_has_gpu(&host)) {
        putchar('\n');
        fflush(stdout);
        log_info("No GPU here: %s", availability_no_gpu_reason(&host));
    }
    table_free(&table);
    availability_free(&host);
    return STATUS_DONE;
}

const struct command backends_command = {
    .name = "backends",
    .operands = "",
    .summary = "list the backends, and which of them can run here",
    .details =
        "A backend is available, with its versions; or not installed, with how to get it; or\n"
        "installed, but there is no GPU here. Python backends are looked for in the\n"
        "interpreter that BATCHSWEEP_PYTHON names, else python3.\n",
    .flags = {format_flags},
    .run = run,
};
