#include "worker/gpus/library.h"

#include <dlfcn.h>
#include <string.h>

bool library_load(const char *soname, const struct library_call *calls, size_t count,
                  struct error *error) {
    void *library = dlopen(soname, RTLD_NOW | RTLD_LOCAL);
    return library ? library_bind(library, soname, calls, count, error)
                   : error_set(error, "%s", dlerror());
}

bool library_bind(void *library, const char *name, const struct library_call *calls, size_t count,
                  struct error *error) {
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, calls[i].symbol);
        if (address)
            memcpy(calls[i].function, (const void *)&address, sizeof address);
        else if (!calls[i].optional)
            return error_set(error, "%s is too old: it lacks %s", name, calls[i].symbol);
    }
    return true;
}
