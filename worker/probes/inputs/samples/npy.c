/* NumPy's .npy: the magic, a version, a header's length, the header as a Python dict, the data. */
#include <ctype.h>
#include <stdlib.h>

#include "worker/probes/inputs/samples/samples.h"
#include "worker/probes/inputs/samples/string_array.h"
#include "worker/probes/kit/size.h"

enum {
    VERSION_AT = 6,
    HEADER_LENGTH_AT = 8,
    MAX_HEADER = 1 << 16
};

static const char *skip_blanks(const char *at) {
    return at + strspn(at, " \t\n");
}

/* Where a key's value begins; "" if the key is absent. */
static const char *value_of(const char *header, const char *key) {
    const char *at = strstr(header, key);
    at = at ? strchr(at, ':') : NULL;
    return at ? skip_blanks(at + 1) : "";
}

static bool parse_shape(const char *at, struct array *array) {
    if (*at != '(')
        return false;
    array->rank = 0;
    for (at = skip_blanks(at + 1); *at != ')'; at += strspn(at, "L, ")) {
        if (!isdigit((unsigned char)*at) || array->rank == ARRAY_MAX_RANK)
            return false;
        char *end;
        array->dims[array->rank++] = strtoll(at, &end, 10);
        at = end;
    }
    return true;
}

static bool parse_header(const char *header, size_t data_length, struct array *array,
                         struct reply *reply) {
    const char *type = value_of(header, "descr"); /* as in '<f4' */
    if (!parse_shape(value_of(header, "shape"), array) || strlen(type) < 4)
        return reply_failed(reply, "its .npy header is damaged");
    if (type[0] == '[')
        return reply_failed(reply, "expected floats, integers, booleans or strings, found records");
    char kind = type[2];
    if (kind == 'O')
        return reply_failed(reply, "it holds pickled Python objects, which are never loaded; save "
                                   "it with a plain dtype, as in np.asarray(texts, dtype=str)");
    size_t size = size_times(strtoul(type + 3, NULL, 10), kind == 'U' ? 4 : 1);
    bool is_string = (kind == 'U' || kind == 'S') && size;
    if (is_string)
        array->element = ELEMENT_STRING;
    else if (!array_set_element(array, kind, size, reply))
        return false;
    size_t bytes = size_times(array_count(array), size);
    if (bytes > data_length)
        return reply_failed(reply, "it is cut short: expected %zu bytes of data, found %zu", bytes,
                            data_length);
    bool big_endian = type[1] == '>', column_major = *value_of(header, "fortran_order") == 'T';
    struct string_layout layout = {size, kind == 'U', big_endian, column_major};
    return is_string ? string_array_from_padded(array, layout, reply)
                     : array_normalise(array, big_endian, column_major, reply);
}

bool npy_parse(const void *bytes, size_t length, struct array *array, struct reply *reply) {
    const unsigned char *file = bytes;
    if (length < HEADER_LENGTH_AT + 4 || memcmp(file, NPY_MAGIC, VERSION_AT) != 0)
        return reply_failed(reply, "not a .npy array");
    size_t start = HEADER_LENGTH_AT + (file[VERSION_AT] == 1 ? 2 : 4), header_length = 0;
    for (size_t i = start; i-- > HEADER_LENGTH_AT;)
        header_length = header_length << 8 | file[i];
    if (header_length > MAX_HEADER || header_length > length - start)
        return reply_failed(reply, "its .npy header is damaged");
    struct text header = {0};
    text_add_bytes(&header, file + start, header_length);
    array->data = file + start + header_length;
    bool ok = parse_header(header.data, length - start - header_length, array, reply);
    free(header.data);
    return ok;
}

static bool open_npy(struct samples *samples, struct reply *reply) {
    (void)reply;
    strings_add(&samples->names, "");
    return true;
}

static bool read_npy(struct samples *samples, size_t index, struct array *array,
                     struct reply *reply) {
    (void)index;
    return npy_parse(samples->bytes, samples->length, array, reply);
}

const struct samples_format samples_npy = {open_npy, read_npy, NULL};
