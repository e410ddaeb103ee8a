/* Loads NVIDIA's libraries at run time, since a host may lack them. */
#ifndef BATCHSWEEP_GPUS_LIBRARY_H
#define BATCHSWEEP_GPUS_LIBRARY_H

#include <stddef.h>

#include "common/util/error.h"

struct library_call {
    const char *symbol;
    void *function; /* the address of the caller's function pointer */
    bool optional;  /* if so, a missing symbol leaves that pointer unchanged */
};

/* Both set the function pointers. The library stays loaded, since NVIDIA's start threads. */
bool library_load(const char *soname, const struct library_call *calls, size_t count,
                  struct error *error);
bool library_bind(void *library, const char *name, const struct library_call *calls, size_t count,
                  struct error *error);

#endif
