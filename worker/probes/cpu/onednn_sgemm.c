#include "worker/probes/cpu/onednn_sgemm.h"

#include "worker/probes/cpu/parallel.h"

struct products {
    const struct step *step;
    _Atomic dnnl_status_t status;
};

static void multiply(void *context, size_t first, size_t end) {
    struct products *products = context;
    const struct step *step = products->step;
    dnnl_dim_t m = (dnnl_dim_t)step->m, k = (dnnl_dim_t)step->k, n = (dnnl_dim_t)step->n;
    const float *x = step->x, *w = step->w;
    float *y = step->y;
    for (size_t i = first; i < end; i++) {
        dnnl_status_t status = dnnl_sgemm('N', 'N', m, n, k, 1, x + i * m * k, k, w + i * k * n, n,
                                          0, y + i * m * n, n);
        if (status != dnnl_success)
            products->status = status;
    }
}

/* Inside an OpenMP parallel region, oneDNN runs on the calling thread alone. */
dnnl_status_t onednn_sgemm(const struct step *step, int threads) {
    struct products products = {step, dnnl_success};
    int usable = parallel_threads(threads);
    parallel_for(step->groups >= (size_t)usable ? usable : 1, step->groups, multiply, &products);
    return products.status;
}
