/* An HDF5 file's datasets, named by their paths without the leading slash. */
#include <hdf5.h>

#include "common/util/memory.h"
#include "worker/probes/inputs/samples/samples.h"
#include "worker/probes/inputs/samples/string_array.h"
#include "worker/probes/kit/size.h"

static herr_t add_dataset(hid_t root, const char *name, const H5L_info_t *link, void *names) {
    hid_t object = link->type == H5L_TYPE_EXTERNAL ? -1 : H5Oopen(root, name, H5P_DEFAULT);
    if (object < 0)
        return 0;
    if (H5Iget_type(object) == H5I_DATASET)
        strings_add(names, name);
    H5Oclose(object);
    return ((struct strings *)names)->count > SAMPLES_MAX_ARRAYS ? -1 : 0;
}

static bool open_hdf5(struct samples *samples, struct reply *reply) {
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    hid_t file = H5Fopen(samples->path, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (file < 0)
        return reply_failed(reply, "not a .npy, .npz or HDF5 file");
    samples->handle = memory_copy(&file, 1, sizeof file);
    if (H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, add_dataset, &samples->names) < 0)
        return reply_failed(reply, "it is damaged, or holds more than %d datasets",
                            SAMPLES_MAX_ARRAYS);
    return true;
}

static bool read_shape(hid_t space, struct array *array, struct reply *reply) {
    hsize_t dims[ARRAY_MAX_RANK];
    int rank = H5Sget_simple_extent_ndims(space);
    if (rank < 0 || rank > ARRAY_MAX_RANK || H5Sget_simple_extent_type(space) == H5S_NULL ||
        H5Sget_simple_extent_dims(space, dims, NULL) < 0)
        return reply_failed(reply, "it has no shape");
    array->rank = (size_t)rank;
    for (int axis = 0; axis < rank; axis++)
        array->dims[axis] = dims[axis] > INT64_MAX ? INT64_MAX : (int64_t)dims[axis];
    return true;
}

static bool read_element(hid_t type, struct array *array, struct reply *reply) {
    H5T_class_t class = H5Tget_class(type);
    if (class == H5T_FLOAT)
        return array_set_element(array, 'f', H5Tget_size(type), reply);
    if (class == H5T_INTEGER)
        return array_set_element(array, H5Tget_sign(type) == H5T_SGN_NONE ? 'u' : 'i',
                                 H5Tget_size(type), reply);
    if (class == H5T_ENUM && H5Tget_nmembers(type) == 2) /* as h5py stores booleans */
        return array_set_element(array, 'b', H5Tget_size(type), reply);
    return reply_failed(reply,
                        "expected floats, integers, booleans or strings, found records or lists");
}

static bool read_all(hid_t dataset, hid_t type, struct array *array, struct reply *reply) {
    return array_allocate(array, size_times(array_count(array), H5Tget_size(type)), reply) &&
           (H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, array->owned) >= 0 ||
            reply_failed(reply, "it is damaged, or compressed by a filter other than gzip"));
}

/* HDF5 allocates each string of variable length, and pads the others as it is told. */
static bool read_strings(hid_t dataset, hid_t space, hid_t type, struct array *array,
                         struct reply *reply) {
    array->element = ELEMENT_STRING;
    if (H5Tis_variable_str(type) <= 0) {
        H5Tset_strpad(type, H5T_STR_NULLPAD);
        return read_all(dataset, type, array, reply) &&
               string_array_from_padded(array, (struct string_layout){.width = H5Tget_size(type)},
                                        reply);
    }
    struct array pointers = *array;
    bool ok = read_all(dataset, type, &pointers, reply);
    if (ok) {
        array->data = pointers.data;
        ok = string_array_from_pointers(array, reply);
        H5Dvlen_reclaim(type, space, H5P_DEFAULT, pointers.owned);
    }
    free(pointers.owned);
    return ok;
}

/* In the file's own type, since older versions of HDF5 have no native fp16. */
static bool read_numbers(hid_t dataset, hid_t type, struct array *array, struct reply *reply) {
    return read_element(type, array, reply) && read_all(dataset, type, array, reply) &&
           array_normalise(array, H5Tget_order(type) == H5T_ORDER_BE, false, reply);
}

static bool read_hdf5(struct samples *samples, size_t index, struct array *array,
                      struct reply *reply) {
    hid_t dataset = H5Dopen2(*(hid_t *)samples->handle, samples->names.at[index], H5P_DEFAULT);
    hid_t space = H5Dget_space(dataset), type = H5Dget_type(dataset);
    bool ok = read_shape(space, array, reply) &&
              (H5Tget_class(type) == H5T_STRING ? read_strings(dataset, space, type, array, reply)
                                                : read_numbers(dataset, type, array, reply));
    H5Tclose(type);
    H5Sclose(space);
    H5Dclose(dataset);
    return ok;
}

static void close_hdf5(void *handle) {
    H5Fclose(*(hid_t *)handle);
    free(handle);
}

const struct samples_format samples_module = {open_hdf5, read_hdf5, close_hdf5};
