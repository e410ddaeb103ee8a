#include "tests/bench/probes/bare.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/util/clock.h"

static int number(const char *text) {
    return (int)strtol(text, NULL, 10);
}

/* Random in every bit, as a probe's operands are. */
static float *filled(int batch, int rows, int columns) {
    size_t count = (size_t)batch * rows * columns;
    float *values = aligned_alloc(64, (count / 16 + 1) * 64);
    for (size_t i = 0; values && i < count; i++)
        values[i] = (float)drand48() * 2 - 1;
    return values;
}

static bool serve(const struct problem *problem) {
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        int count = number(line);
        double start = clock_now();
        for (int i = 0; i < count; i++)
            if (!bare_call(problem))
                return false;
        printf("%.9f\n", (clock_now() - start) * 1e3 / count);
        fflush(stdout);
    }
    return true;
}

int main(int argc, char **argv) {
    if (argc != 6)
        return EXIT_FAILURE;
    struct problem p = {.way = argv[1],
                        .batch = number(argv[2]),
                        .m = number(argv[3]),
                        .k = number(argv[4]),
                        .n = number(argv[5])};
    p.a = filled(p.batch, p.m, p.k);
    p.b = filled(p.batch, p.k, p.n);
    p.c = filled(p.batch, p.m, p.n);
    bool ok = p.a && p.b && p.c && bare_start(&p) && serve(&p);
    free(p.a);
    free(p.b);
    free(p.c);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
