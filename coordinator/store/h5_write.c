#include "coordinator/store/h5_write.h"

#include <errno.h>
#include <unistd.h>

#include "common/util/file.h"
#include "coordinator/store/h5_additions.h"
#include "coordinator/store/h5_layout.h"
#include "coordinator/store/h5_seal.h"

enum {
    /* A longer text makes its column variable-length, so that one row does not widen all. */
    MAX_FIXED_WIDTH = 128
};

struct table_writer {
    const struct results *results;
    const struct record_type *type;
    size_t rows;
    struct h5_layout layout;
    int64_t *series_ends;    /* for each column, where the next row's values start */
    struct curve *no_curve;  /* blank; for a point whose curve was lost */
    VEC(char *) block_texts; /* freed once the current block is written */
};

static bool write_attribute(hid_t object, const char *name, hid_t type, const void *value) {
    hid_t space = H5Screate(H5S_SCALAR);
    hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    bool ok = attribute >= 0 && H5Awrite(attribute, type, value) >= 0;
    h5_close(attribute);
    h5_close(space);
    return ok;
}

/* Variable-length, because h5py then gives a str. */
static bool write_text_attribute(hid_t object, const char *name, const char *text) {
    hid_t type = h5_text_type(0, H5T_CSET_UTF8);
    bool ok = write_attribute(object, name, type, (const void *)&text);
    h5_close(type);
    return ok;
}

/* Items per chunk. Chunks are of about equal size, because HDF5 stores the last one in full. */
static size_t block_length(size_t count, size_t item_size, size_t max_bytes) {
    size_t blocks = count * item_size / max_bytes + 1;
    return (count + blocks - 1) / blocks;
}

/* Only chunked datasets can have checksums. An empty one must be unlimited, because a chunk cannot
 * be larger than a dataset of fixed size. */
static hid_t create_dataset(hid_t file, const char *name, hid_t type, hsize_t count,
                            size_t length) {
    hsize_t max = count ? count : H5S_UNLIMITED;
    hsize_t chunk = count ? length : 1;
    hid_t space = H5Screate_simple(1, &count, &max), creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, false);
    H5Pset_chunk(creation, 1, &chunk);
    H5Pset_fletcher32(creation);
    hid_t dataset = H5Dcreate2(file, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    h5_close(creation);
    h5_close(space);
    return dataset;
}

static size_t total_of(const struct results *results, const struct field *field) {
    size_t total = 0;
    for (size_t row = 0; row < results->points.count; row++)
        total += ((const struct series *)field_in(field, results->points.at[row]))->count;
    return total;
}

static bool create_series(hid_t file, const struct results *results, const struct field *field) {
    size_t total = total_of(results, field);
    hid_t dataset = create_dataset(file, field->name, H5T_NATIVE_DOUBLE, total,
                                   block_length(total, sizeof(double), H5_SERIES_CHUNK_BYTES));
    bool ok = dataset >= 0 && write_text_attribute(dataset, "description", field->help);
    h5_close(dataset);
    return ok;
}

static bool report_unreadable(const struct point *point, const struct field *field,
                              struct error *error) {
    const struct series *series = field_in(field, point);
    bool in_file = series->copies[SERIES_IN_FILE].source != NULL;
    return error_set(error, "%s: is damaged: the %s of point %s cannot be read; move it away",
                     series->copies[in_file ? SERIES_IN_FILE : SERIES_IN_JOURNAL].source->path,
                     field->name, point->id);
}

/* Holds one point's values and one chunk at a time. */
static bool fill_series(hid_t file, const struct results *results, const struct field *field,
                        struct error *error) {
    size_t total = total_of(results, field), filled = 0, written = 0;
    size_t length = block_length(total, sizeof(double), H5_SERIES_CHUNK_BYTES);
    hid_t dataset = H5Dopen2(file, field->name, H5P_DEFAULT);
    double *block = memory_new(length, sizeof *block);
    bool ok = dataset >= 0;
    for (size_t row = 0; ok && row < results->points.count; row++) {
        const struct series *stored = field_in(field, results->points.at[row]);
        struct series series = series_try_read(stored);
        ok = series.count == stored->count ||
             report_unreadable(results->points.at[row], field, error);
        for (size_t i = 0; ok && i < series.count; i++) {
            block[filled++] = series.at[i];
            if (filled < length && written + filled < total)
                continue;
            ok = h5_write_block(dataset, H5T_NATIVE_DOUBLE, written, filled, block);
            written += filled;
            filled = 0;
        }
        free(series.at);
    }
    free(block);
    h5_close(dataset);
    return ok;
}

static const void *value_at(const struct table_writer *writer, const struct h5_column *column,
                            size_t row) {
    const void *record = results_at(writer->results, writer->type, row);
    if (column->source == H5_CURVE_FIELD)
        record = results_find(writer->results, &curve_type, ((const struct point *)record)->curve);
    return field_in(column->field, record ? record : writer->no_curve);
}

/* The caller frees it. */
static char *text_of(const struct field *field, const void *value) {
    return field->names ? field_print_names(field, *(const int64_t *)value)
                        : text_copy(*(const char *const *)value);
}

static void choose_width(const struct table_writer *writer, struct h5_column *column) {
    size_t width = 1;
    for (size_t row = 0; row < writer->rows && width <= MAX_FIXED_WIDTH; row++) {
        char *text = text_of(column->field, value_at(writer, column, row));
        if (strlen(text) > width)
            width = strlen(text);
        free(text);
    }
    column->width = width <= MAX_FIXED_WIDTH ? width : 0;
}

static void fill_cell(struct table_writer *writer, size_t index, size_t row, char *cell) {
    const struct h5_column *column = &writer->layout.columns.at[index];
    const void *value = value_at(writer, column, row);
    if (h5_column_is_text(column)) {
        char *text = text_of(column->field, value);
        vec_push(&writer->block_texts, text);
        if (column->width)
            strncpy(cell, text, column->width);
        else
            memcpy(cell, (const void *)&text, sizeof text);
    } else if (column->field->type == FIELD_SERIES) {
        int64_t count = (int64_t)((const struct series *)value)->count;
        int64_t number = column->source == H5_SERIES_COUNT ? count : writer->series_ends[index];
        writer->series_ends[index] += count;
        memcpy(cell, &number, sizeof number);
    } else {
        memcpy(cell, value, sizeof(int64_t));
    }
}

static bool write_rows(struct table_writer *writer, hid_t dataset, hid_t type) {
    const struct h5_layout *layout = &writer->layout;
    size_t length = block_length(writer->rows, layout->row_size, H5_BLOCK_BYTES);
    char *block = memory_new(length, layout->row_size);
    bool ok = true;
    for (size_t first = 0; ok && first < writer->rows; first += length) {
        size_t count = writer->rows - first < length ? writer->rows - first : length;
        for (size_t row = 0; row < count; row++)
            for (size_t i = 0; i < layout->columns.count; i++)
                fill_cell(writer, i, first + row,
                          block + row * layout->row_size + layout->columns.at[i].at);
        ok = h5_write_block(dataset, type, first, count, block);
        while (writer->block_texts.count)
            free(writer->block_texts.at[--writer->block_texts.count]);
    }
    free(block);
    return ok;
}

static bool document_column(hid_t dataset, const struct h5_column *column) {
    char *help = h5_column_help(column);
    bool ok = write_text_attribute(dataset, column->name, help);
    free(help);
    return ok;
}

static bool write_table(hid_t file, const struct h5_table *table, const struct results *results) {
    struct table_writer writer = {.results = results,
                                  .type = table->type,
                                  .rows = results_count(results, table->type),
                                  .no_curve = record_new(&curve_type)};
    struct h5_layout *layout = &writer.layout;
    h5_layout_start(table->type, layout);
    writer.series_ends = memory_new(layout->columns.count, sizeof *writer.series_ends);
    for (size_t i = 0; i < layout->columns.count; i++)
        if (h5_column_is_text(&layout->columns.at[i]))
            choose_width(&writer, &layout->columns.at[i]);
    hid_t type = h5_layout_finish(layout);
    hid_t dataset = create_dataset(file, table->name, type, writer.rows,
                                   block_length(writer.rows, layout->row_size, H5_BLOCK_BYTES));
    bool ok = dataset >= 0 && write_rows(&writer, dataset, type);
    for (size_t i = 0; ok && i < layout->columns.count; i++) {
        const struct h5_column *column = &layout->columns.at[i];
        ok = document_column(dataset, column) &&
             (column->source != H5_SERIES_OFFSET || create_series(file, results, column->field));
    }
    h5_close(dataset);
    h5_close(type);
    h5_layout_free(layout);
    record_free(&curve_type, writer.no_curve);
    free(writer.series_ends);
    free(writer.block_texts.at);
    return ok;
}

static bool write_tables(hid_t file, const struct results *results, hsize_t *bytes) {
    int64_t version = STORE_FORMAT_VERSION;
    bool ok = write_text_attribute(file, "format", H5_FORMAT_NAME) &&
              write_attribute(file, "format_version", H5T_NATIVE_INT64, &version);
    for (const struct h5_table *table = h5_tables; ok && table->name; table++)
        ok = write_table(file, table, results);
    return ok && H5Fflush(file, H5F_SCOPE_LOCAL) >= 0 && H5Fget_filesize(file, bytes) >= 0;
}

/* HDF5 does not say why a write failed, so this tries one of its own. */
static bool report_failure(const struct disk_draft *draft, struct error *error) {
    char *block = memory_new(H5_BLOCK_BYTES, 2);
    bool writable = lseek(draft->fd, 0, SEEK_END) >= 0 &&
                    file_write_all(draft->fd, block, 2 * (size_t)H5_BLOCK_BYTES);
    if (writable)
        errno = EIO;
    disk_failed(draft->replaces, error);
    free(block);
    return false;
}

bool h5_write(const struct disk_draft *draft, const struct results *results,
              const struct strings *originals, struct error *error) {
    struct error cause = {0};
    hsize_t tables_bytes = 0;
    hid_t file = h5_open(draft->path, H5_CREATE);
    bool ok = file >= 0 && write_tables(file, results, &tables_bytes);
    FOR_EACH_SERIES (field)
        ok = ok && fill_series(file, results, field, &cause);
    ok = ok && h5_additions_copy(originals, file, &cause);
    /* A close that fails corrupts the library, so a file that cannot be flushed is left open. */
    bool closed = file >= 0 && (ok || cause.status == STATUS_BAD_INPUT) &&
                  H5Fflush(file, H5F_SCOPE_LOCAL) >= 0 && H5Fclose(file) >= 0;
    if (ok && closed)
        return h5_seal_add(draft->fd, (int64_t)tables_bytes) || disk_failed(draft->replaces, error);
    if (cause.status)
        error_record(error, cause.status, "%s", cause.message);
    else
        report_failure(draft, error);
    if (ftruncate(draft->fd, 0) != 0) /* an open file would keep its space */
        disk_failed(draft->replaces, error);
    return false;
}
