#include "coordinator/store/h5_layout.h"

enum {
    CHUNK_CACHE_BYTES = 4 << 20,
    CHUNK_CACHE_SLOTS = 521 /* HDF5's default */
};

const struct h5_table h5_tables[] = {{"runs", &run_type},
                                     {"devices", &device_type},
                                     {"curves", &curve_type},
                                     {"points", &point_type},
                                     {NULL, NULL}};

static const char *const repeated_from_curve[] = {"model", "variant", "backend", "device_class",
                                                  "gpus"};

static void add_column(struct h5_layout *layout, const struct field *field, enum h5_source source,
                       const char *suffix) {
    char *name = text_format("%s%s", field->name, suffix);
    vec_push(&layout->columns,
             (struct h5_column){.name = name, .field = field, .source = source, .present = true});
}

static void add_curve_columns(struct h5_layout *layout) {
    for (size_t i = 0; i < curve_type.field_count; i++)
        for (size_t j = 0; j < COUNT_OF(repeated_from_curve); j++)
            if (text_equal(curve_type.fields[i].name, repeated_from_curve[j]))
                add_column(layout, &curve_type.fields[i], H5_CURVE_FIELD, "");
}

void h5_layout_start(const struct record_type *type, struct h5_layout *layout) {
    *layout = (struct h5_layout){0};
    for (size_t i = 0; i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        if (field->type == FIELD_SERIES) {
            add_column(layout, field, H5_SERIES_OFFSET, "_offset");
            add_column(layout, field, H5_SERIES_COUNT, "_count");
        } else {
            add_column(layout, field, H5_OWN_FIELD, "");
        }
        if (type == &point_type && field->offset == offsetof(struct point, curve))
            add_curve_columns(layout);
    }
}

bool h5_column_is_text(const struct h5_column *column) {
    enum field_type type = column->field->type;
    return type != FIELD_INT && type != FIELD_REAL && type != FIELD_SERIES;
}

char *h5_column_help(const struct h5_column *column) {
    const struct field *field = column->field;
    struct text help = {0};
    if (column->source == H5_SERIES_OFFSET)
        text_addf(&help, "index of its first value in /%s", field->name);
    else if (column->source == H5_SERIES_COUNT)
        text_addf(&help, "number of its values in /%s", field->name);
    else
        text_addf(&help, "%s%s", column->source == H5_CURVE_FIELD ? "from its curve: " : "",
                  field->help);
    for (size_t i = 0; field->names && field->names[i]; i++)
        text_addf(&help, "%s%s%s", i ? ", " : " (", field->names[i],
                  field->names[i + 1] ? "" : ")");
    return text_take(&help);
}

hid_t h5_text_type(size_t width, H5T_cset_t characters) {
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, width ? width : H5T_VARIABLE);
    H5Tset_strpad(type, width ? H5T_STR_NULLPAD : H5T_STR_NULLTERM);
    H5Tset_cset(type, characters);
    return type;
}

static hid_t column_type(const struct h5_column *column) {
    if (h5_column_is_text(column))
        return h5_text_type(column->width, column->ascii ? H5T_CSET_ASCII : H5T_CSET_UTF8);
    return H5Tcopy(column->field->type == FIELD_REAL ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64);
}

hid_t h5_layout_finish(struct h5_layout *layout) {
    hid_t row = H5Tcreate(H5T_COMPOUND, 1);
    for (size_t i = 0; i < layout->columns.count; i++) {
        struct h5_column *column = &layout->columns.at[i];
        if (!column->present)
            continue;
        hid_t type = column_type(column);
        column->at = layout->row_size;
        layout->row_size += H5Tget_size(type);
        H5Tset_size(row, layout->row_size);
        H5Tinsert(row, column->name, column->at, type);
        h5_close(type);
    }
    return row;
}

void h5_layout_free(struct h5_layout *layout) {
    for (size_t i = 0; i < layout->columns.count; i++)
        free(layout->columns.at[i].name);
    free(layout->columns.at);
}

/* Writes `from`, or if that is NULL reads into `to`. */
static bool move_block(hid_t dataset, hid_t type, hsize_t first, hsize_t count, const void *from,
                       void *to) {
    hid_t in_file = H5Dget_space(dataset), in_memory = H5Screate_simple(1, &count, NULL);
    bool ok = H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &first, NULL, &count, NULL) >= 0 &&
              (from ? H5Dwrite(dataset, type, in_memory, in_file, H5P_DEFAULT, from)
                    : H5Dread(dataset, type, in_memory, in_file, H5P_DEFAULT, to)) >= 0;
    h5_close(in_memory);
    h5_close(in_file);
    return ok;
}

bool h5_write_block(hid_t dataset, hid_t type, hsize_t first, hsize_t count, const void *block) {
    return move_block(dataset, type, first, count, block, NULL);
}

bool h5_read_block(hid_t dataset, hid_t type, hsize_t first, hsize_t count, void *block) {
    return move_block(dataset, type, first, count, NULL, block);
}

void h5_close(hid_t id) {
    if (id >= 0)
        H5Idec_ref(id);
}

hid_t h5_open(const char *path, enum h5_mode mode) {
    bool create = mode == H5_CREATE;
    H5dont_atexit(); /* its clean-up prints to stderr after a damaged file was opened */
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    hid_t creation = H5Pcreate(H5P_FILE_CREATE), access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_obj_track_times(creation, false);
    /* The oldest layout whose metadata has checksums. A user's own objects may need a later one. */
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_LATEST);
    /* Writing needs no cache, and without one a failure shows at once. */
    H5Pset_cache(access, 0, CHUNK_CACHE_SLOTS, create ? 0 : CHUNK_CACHE_BYTES, 0);
    if (mode == H5_READ_AFRESH) /* only opens with the same driver share their state */
        H5Pset_fapl_stdio(access);
    hid_t file = create ? H5Fcreate(path, H5F_ACC_TRUNC, creation, access)
                        : H5Fopen(path, H5F_ACC_RDONLY, access);
    h5_close(access);
    h5_close(creation);
    return file;
}

/* The variable is the one way that every HDF5 knows, and it overrides the others. */
void h5_forgo_locks(void) {
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1);
}
