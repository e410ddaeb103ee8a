#include "coordinator/store/h5_read.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "coordinator/store/disk.h"
#include "coordinator/store/h5_layout.h"
#include "coordinator/store/h5_seal.h"

static const char signature[] = "\x89HDF\r\n\x1a\n";

enum {
    SIGNATURE_LENGTH = sizeof signature - 1,
    MAX_FORMAT_NAME = 64,
    SMALL_FILE_BYTES = 1 << 20, /* it takes no longer to read whole than to start a command */
    MAX_ROWS = 100 * 1000 * 1000,
    MAX_ROW_BYTES = 16 << 20,
    MAX_EXPANSION = 100 /* a compressed dataset's size over the file's */
};

/* A series' flat dataset, and how many of its values the rows so far have used. */
struct flat {
    struct series_source source;
    hid_t dataset;
    size_t count, used;
};

struct table_reader {
    hid_t file, dataset;
    const struct record_type *type;
    struct h5_layout layout;
    const char *path;
    struct results *results;
    struct flat **flats; /* one for each column; only H5_SERIES_OFFSET columns use theirs */
};

/* Opens a list of at most `limit` items. The caller closes *dataset, even after a failure. */
static bool open_list(hid_t file, const char *name, hsize_t limit, hid_t *dataset, size_t *count,
                      struct error *error) {
    *dataset = H5Dopen2(file, name, H5P_DEFAULT);
    if (*dataset < 0)
        return error_set(error, "/%s is missing or cannot be read", name);
    hid_t space = H5Dget_space(*dataset), type = H5Dget_type(*dataset);
    hsize_t length = 0, file_size = 0;
    bool is_list = H5Sget_simple_extent_ndims(space) == 1 &&
                   H5Sget_simple_extent_dims(space, &length, NULL) == 1;
    size_t item_size = H5Tget_size(type);
    h5_close(type);
    h5_close(space);
    if (!is_list)
        return error_set(error, "/%s is not a list", name);
    H5Fget_filesize(file, &file_size);
    if (length > limit || item_size > MAX_ROW_BYTES ||
        (double)length * (double)item_size > (double)file_size * MAX_EXPANSION)
        return error_set(error, "/%s claims %llu items of %zu bytes, more than the file can hold",
                         name, (unsigned long long)length, item_size);
    *count = length;
    return true;
}

static bool read_values(const struct series_copy *copy, double *values, size_t count) {
    return h5_read_block(((const struct flat *)copy->source)->dataset, H5T_NATIVE_DOUBLE,
                         (hsize_t)copy->offset, count, values);
}

static void close_flat(struct series_source *source) {
    h5_close(((struct flat *)source)->dataset);
    free(source);
}

/* The results own the flat. */
static bool open_flat(struct table_reader *reader, size_t column, struct error *error) {
    struct flat *flat = reader->flats[column] = memory_new(1, sizeof *flat);
    flat->source = (struct series_source){read_values, .close = close_flat};
    results_add_source(reader->results, &flat->source, reader->path);
    return open_list(reader->file, reader->layout.columns.at[column].field->name,
                     SIZE_MAX / sizeof(double), &flat->dataset, &flat->count, error);
}

static bool match_column(hid_t stored_row, struct h5_column *column, struct error *error) {
    int index = H5Tget_member_index(stored_row, column->name);
    column->present = index >= 0 && column->source != H5_CURVE_FIELD;
    if (!column->present)
        return true;
    hid_t stored = H5Tget_member_type(stored_row, (unsigned)index);
    H5T_class_t class = H5Tget_class(stored);
    if (class == H5T_STRING) {
        column->width = H5Tis_variable_str(stored) ? 0 : H5Tget_size(stored);
        column->ascii = H5Tget_cset(stored) == H5T_CSET_ASCII;
    }
    h5_close(stored);
    bool text = h5_column_is_text(column);
    bool fits = text ? class == H5T_STRING : class == H5T_INTEGER || class == H5T_FLOAT;
    return fits || error_set(error, "the column \"%s\" must hold %s", column->name,
                             text ? "text" : "numbers");
}

static bool match_columns(struct table_reader *reader, struct error *error) {
    struct h5_column *columns = reader->layout.columns.at;
    hid_t stored = H5Dget_type(reader->dataset);
    bool ok = H5Tget_class(stored) == H5T_COMPOUND || error_set(error, "it is not a table");
    for (size_t i = 0; ok && i < reader->layout.columns.count; i++) {
        ok = match_column(stored, &columns[i], error);
        if (!ok || columns[i].source != H5_SERIES_COUNT)
            continue;
        if (columns[i].present != columns[i - 1].present)
            ok = error_set(error, "it has only one of \"%s\" and \"%s\"", columns[i - 1].name,
                           columns[i].name);
        else if (columns[i].present)
            ok = open_flat(reader, i - 1, error);
    }
    h5_close(stored);
    return ok && (columns[0].present || error_set(error, "it has no column \"id\""));
}

static char *pointer_in(const char *cell) {
    char *pointer;
    memcpy((void *)&pointer, cell, sizeof pointer);
    return pointer;
}

static bool read_text(const struct h5_column *column, const char *cell, void *value,
                      struct error *error) {
    const char *text = column->width ? cell : pointer_in(cell);
    struct text copy = {0};
    text_add_bytes(&copy, text, text ? strnlen(text, column->width ? column->width : SIZE_MAX) : 0);
    bool ok = true;
    if (column->field->names)
        ok = field_parse_names(column->field, copy.data, value, error);
    else
        record_set_text(value, copy.data);
    free(copy.data);
    return ok;
}

/* The cell holds the offset, and the next one the count. The counts may not add up to more than
 * the dataset holds, or a small file could demand any amount of memory. */
static bool read_series(const struct h5_column *column, struct flat *flat, const char *cell,
                        struct series *series, struct error *error) {
    int64_t span[2];
    memcpy(span, cell, sizeof span);
    size_t offset = (size_t)span[0], count = (size_t)span[1];
    if (offset > flat->count || count > flat->count - offset || count > flat->count - flat->used)
        return error_set(error, "the offset %lld and count %lld do not fit /%s, of %zu values",
                         (long long)span[0], (long long)span[1], column->field->name, flat->count);
    flat->used += count;
    series->count = count;
    series->copies[SERIES_IN_FILE] = (struct series_copy){&flat->source, .offset = span[0]};
    return true;
}

static bool read_row(struct table_reader *reader, const char *row, struct error *error) {
    struct results *results = reader->results;
    void *record = record_new(reader->type);
    bool ok = true;
    for (size_t i = 0; ok && i < reader->layout.columns.count; i++) {
        const struct h5_column *column = &reader->layout.columns.at[i];
        if (!column->present)
            continue;
        void *value = field_in(column->field, record);
        if (h5_column_is_text(column))
            ok = read_text(column, row + column->at, value, error);
        else if (column->source == H5_SERIES_OFFSET)
            ok = read_series(column, reader->flats[i], row + column->at, value, error);
        else if (column->source == H5_OWN_FIELD)
            memcpy(value, row + column->at, sizeof(int64_t));
    }
    const char *id = results_id_of(record);
    if (ok && (!*id || results_find(results, reader->type, id)))
        ok = error_set(error, "its id \"%.80s\" is empty or not unique", id);
    if (ok)
        results_put(results, reader->type, record);
    else
        record_free(reader->type, record);
    return ok;
}

/* Frees the texts that HDF5 allocated for a row, and clears it. */
static void release_row(const struct h5_layout *layout, char *row) {
    for (size_t i = 0; i < layout->columns.count; i++) {
        const struct h5_column *column = &layout->columns.at[i];
        if (column->present && h5_column_is_text(column) && !column->width)
            H5free_memory(pointer_in(row + column->at));
    }
    memset(row, 0, layout->row_size);
}

static bool read_rows(struct table_reader *reader, size_t rows, struct error *error) {
    hid_t type = h5_layout_finish(&reader->layout);
    size_t row_size = reader->layout.row_size, length = H5_BLOCK_BYTES / row_size + 1;
    char *block = memory_new(length < rows ? length : rows, row_size);
    bool ok = true;
    for (size_t first = 0; ok && first < rows; first += length) {
        size_t count = rows - first < length ? rows - first : length;
        ok = h5_read_block(reader->dataset, type, first, count, block) ||
             error_set(error, "the rows from %zu on cannot be read", first);
        for (size_t i = 0; i < count; i++) {
            ok = ok && (read_row(reader, block + i * row_size, error) ||
                        error_wrap(error, "row %zu", first + i));
            release_row(&reader->layout, block + i * row_size);
        }
    }
    free(block);
    h5_close(type);
    return ok;
}

static bool read_table(hid_t file, const char *path, const struct h5_table *table,
                       struct results *results, struct error *error) {
    struct table_reader reader = {
        .file = file, .type = table->type, .path = path, .results = results};
    h5_layout_start(table->type, &reader.layout);
    reader.flats = (struct flat **)memory_new(reader.layout.columns.count, sizeof *reader.flats);
    size_t rows = 0;
    bool ok = open_list(file, table->name, MAX_ROWS, &reader.dataset, &rows, error) &&
              ((match_columns(&reader, error) && read_rows(&reader, rows, error)) ||
               error_wrap(error, "/%s", table->name));
    free((void *)reader.flats);
    h5_layout_free(&reader.layout);
    h5_close(reader.dataset);
    return ok;
}

/* Negative unless the root has that attribute, and it holds one value. */
static hid_t open_scalar(hid_t file, const char *name) {
    hid_t attribute = H5Aopen(file, name, H5P_DEFAULT), space = H5Aget_space(attribute);
    bool single = H5Sget_simple_extent_npoints(space) == 1;
    h5_close(space);
    if (!single)
        h5_close(attribute);
    return single ? attribute : -1;
}

static bool is_our_format(hid_t file) {
    hid_t attribute = open_scalar(file, "format"), stored = H5Aget_type(attribute);
    bool ours = false;
    if (H5Tget_class(stored) == H5T_STRING) {
        bool any_length = H5Tis_variable_str(stored) > 0;
        hid_t type = h5_text_type(any_length ? 0 : MAX_FORMAT_NAME, H5Tget_cset(stored));
        char fixed[MAX_FORMAT_NAME + 1] = "", *allocated = NULL;
        ours = H5Aread(attribute, type, any_length ? (void *)&allocated : fixed) >= 0 &&
               text_equal(allocated ? allocated : fixed, H5_FORMAT_NAME);
        H5free_memory(allocated);
        h5_close(type);
    }
    h5_close(stored);
    h5_close(attribute);
    return ours;
}

static long long format_version(hid_t file) {
    hid_t attribute = open_scalar(file, "format_version");
    long long version = 0;
    bool ok = H5Aread(attribute, H5T_NATIVE_LLONG, &version) >= 0;
    h5_close(attribute);
    return ok ? version : 0;
}

static bool read_opened(hid_t file, const char *path, struct results *results,
                        struct error *error) {
    if (file < 0)
        return error_set(error, "is a truncated or damaged HDF5 file");
    if (!is_our_format(file))
        return error_set(error, "is an HDF5 file, but not a batchsweep result file");
    if (!disk_check_version(format_version(file), error))
        return false;
    for (const struct h5_table *table = h5_tables; table->name; table++)
        if (!read_table(file, path, table, results, error))
            return error_wrap(error, "is damaged");
    return true;
}

/* Runs before HDF5 opens the file, because some damage crashes the library. */
static bool check_bytes(const char *path, bool thorough, bool *small, struct error *error) {
    struct stat info;
    char start[SIGNATURE_LENGTH] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool ok = (fd >= 0 && fstat(fd, &info) == 0 && pread(fd, start, sizeof start, 0) >= 0) ||
              error_set(error, "cannot be read: %s", strerror(errno));
    *small = ok && info.st_size <= SMALL_FILE_BYTES;
    ok = ok && (info.st_size || error_set(error, "the file is empty")) &&
         (!h5_seal_is_broken(fd, info.st_size, thorough || *small) ||
          error_set(error, "is damaged: its checksum does not match")) &&
         (memcmp(start, signature, sizeof start) == 0 ||
          error_set(error, "is not a batchsweep result file: it is not HDF5"));
    if (fd >= 0)
        close(fd);
    return ok;
}

bool h5_read(const char *path, bool thorough, struct results *results, struct error *error) {
    bool small;
    if (!check_bytes(path, thorough, &small, error))
        return error_wrap(error, "%s", path);
    hid_t file = h5_open(path, H5_READ);
    bool ok = read_opened(file, path, results, error) &&
              (!small || results_load_series(results, error) || error_wrap(error, "is damaged"));
    h5_close(file);
    return ok || error_wrap(error, "%s", path);
}
