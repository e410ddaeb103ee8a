#include "tests/doubles/cuda/memory.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/doubles/cuda/machine.h"

enum {
    ALIGNMENT = 256
};

struct block {
    struct block *next;
    enum place place;
    int ordinal;
    char *address, *bytes;
    size_t size;
};

static struct block *blocks;

static bool usable(const struct block *block, enum place place) {
    return block->place == place && (place != PLACE_DEVICE || block->ordinal == machine_ordinal());
}

size_t place_used(enum place place) {
    size_t used = 0;
    for (const struct block *block = blocks; block; block = block->next)
        used += usable(block, place) ? block->size : 0;
    return used;
}

/* Tells the NVML double, which runs in another process, through the size of a file ID.PID that
 * stays locked while this process lives. */
static void publish_use(void) {
    static int file = -1;
    const char *folder = machine_text("STATE", NULL);
    char id[MACHINE_ID_SIZE], path[4096];
    if (!folder)
        return;
    machine_id(machine_gpu(machine_ordinal()), false, id);
    snprintf(path, sizeof path, "%s/%s.%d", folder, id, (int)getpid());
    if (file < 0)
        file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0 || flock(file, LOCK_EX) || ftruncate(file, (off_t)place_used(PLACE_DEVICE)))
        machine_misuse("GPU_DOUBLE_STATE cannot be written");
}

void *place_allocate(enum place place, size_t bytes) {
    bool device = place == PLACE_DEVICE;
    size_t limit = device ? machine_memory() : (size_t)machine_number("PINNED_MB", 1024) << 20;
    if (bytes > limit - place_used(place))
        return NULL;
    char *fence = NULL;
    if (device && (fence = mmap(NULL, bytes + ALIGNMENT, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
                                0)) == MAP_FAILED)
        return NULL;
    struct block *block = machine_new(sizeof *block);
    char *store = memset(machine_new(bytes), 0xFF, bytes);
    *block = (struct block){blocks, place, machine_ordinal(), device ? fence + ALIGNMENT : store,
                            store,  bytes};
    blocks = block;
    publish_use();
    return block->address;
}

bool place_free(enum place place, void *address) {
    for (struct block **link = &blocks; *link; link = &(*link)->next) {
        struct block *block = *link;
        if (block->place != place || block->address != address)
            continue;
        if (place == PLACE_DEVICE)
            munmap(block->address - ALIGNMENT, block->size + ALIGNMENT);
        *link = block->next;
        free(block->bytes);
        free(block);
        publish_use();
        return true;
    }
    return false;
}

static const struct block *block_of(const void *address) {
    const struct block *block = blocks;
    while (block && (uintptr_t)address - (uintptr_t)block->address >= block->size)
        block = block->next;
    return block;
}

enum place place_of(const void *address) {
    const struct block *block = block_of(address);
    return block ? block->place : PLACE_PAGEABLE;
}

void *place_bytes(enum place place, const void *address, size_t bytes) {
    const struct block *block = block_of(address);
    if (!block)
        return place == PLACE_PAGEABLE ? (void *)address : NULL;
    size_t offset = (size_t)((const char *)address - block->address);
    return usable(block, place) && bytes <= block->size - offset ? block->bytes + offset : NULL;
}
