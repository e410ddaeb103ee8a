#include "coordinator/store/checksum.h"

void checksum_add(struct text *image) {
    text_addf(image, CHECKSUM_MARK "%s\n", hash_bytes(image->data, image->length).hex);
}

bool checksum_is_broken(const char *bytes, size_t length) {
    if (length < CHECKSUM_LENGTH)
        return false;
    size_t sealed = length - CHECKSUM_LENGTH;
    const char *mark = bytes + sealed, *hash = mark + CHECKSUM_MARK_LENGTH;
    return memcmp(mark, CHECKSUM_MARK, CHECKSUM_MARK_LENGTH) == 0 &&
           memcmp(hash, hash_bytes(bytes, sealed).hex, CHECKSUM_HASH_LENGTH) != 0;
}
