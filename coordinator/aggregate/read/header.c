#include "coordinator/aggregate/read/header.h"

#include "common/encoding/encoding.h"
#include "coordinator/aggregate/read/normalize.h"

enum {
    MAX_COLUMNS = 50000
};

static struct frame_column *find_or_add(struct frame *frame,
                                        const struct aggregate_options *options, const char *name) {
    char *folded = columns_fold(name);
    struct frame_column *column = map_get(&frame->by_name, folded);
    free(folded);
    if (!column) {
        struct column_info info = columns_info(options, name);
        column = frame_add(frame, info.standard_name ? info.standard_name : name, info);
    }
    return column;
}

static void rename_column(struct frame_column *column, const char *name) {
    free(column->name);
    column->name = text_copy(name);
}

/* A column keeps an alias such as `backend` as its name until a file calls it `exporter`. */
static struct frame_column *bind_name(struct frame *frame, const struct aggregate_options *options,
                                      const char *name, const struct map *in_file) {
    const char *canonical = columns_canonical(name);
    if (!canonical || map_get(in_file, canonical)) {
        struct frame_column *column = find_or_add(frame, options, name);
        const char *alias = columns_alias(name);
        if (alias && text_equal(column->name, alias))
            rename_column(column, columns_canonical(alias));
        return column;
    }
    bool is_new = !map_get(&frame->by_name, canonical);
    struct frame_column *column = find_or_add(frame, options, canonical);
    struct column_info own = columns_info(options, name);
    if (is_new && own.role != COLUMN_PLAIN)
        column->info = own;
    if (is_new && !columns_match("version", name)) /* too vague as a heading */
        rename_column(column, columns_alias(canonical));
    return column;
}

/* The name, made unique in its file. `in_file` maps each folded name to its first occurrence. */
static char *unique_name(const struct aggregate_options *options, const char *const *names,
                         size_t index, struct map *in_file, struct error *error) {
    const char *written = normalize_unguard(names[index]);
    char *name = written[text_valid_length(written)] ? encoding_from_windows_1252(written)
                 : *written                          ? text_copy(written)
                                                     : text_format("column_%zu", index + 1);
    char *folded = columns_fold(name);
    const char *const *first = map_get(in_file, folded);
    if (!first) {
        map_put(in_file, folded, (void *)&names[index]);
    } else {
        struct column_info info = columns_info(options, name);
        bool other_date = info.kind == KIND_DATE && !text_equal(*first, name); /* DATE, date */
        if (info.set == COLUMNS_SUMMARY && !other_date)
            error_set(error, "columns %zu and %zu are both called \"%s\"; rename or remove one",
                      (size_t)(first - names) + 1, index + 1, name);
        char *numbered = text_format("%s.%zu", name, index + 1);
        free(name);
        name = numbered;
        free(folded);
        folded = columns_fold(name);
        if (map_get(in_file, folded))
            error_set(error, "two columns are called \"%s\"; rename one", name);
        map_put(in_file, folded, (void *)&names[index]);
    }
    free(folded);
    return name;
}

bool header_bind(struct frame *frame, const struct aggregate_options *options,
                 const char *const *names, size_t count, struct frame_columns *columns,
                 struct error *error) {
    struct map in_file = {0};
    struct strings unique = {0};
    for (size_t i = 0; i < count; i++)
        strings_take(&unique, unique_name(options, names, i, &in_file, error));
    for (size_t i = 0; i < unique.count; i++) {
        struct frame_column *column = bind_name(frame, options, unique.at[i], &in_file);
        column->loaded = column->info.set <= options->loaded_set;
        vec_push(columns, column);
    }
    map_free(&in_file);
    strings_free(&unique);
    if (frame->columns.count > MAX_COLUMNS)
        return error_set(error, "the files have more than the limit of %d columns", MAX_COLUMNS);
    return error->status == STATUS_DONE;
}
