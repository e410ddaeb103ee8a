/* Stands in for libFuzzer in an ordinary build: gives a harness each file of a folder. */
#include <glob.h>
#include <unistd.h>

#include "common/util/file.h"
#include "common/util/log.h"
#include "common/util/memory.h"
#include "tests/fuzz/fuzz.h"

static bool replay(const char *path, struct error *error) {
    struct text input = {0};
    log_info("%s", path);
    bool ok = file_read(path, SIZE_MAX, &input, error);
    if (ok) {
        /* With no slack after it, so that a sanitizer sees a read past the end. */
        uint8_t *exact = memory_copy(input.data, input.length, 1);
        LLVMFuzzerTestOneInput(exact, input.length);
        free(exact);
    }
    free(input.data);
    return ok;
}

int main(int argc, char **argv) {
    struct error error = {0};
    glob_t found = {0};
    bool ok = (argc == 2 && chdir(argv[1]) == 0 && glob("*", 0, NULL, &found) == 0) ||
              error_set(&error, "name one folder that holds inputs");
    for (size_t i = 0; ok && i < found.gl_pathc; i++)
        ok = replay(found.gl_pathv[i], &error);
    globfree(&found);
    return ok ? 0 : (int)log_error(&error);
}
