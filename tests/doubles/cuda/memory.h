/* The doubles' device and pinned memory. A device address faults when the host touches it: the
 * bytes are elsewhere, and only place_bytes leads to them. */
#ifndef BATCHSWEEP_DOUBLES_MEMORY_H
#define BATCHSWEEP_DOUBLES_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

enum place {
    PLACE_PAGEABLE,
    PLACE_PINNED,
    PLACE_DEVICE
};

/* NULL where the current device, or the host's pinnable memory, is full. The bytes start as NaNs,
 * and an address is aligned to the 256 bytes that CUDA promises and no more. */
void *place_allocate(enum place place, size_t bytes);

/* False unless place_allocate gave this very address. */
bool place_free(enum place place, void *address);

enum place place_of(const void *address);
size_t place_used(enum place place);

/* NULL unless the whole range lies in one live allocation; for a device, of the current one. */
void *place_bytes(enum place place, const void *address, size_t bytes);

#endif
