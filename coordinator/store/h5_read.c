#include "common/util/mapping.h"
#include "coordinator/store/checksum.h"
#include "coordinator/store/disk.h"
#include "coordinator/store/h5.h"
#include "coordinator/store/h5_table_read.h"

static const char signature[] = "\x89HDF\r\n\x1a\n";

enum {
    SIGNATURE_LENGTH = sizeof signature - 1,
    MAX_FORMAT_NAME = 64
};

/* Negative unless the root has the attribute, with one value. */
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
        if (!h5_table_read(file, table, results, error))
            return error_wrap(error, "is damaged");
    return true;
}

/* Closes the access list. */
static bool read_through(const char *name, hid_t access, struct results *results,
                         struct error *error) {
    H5Pset_fclose_degree(access, H5F_CLOSE_STRONG);
    hid_t file = H5Fopen(name, H5F_ACC_RDONLY, access);
    bool ok = read_opened(file, results, error);
    h5_close(file);
    h5_close(access);
    return ok;
}

/* Before the library sees them, since some damage crashes it. */
static bool check_bytes(const void *bytes, size_t length, struct error *error) {
    if (checksum_is_broken(bytes, length))
        return error_set(error, "is damaged: its checksum does not match");
    return (length >= SIGNATURE_LENGTH && memcmp(bytes, signature, SIGNATURE_LENGTH) == 0) ||
           error_set(error, "is not a batchsweep result file: it is not HDF5");
}

static bool check_file(const char *path, struct error *error) {
    struct mapping file;
    bool ok = mapping_open(path, &file, error) && check_bytes(file.bytes, file.length, error);
    mapping_close(&file);
    return ok;
}

bool h5_parse(const void *bytes, size_t length, struct results *results, struct error *error) {
    if (!check_bytes(bytes, length, error))
        return false;
    h5_start();
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_core(access, H5_BLOCK_BYTES, false);
    H5Pset_file_image(access, (void *)bytes, length); /* copies them */
    return read_through(H5_MEMORY_FILE_NAME, access, results, error);
}

bool h5_read(const char *path, struct results *results, struct error *error) {
    if (!check_file(path, error))
        return error_wrap(error, "%s", path);
    h5_start();
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0))
    /* The file is only ever replaced whole, and some file systems have no locks. */
    H5Pset_file_locking(access, false, true);
#endif
    return read_through(path, access, results, error) || error_wrap(error, "%s", path);
}
