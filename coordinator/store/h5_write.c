#include "coordinator/store/h5_write.h"

#include <endian.h>

#include "coordinator/store/disk.h"
#include "coordinator/store/h5_layout.h"

enum {
    /* A longer text makes its column variable-length, so that one row does not widen all. */
    MAX_FIXED_WIDTH = 128,
    IMAGE_GROWTH_BYTES = 1 << 20,
    SUPERBLOCK_LENGTH_AT = 28 /* in superblocks of version 2, by the HDF5 format's specification */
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
static size_t block_length(size_t count, size_t item_size) {
    size_t blocks = count * item_size / H5_BLOCK_BYTES + 1;
    return (count + blocks - 1) / blocks;
}

/* Only chunked datasets can have checksums. An empty one must be unlimited, because a chunk cannot
 * be larger than a dataset of fixed size. */
static hid_t create_dataset(hid_t file, const char *name, hid_t type, hsize_t count) {
    hsize_t max = count ? count : H5S_UNLIMITED;
    hsize_t chunk = count ? block_length(count, H5Tget_size(type)) : 1;
    hid_t space = H5Screate_simple(1, &count, &max), creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, false);
    H5Pset_chunk(creation, 1, &chunk);
    H5Pset_fletcher32(creation);
    hid_t dataset = H5Dcreate2(file, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    h5_close(creation);
    h5_close(space);
    return dataset;
}

static const struct series *series_at(const struct table_writer *writer, const struct field *field,
                                      size_t row) {
    return field_in(field, results_at(writer->results, writer->type, row));
}

static bool write_series(hid_t file, const struct table_writer *writer, const struct field *field) {
    size_t total = 0, filled = 0, written = 0;
    for (size_t row = 0; row < writer->rows; row++)
        total += series_at(writer, field, row)->count;
    hid_t dataset = create_dataset(file, field->name, H5T_NATIVE_DOUBLE, total);
    size_t length = block_length(total, sizeof(double));
    double *block = memory_new(length, sizeof *block);
    bool ok = dataset >= 0 && write_text_attribute(dataset, "description", field->help);
    for (size_t row = 0; ok && row < writer->rows; row++) {
        const struct series *series = series_at(writer, field, row);
        for (size_t i = 0; ok && i < series->count; i++) {
            block[filled++] = series->at[i];
            if (filled < length && written + filled < total)
                continue;
            ok = h5_write_block(dataset, H5T_NATIVE_DOUBLE, written, filled, block);
            written += filled;
            filled = 0;
        }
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
    size_t length = block_length(writer->rows, layout->row_size);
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
    hid_t dataset = create_dataset(file, table->name, type, writer.rows);
    bool ok = dataset >= 0 && write_rows(&writer, dataset, type);
    for (size_t i = 0; ok && i < layout->columns.count; i++) {
        const struct h5_column *column = &layout->columns.at[i];
        ok = document_column(dataset, column) &&
             (column->source != H5_SERIES_OFFSET || write_series(file, &writer, column->field));
    }
    h5_close(dataset);
    h5_close(type);
    h5_layout_free(layout);
    record_free(&curve_type, writer.no_curve);
    free(writer.series_ends);
    free(writer.block_texts.at);
    return ok;
}

/* With these callbacks HDF5 builds the file in the image's buffer, and does not free it on closing.
 * H5Fget_file_image would copy the buffer, and in 1.10 corrupts a checksum as it does. */
static void *resize_image(void *block, size_t size, H5FD_file_image_op_t reason, void *owner) {
    (void)reason;
    struct text *image = owner;
    void *resized = realloc(block, size);
    if (resized)
        *image = (struct text){.data = resized, .capacity = size};
    return resized;
}

static herr_t keep_image(void *block, H5FD_file_image_op_t reason, void *owner) {
    (void)block, (void)reason, (void)owner;
    return 0;
}

static void *share_owner(void *owner) {
    return owner;
}

static herr_t keep_owner(void *owner) {
    (void)owner;
    return 0;
}

static hid_t create_in_memory(struct text *image) {
    hid_t creation = H5Pcreate(H5P_FILE_CREATE), access = H5Pcreate(H5P_FILE_ACCESS);
    H5FD_file_image_callbacks_t callbacks = {.image_realloc = resize_image,
                                             .image_free = keep_image,
                                             .udata_copy = share_owner,
                                             .udata_free = keep_owner,
                                             .udata = image};
    H5Pset_obj_track_times(creation, false);
    H5Pset_fapl_core(access, IMAGE_GROWTH_BYTES, false);
    H5Pset_file_image_callbacks(access, &callbacks);
    H5Pset_fclose_degree(access, H5F_CLOSE_STRONG);
    /* The oldest layout whose metadata has checksums. */
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
    /* HDF5 tries to open this name even for a file in memory, so it is one that cannot exist. */
    hid_t file = H5Fcreate("/dev/null/results", H5F_ACC_TRUNC, creation, access);
    h5_close(access);
    h5_close(creation);
    return file;
}

/* The buffer is longer than the file, so this takes the file's length from its superblock. */
static bool finish_image(hid_t file, struct text *image) {
    uint64_t length;
    if (H5Fclose(file) < 0 || image->capacity < SUPERBLOCK_LENGTH_AT + sizeof length)
        return false;
    memcpy(&length, image->data + SUPERBLOCK_LENGTH_AT, sizeof length);
    image->length = le64toh(length);
    return image->length <= image->capacity;
}

bool h5_build(const struct results *results, struct text *image, struct error *error) {
    h5_start();
    int64_t version = STORE_FORMAT_VERSION;
    *image = (struct text){0};
    hid_t file = create_in_memory(image);
    bool ok = file >= 0 && write_text_attribute(file, "format", H5_FORMAT_NAME) &&
              write_attribute(file, "format_version", H5T_NATIVE_INT64, &version);
    for (const struct h5_table *table = h5_tables; ok && table->name; table++)
        ok = write_table(file, table, results);
    ok = finish_image(file, image) && ok;
    if (ok)
        h5_add_checksum(image);
    return ok || error_set_write(error, "HDF5 could not build the file; memory may have run out");
}
