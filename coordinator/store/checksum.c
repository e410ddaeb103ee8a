#include "coordinator/store/checksum.h"

void seal_add(struct text *image) {
    text_addf(image, SEAL_MARK "%s\n", hash_bytes(image->data, image->length).hex);
}

bool seal_is_broken(const char *bytes, size_t length) {
    if (length < SEAL_LENGTH)
        return false;
    size_t sealed = length - SEAL_LENGTH;
    const char *mark = bytes + sealed, *hash = mark + SEAL_MARK_LENGTH;
    return memcmp(mark, SEAL_MARK, SEAL_MARK_LENGTH) == 0 &&
           memcmp(hash, hash_bytes(bytes, sealed).hex, SEAL_HASH_LENGTH) != 0;
}
