/* Ways: "loop", each product on all the library's threads; "split", the products shared among the
 * program's threads, with the library on one. */
#include <cblas.h>
#include <stddef.h>

#include "tests/bench/probes/bare.h"

bool bare_start(struct problem *problem) {
    if (bare_splits(problem))
        openblas_set_num_threads(1);
    return true;
}

static bool multiply(const struct problem *p, size_t i) {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, p->m, p->n, p->k, 1,
                p->a + i * p->m * p->k, p->k, p->b + i * p->k * p->n, p->n, 0,
                p->c + i * p->m * p->n, p->n);
    return true;
}

bool bare_call(const struct problem *problem) {
    return bare_each(problem, multiply);
}
