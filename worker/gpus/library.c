#include "worker/gpus/library.h"

#include <dlfcn.h>
#include <string.h>

bool library_load(const char *soname, const struct library_call *calls, size_t count,
                  void *pointers, struct error *error) {
    void *library = dlopen(soname, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return error_set(error, "%s", dlerror());
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, calls[i].symbol);
        if (address)
            memcpy((char *)pointers + calls[i].offset, (const void *)&address, sizeof address);
        else if (!calls[i].optional)
            return error_set(error, "%s is too old: it lacks %s", soname, calls[i].symbol);
    }
    return true;
}
