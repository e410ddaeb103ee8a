/* Ways: "matmul", one batched primitive made beforehand; "loop", the BLAS-like call on all the
 * library's threads; "split", those calls shared among the program's threads. */
#include "common/util/memory.h"
#include "tests/bench/probes/bare.h"
#include "worker/probes/cpu/onednn_api.h"

struct matmul {
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_primitive_desc_t plan;
    dnnl_primitive_t primitive;
    onednn_layout layouts[3];
    dnnl_exec_arg_t arguments[3];
};

bool bare_start(struct problem *p) {
    if (p->way[0] != 'm')
        return true;
    struct matmul *m = p->library = memory_new(1, sizeof *m);
    const dnnl_dims_t dims[] = {
        {p->batch, p->m, p->k}, {p->batch, p->k, p->n}, {p->batch, p->m, p->n}};
    const int roles[] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST};
    float *data[] = {p->a, p->b, p->c};
    if (dnnl_engine_create(&m->engine, dnnl_cpu, 0) ||
        dnnl_stream_create(&m->stream, m->engine, dnnl_stream_default_flags))
        return false;
    for (int i = 0; i < 3; i++) {
        m->arguments[i].arg = roles[i];
        if (onednn_layout_new(&m->layouts[i], 3, dims[i], dnnl_f32, dnnl_abc) ||
            dnnl_memory_create(&m->arguments[i].memory, m->layouts[i], m->engine, data[i]))
            return false;
    }
    return !onednn_plan_matmul(&m->plan, m->engine, m->layouts[0], m->layouts[1], NULL,
                               m->layouts[2], NULL) &&
           !dnnl_primitive_create(&m->primitive, m->plan);
}

static bool multiply(const struct problem *p, size_t i) {
    return !dnnl_sgemm('N', 'N', p->m, p->n, p->k, 1, p->a + i * p->m * p->k, p->k,
                       p->b + i * p->k * p->n, p->n, 0, p->c + i * p->m * p->n, p->n);
}

bool bare_call(const struct problem *p) {
    const struct matmul *m = p->library;
    if (m)
        return !dnnl_primitive_execute(m->primitive, m->stream, 3, m->arguments) &&
               !dnnl_stream_wait(m->stream);
    return bare_each(p, multiply);
}
