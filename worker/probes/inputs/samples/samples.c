#include "worker/probes/inputs/samples/samples.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "common/util/file.h"

static bool starts_with(const struct samples *samples, const char *magic) {
    return samples->length >= strlen(magic) && memcmp(samples->bytes, magic, strlen(magic)) == 0;
}

/* `subject` begins the message if the module does not load. */
static const struct samples_format *load_format(const char *name, const char *subject,
                                                struct reply *reply) {
    char *program = realpath("/proc/self/exe", NULL);
    char *folder = path_folder(program ? program : "."),
         *path = text_format("%s/samples-%s.so", folder, name);
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    free(program);
    free(folder);
    free(path);
    const struct samples_format *format = module ? dlsym(module, "samples_module") : NULL;
    if (!format)
        reply_record(reply, REPLY_FAILED, "%s does not load here (%s)", subject, dlerror());
    return format;
}

bool samples_parse(struct samples *samples, const void *bytes, size_t length, struct reply *reply) {
    samples->bytes = bytes;
    samples->length = length;
    if (starts_with(samples, NPY_MAGIC)) {
        samples->format = &samples_npy;
    } else if (starts_with(samples, "PK")) {
        samples->format = load_format("npz", "use .npy, since the reader of .npz", reply);
    } else if (samples->path) {
        setenv("HDF5_USE_FILE_LOCKING", "FALSE", 0); /* some cluster file systems have no locks */
        samples->format = load_format("hdf5", "not .npy or .npz, and HDF5", reply);
    }
    if (!samples->format)
        return reply_failed(reply, "not a .npy or .npz file");
    return samples->format->open(samples, reply);
}

bool samples_open(struct samples *samples, const char *path, struct reply *reply) {
    samples->path = path;
    return mapping_open(path, &samples->mapping, &reply->error) &&
           samples_parse(samples, samples->mapping.bytes, samples->mapping.length, reply);
}

bool samples_read(struct samples *samples, size_t index, struct array *array, struct reply *reply) {
    return samples->format->read(samples, index, array, reply);
}

void samples_close(struct samples *samples) {
    if (samples->handle)
        samples->format->close(samples->handle);
    strings_free(&samples->names);
    mapping_close(&samples->mapping);
    *samples = (struct samples){0};
}
