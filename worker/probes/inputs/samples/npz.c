/* NumPy's .npz: a zip of .npy files. */
#include <stdlib.h>
#include <zip.h>

#include "worker/probes/inputs/samples/samples.h"

enum {
    MAX_DEFLATION = 1100 /* deflate cannot shrink data by more than 1032 to 1 */
};

static bool open_archive(struct samples *samples, struct reply *reply) {
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *source = zip_source_buffer_create(samples->bytes, samples->length, 0, &error);
    samples->handle = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL;
    if (!samples->handle) {
        zip_source_free(source);
        reply_record(reply, REPLY_FAILED, "a damaged .npz: %s", zip_error_strerror(&error));
    }
    zip_error_fini(&error);
    return samples->handle != NULL;
}

static bool open_npz(struct samples *samples, struct reply *reply) {
    if (!open_archive(samples, reply))
        return false;
    zip_int64_t count = zip_get_num_entries(samples->handle, 0);
    if (count > SAMPLES_MAX_ARRAYS)
        return reply_failed(reply, "it holds more than %d arrays", SAMPLES_MAX_ARRAYS);
    for (zip_int64_t i = 0; i < count; i++) {
        const char *member = zip_get_name(samples->handle, (zip_uint64_t)i, 0);
        if (!member)
            return reply_failed(reply, "a damaged .npz: %s", zip_strerror(samples->handle));
        strings_add(&samples->names, member);
        if (text_ends_with(member, ".npy"))
            samples->names.at[i][strlen(member) - strlen(".npy")] = '\0';
    }
    return true;
}

/* Reading on to the end is what makes libzip verify the checksum. */
static bool read_whole(zip_file_t *member, void *bytes, size_t length, struct reply *reply) {
    char beyond;
    if (zip_fread(member, bytes, length) != (zip_int64_t)length || zip_fread(member, &beyond, 1))
        return reply_failed(reply, "its size or checksum is wrong; save the file again");
    return true;
}

static bool read_npz(struct samples *samples, size_t index, struct array *array,
                     struct reply *reply) {
    zip_t *archive = samples->handle;
    zip_stat_t status;
    zip_file_t *member = NULL;
    if (zip_stat_index(archive, index, 0, &status) != 0 ||
        !(member = zip_fopen_index(archive, index, 0)))
        return reply_failed(reply, "cannot be read: %s", zip_strerror(archive));
    bool plausible =
        status.size > ARRAY_MAX_BYTES || status.size / MAX_DEFLATION <= samples->length;
    bool ok =
        (plausible || reply_failed(reply, "it claims to be far larger than the file can hold")) &&
        array_allocate(array, status.size, reply) &&
        read_whole(member, array->owned, status.size, reply) &&
        npy_parse(array->owned, status.size, array, reply);
    zip_fclose(member);
    return ok;
}

static void close_npz(void *handle) {
    zip_discard(handle);
}

const struct samples_format samples_module = {open_npz, read_npz, close_npz};
