#include "coordinator/store/h5_read.h"

#include "common/util/mapping.h"
#include "coordinator/store/disk.h"
#include "coordinator/store/h5_layout.h"

static const char signature[] = "\x89HDF\r\n\x1a\n";

enum {
    SIGNATURE_LENGTH = sizeof signature - 1,
    MAX_FORMAT_NAME = 64,
    MAX_ROWS = 100 * 1000 * 1000,
    MAX_ROW_BYTES = 16 << 20,
    MAX_EXPANSION = 100 /* a compressed dataset's size over the file's */
};

/* A series' flat dataset, and how many of its values the rows so far have used. */
struct flat {
    double *values;
    size_t count, used;
};

struct table_reader {
    hid_t file, dataset;
    const struct record_type *type;
    struct h5_layout layout;
    struct flat *flats; /* one for each column; only H5_SERIES_OFFSET columns use theirs */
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

static bool read_flat(hid_t file, const char *name, struct flat *flat, struct error *error) {
    hid_t dataset;
    bool ok = open_list(file, name, SIZE_MAX / sizeof(double), &dataset, &flat->count, error);
    if (ok && flat->count) {
        flat->values = malloc(flat->count * sizeof(double));
        ok = (flat->values &&
              h5_read_block(dataset, H5T_NATIVE_DOUBLE, 0, flat->count, flat->values)) ||
             error_set(error, "the %zu values of /%s cannot be read", flat->count, name);
    }
    h5_close(dataset);
    return ok;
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
            ok = read_flat(reader->file, columns[i].field->name, &reader->flats[i - 1], error);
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
    if (count)
        *series = (struct series){memory_copy(flat->values + offset, count, sizeof(double)), count,
                                  count};
    return true;
}

static bool read_row(struct table_reader *reader, const char *row, struct results *results,
                     struct error *error) {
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
            ok = read_series(column, &reader->flats[i], row + column->at, value, error);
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

static bool read_rows(struct table_reader *reader, size_t rows, struct results *results,
                      struct error *error) {
    hid_t type = h5_layout_finish(&reader->layout);
    size_t row_size = reader->layout.row_size, length = 8 * H5_BLOCK_BYTES / row_size + 1;
    char *block = memory_new(length < rows ? length : rows, row_size);
    bool ok = true;
    for (size_t first = 0; ok && first < rows; first += length) {
        size_t count = rows - first < length ? rows - first : length;
        ok = h5_read_block(reader->dataset, type, first, count, block) ||
             error_set(error, "the rows from %zu on cannot be read", first);
        for (size_t i = 0; i < count; i++) {
            ok = ok && (read_row(reader, block + i * row_size, results, error) ||
                        error_wrap(error, "row %zu", first + i));
            release_row(&reader->layout, block + i * row_size);
        }
    }
    free(block);
    h5_close(type);
    return ok;
}

static bool read_table(hid_t file, const struct h5_table *table, struct results *results,
                       struct error *error) {
    struct table_reader reader = {.file = file, .type = table->type};
    h5_layout_start(table->type, &reader.layout);
    reader.flats = memory_new(reader.layout.columns.count, sizeof *reader.flats);
    size_t rows = 0;
    bool ok = open_list(file, table->name, MAX_ROWS, &reader.dataset, &rows, error) &&
              ((match_columns(&reader, error) && read_rows(&reader, rows, results, error)) ||
               error_wrap(error, "/%s", table->name));
    for (size_t i = 0; i < reader.layout.columns.count; i++)
        free(reader.flats[i].values);
    free(reader.flats);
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

static bool read_opened(hid_t file, struct results *results, struct error *error) {
    if (file < 0)
        return error_set(error, "is a truncated or damaged HDF5 file");
    if (!is_our_format(file))
        return error_set(error, "is an HDF5 file, but not a batchsweep result file");
    if (!disk_check_version(format_version(file), error))
        return false;
    for (const struct h5_table *table = h5_tables; table->name; table++)
        if (!read_table(file, table, results, error))
            return error_wrap(error, "is damaged");
    return true;
}

/* Runs before HDF5 opens the file, because some damage crashes the library. */
static bool check_bytes(const char *path, struct error *error) {
    struct mapping file;
    bool ok = mapping_open(path, &file, error) &&
              (!h5_checksum_is_wrong(file.bytes, file.length) ||
               error_set(error, "is damaged: its checksum does not match")) &&
              ((file.length >= SIGNATURE_LENGTH &&
                memcmp(file.bytes, signature, SIGNATURE_LENGTH) == 0) ||
               error_set(error, "is not a batchsweep result file: it is not HDF5"));
    mapping_close(&file);
    return ok;
}

bool h5_read(const char *path, struct results *results, struct error *error) {
    if (!check_bytes(path, error))
        return error_wrap(error, "%s", path);
    h5_start();
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0))
    /* The file is only ever replaced whole, and some file systems have no locks. */
    H5Pset_file_locking(access, false, true);
#endif
    H5Pset_fclose_degree(access, H5F_CLOSE_STRONG);
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, access);
    bool ok = read_opened(file, results, error) || error_wrap(error, "%s", path);
    h5_close(file);
    h5_close(access);
    return ok;
}
