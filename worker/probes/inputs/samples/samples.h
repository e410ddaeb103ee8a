/* A file of the user's samples: named arrays in .npy, .npz or HDF5, told apart by content. */
#ifndef BATCHSWEEP_SAMPLES_SAMPLES_H
#define BATCHSWEEP_SAMPLES_SAMPLES_H

#include "common/util/mapping.h"
#include "worker/probes/inputs/samples/array.h"

enum {
    SAMPLES_MAX_ARRAYS = 100000
};

/* Start from {0}, and close it after a failure too. */
struct samples {
    const struct samples_format *format;
    const void *bytes;
    size_t length;
    struct strings names; /* a .npy's one array is named "" */
    const char *path;     /* borrowed; NULL for bytes in memory */
    struct mapping mapping;
    void *handle; /* the format's own */
};

struct samples_format {
    bool (*open)(struct samples *samples, struct reply *reply); /* lists the names */
    bool (*read)(struct samples *samples, size_t index, struct array *array, struct reply *reply);
    void (*close)(void *handle);
};

extern const struct samples_format samples_npy;
extern const struct samples_format samples_module; /* in samples-npz.so, and in samples-hdf5.so */

/* Errors do not name the path. */
bool samples_open(struct samples *samples, const char *path, struct reply *reply);

/* A .npy or .npz in memory, which must outlast the samples. */
bool samples_parse(struct samples *samples, const void *bytes, size_t length, struct reply *reply);

/* The array may point into the file, so it lasts only until samples_close. */
bool samples_read(struct samples *samples, size_t index, struct array *array, struct reply *reply);
void samples_close(struct samples *samples);

/* The array may point into the bytes. */
bool npy_parse(const void *bytes, size_t length, struct array *array, struct reply *reply);

#define NPY_MAGIC "\x93NUMPY"

#endif
