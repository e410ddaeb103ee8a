#include "coordinator/aggregate/read/translator.h"

#include <assert.h>
#include <stdio.h>

#include "common/util/log.h"
#include "coordinator/input/number.h"

enum {
    MAX_ADDED = 32 /* columns that a tool adds */
};

/* The current row's cell in that column; NULL if the file has no such column. */
static const char **cell_of(const struct translator *translator, const char *name) {
    char *folded = columns_fold(name);
    const char **cell = map_get(&translator->places, folded);
    free(folded);
    return cell;
}

static const char *text_of(const struct translator *translator, const char *name) {
    const char **cell = cell_of(translator, name);
    return cell ? *cell : "";
}

/* NAN for a blank. Any other text is an error. */
static double number_of(struct translator *translator, const char *name) {
    /* For models that ran together, Model Analyzer writes the total and then each: "3.0, [1,2]". */
    const char *text = text_of(translator, name), *list = strstr(text, ", [");
    char *total = text_format("%.*s", (int)(list ? (size_t)(list - text) : strlen(text)), text);
    const char *cell = total;
    bool ok =
        !translator->error->status &&
        (normalize_cell(&translator->loader->format, &(struct column_info){.kind = KIND_NUMBER},
                        &cell, &translator->scratch, translator->error) ||
         error_wrap(translator->error, "%s", name));
    double number = ok ? number_value(cell) : NAN;
    free(total);
    return number;
}

/* Every row of a file must add the same columns in the same order. The first, a blank one,
 * extends the header. */
static void add(struct translator *translator, const char *name, const char *text) {
    const char *other = columns_canonical(name);
    if (cell_of(translator, name) || (other && cell_of(translator, other)))
        return;
    if (translator->header.count == translator->width + translator->added.count)
        strings_add(&translator->header, name);
    strings_add(&translator->added, text);
    assert(translator->added.count <= MAX_ADDED);
}

static void add_if_known(struct translator *translator, const char *name, const char *part) {
    if (*part)
        add(translator, name, part);
}

/* With an exponent, the point cannot be taken for the file's separator of thousands. */
static void add_number(struct translator *translator, const char *name, double number) {
    char text[32] = "";
    if (isfinite(number))
        snprintf(text, sizeof text, "%.14e", number);
    add(translator, name, text);
}

static void add_scaled(struct translator *translator, const char *name, const char *from,
                       double scale) {
    if (cell_of(translator, from))
        add_number(translator, name, number_of(translator, from) * scale);
}

/* The suite writes a failure as a speedup of 0, with zeros for its other figures too. */
static void translate_speedup(struct translator *translator) {
    double speedup = number_of(translator, "speedup");
    bool ran = speedup > 0;
    double latency_s = ran ? number_of(translator, "abs_latency") / 1e3 : NAN;
    if (speedup == 0)
        *cell_of(translator, "speedup") = "";
    add(translator, "run_ok", ran ? "1" : "0");
    add_number(translator, "time_latency", latency_s);
    add_number(translator, "time_latency_eager", latency_s * speedup);
    add_scaled(translator, "time_export_success", "compilation_latency", ran ? 1 : NAN);
    add(translator, "ERR_run", ran ? "" : "it failed: the file gives no speedup above 0");
}

static void translate_accuracy(struct translator *translator) {
    static const char *const passes[] = {"pass", "pass_due_to_skip", NULL};
    static const char *const mismatches[] = {"fail_accuracy", "not_bitwise_equivalent", NULL};
    const char *status = text_of(translator, "accuracy");
    bool passed = columns_among(passes, status);
    if (!cell_of(translator, "speedup"))
        add(translator, "run_ok", passed || columns_among(mismatches, status) ? "1" : "0");
    add(translator, "output_ok", passed ? "1" : *status ? "0" : "");
    char *cause = text_format("%s%s", status, strstr(status, "OOM") ? ": out of memory" : "");
    add(translator, "ERR_accuracy", passed ? "" : cause);
    free(cause);
}

static void translate_pytorch(struct translator *translator) {
    const struct file_name *name = &translator->file_name;
    add(translator, "model", text_of(translator, "name"));
    add(translator, "device", text_of(translator, "dev"));
    add_if_known(translator, "backend", name->subject);
    add_if_known(translator, "suite", name->suite);
    add_if_known(translator, "dtype", name->dtype);
    add_if_known(translator, "mode", name->mode);
    add_if_known(translator, "machine", name->machine);
    /* A model that failed before it had a batch size has a 0 there. */
    if (number_value(text_of(translator, "batch_size")) == 0)
        *cell_of(translator, "batch_size") = "";
    if (cell_of(translator, "speedup"))
        translate_speedup(translator);
    if (cell_of(translator, "accuracy"))
        translate_accuracy(translator);
}

/* As for a sweep, `time_latency` is the time for one item, and the percentiles are a request's. */
static void translate_load_test(struct translator *translator, const char *throughput_name,
                                const char *latency_suffix, double unit_s) {
    static const char *const latencies[][2] = {{"Avg", "time_mean"},
                                               {"p50", "time_p50"},
                                               {"p90", "time_p90"},
                                               {"p95", "time_p95"},
                                               {"p99", "time_p99"}};
    double throughput = number_of(translator, throughput_name);
    bool measures = cell_of(translator, throughput_name), ran = !measures || throughput > 0;
    add(translator, "run_ok", ran ? "1" : "0");
    if (measures) {
        add_number(translator, "throughput", ran ? throughput : NAN);
        add_number(translator, "time_latency", ran ? 1 / throughput : NAN);
        add(translator, "ERR_run", ran ? "" : "no request was completed");
    }
    for (size_t i = 0; i < COUNT_OF(latencies); i++) {
        char from[32];
        snprintf(from, sizeof from, "%s %s", latencies[i][0], latency_suffix);
        add_scaled(translator, latencies[i][1], from, ran ? unit_s : NAN);
    }
}

static void translate_model_analyzer(struct translator *translator) {
    translate_load_test(translator, "Throughput (infer/sec)", "Latency (ms)", 1e-3);
}

static void translate_perf_analyzer(struct translator *translator) {
    const struct file_name *name = &translator->file_name;
    add(translator, "model", *name->subject ? name->subject : "model");
    translate_load_test(translator, "Inferences/Second", "latency", 1e-6);
}

enum {
    PYTORCH,
    PERF_ANALYZER,
    MODEL_ANALYZER
};

/* Each list ends in NULL. */
static const struct tool {
    const char *all_of[4], *one_of[8]; /* the columns by which its header is known */
    const char *none_of[3];            /* a file with one of these is a report in our own terms */
    const char *keys[13];
    void (*translate)(struct translator *translator);
} tools[] = {
    [PYTORCH] = {{"dev", "name", "batch_size"},
                 {"speedup", "accuracy"},
                 {"model", "model_name"},
                 {"mode", "tag"},
                 translate_pytorch},
    [PERF_ANALYZER] = {{"Inferences/Second"},
                       {"Concurrency", "Request Rate"},
                       {"speedup", "time_latency"},
                       {"Concurrency", "Request Rate"},
                       translate_perf_analyzer},
    [MODEL_ANALYZER] = {{"Model"},
                        {"Model Config Path", "Instance Group", "Satisfies Constraints",
                         "Throughput (infer/sec)", "GPU Memory Usage (MB)", "GPU Utilization (%)",
                         "GPU Power Usage (W)"},
                        {"speedup", "time_latency"},
                        {"Batch", "Concurrency", "Request Rate", "Model Config Path",
                         "Instance Group", "Max Batch Size", "Preferred Batch Sizes",
                         "Dynamic Batch*", "backend_parameter/*", "GPU UUID", "GPU ID"},
                        translate_model_analyzer},
};

static bool has_any(const char *const *wanted, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (columns_among(wanted, names[i]))
            return true;
    return false;
}

static bool has_column(const char *name, const char *const *names, size_t count) {
    return has_any((const char *const[]){name, NULL}, names, count);
}

/* What --clean-csv wrote is translated already, but still needs its tools' keys. */
static bool is_clean(const char *const *names, size_t count) {
    return has_column("run_ok", names, count);
}

static bool wrote(const struct tool *tool, const char *const *names, size_t count) {
    for (const char *const *name = tool->all_of; *name; name++)
        if (!has_column(*name, names, count))
            return false;
    return has_any(tool->one_of, names, count) &&
           (!has_any(tool->none_of, names, count) || is_clean(names, count));
}

static const struct tool *find_tool(const char *const *names, size_t count) {
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        if (wrote(&tools[i], names, count))
            return &tools[i];
    return NULL;
}

bool translator_knows(const char *const *names, size_t count) {
    return find_tool(names, count) != NULL;
}

static bool translate(struct translator *translator, const char *const *fields, size_t count,
                      struct error *error) {
    for (size_t i = 0; i < translator->width; i++)
        translator->fields[i] = i < count ? fields[i] : "";
    strings_free(&translator->added);
    translator->error = error;
    translator->tool->translate(translator);
    add_if_known(translator, "folder", translator->file_name.folder);
    add_if_known(translator, "file_date", translator->file_name.date);
    return !error->status;
}

/* A clean CSV may hold the rows of several tools. */
static void adopt_columns(struct loader *loader, const char *const *names, size_t count) {
    for (const struct tool *tool = tools; tool < tools + COUNT_OF(tools); tool++) {
        if (!wrote(tool, names, count))
            continue;
        for (size_t i = 0; i < loader->columns.count; i++)
            loader_adopt(loader, i, columns_among(tool->keys, loader->columns.at[i]->name));
        if (tool != &tools[PYTORCH])
            loader->frame->has_load_tests = true;
        else
            loader->row_kind = has_column("speedup", names, count) ? ROW_PERFORMANCE : ROW_ACCURACY;
    }
}

static void take_header(struct translator *translator, const char *const *names, size_t count) {
    translator->width = count;
    translator->fields = memory_new(count + MAX_ADDED, sizeof *translator->fields);
    for (size_t i = 0; i < count; i++) {
        char *folded = columns_fold(names[i]);
        map_put(&translator->places, folded, &translator->fields[i]);
        free(folded);
        strings_add(&translator->header, names[i]);
    }
}

bool translator_begin(struct translator *translator, struct loader *loader, const char *source,
                      const char *const *names, size_t count, struct error *error) {
    translator->loader = loader;
    translator->tool = is_clean(names, count) ? NULL : find_tool(names, count);
    bool ok;
    if (translator->tool) {
        translator->file_name = file_name_parse(source + loader->shared_folder_length,
                                                translator->tool == &tools[PYTORCH]);
        take_header(translator, names, count);
        if (translator->tool == &tools[MODEL_ANALYZER] && has_column("Throughput*", names, count) &&
            !cell_of(translator, "Throughput (infer/sec)"))
            log_warning(
                "%s: its throughput is not read; call that column \"Throughput (infer/sec)\"",
                source);
        ok = translate(translator, NULL, 0, error) &&
             loader_begin(loader, source, (const char *const *)translator->header.at,
                          translator->header.count, error);
    } else {
        ok = loader_begin(loader, source, names, count, error);
    }
    if (ok)
        adopt_columns(loader, names, count);
    return ok;
}

/* Each row of a load test has its settings' numbers, so one without any is of units or notes. */
static bool is_note(const struct translator *translator, const char *const *fields, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (number_marks(fields[i]))
            return false;
    return translator->tool != &tools[PYTORCH];
}

bool translator_row(struct translator *translator, const char *const *fields, size_t count,
                    size_t line, struct error *error) {
    if (!translator->tool)
        return loader_row(translator->loader, fields, count, line, error);
    if (is_note(translator, fields, count)) {
        loader_drop(translator->loader, DROP_NOTE);
        return true;
    }
    if (!translate(translator, fields, count, error))
        return false;
    for (size_t i = 0; i < translator->added.count; i++)
        translator->fields[translator->width + i] = translator->added.at[i];
    return loader_row(translator->loader, translator->fields, translator->header.count, line,
                      error);
}

void translator_free(struct translator *translator) {
    file_name_free(&translator->file_name);
    strings_free(&translator->header);
    strings_free(&translator->added);
    map_free(&translator->places);
    free(translator->fields);
    free(translator->scratch.data);
}
