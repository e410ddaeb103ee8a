/* NVIDIA's libraries that a host may lack, which are loaded at run time. */
#ifndef BATCHSWEEP_GPUS_LIBRARY_H
#define BATCHSWEEP_GPUS_LIBRARY_H

#include <stddef.h>

#include "common/util/error.h"

struct library_call {
    const char *symbol;
    size_t offset; /* of its function pointer in the caller's struct */
    bool optional; /* then the pointer stays as it is where the symbol is missing */
};

/* Fills in the pointers. The library stays loaded, since NVIDIA's start threads of their own. */
bool library_load(const char *soname, const struct library_call *calls, size_t count,
                  void *pointers, struct error *error);

#endif
