#include "worker/probes/cpu/onednn_api.h"

#include "common/util/memory.h"

#if DNNL_VERSION_MAJOR >= 3

dnnl_status_t onednn_layout_new(onednn_layout *layout, int rank, const dnnl_dim_t *dims,
                                dnnl_data_type_t type, dnnl_format_tag_t format) {
    return dnnl_memory_desc_create_with_tag(layout, rank, dims, type, format);
}

void onednn_layout_free(onednn_layout layout) {
    if (layout)
        dnnl_memory_desc_destroy(layout);
}

dnnl_status_t onednn_append_relu(dnnl_post_ops_t post_ops) {
    return dnnl_post_ops_append_eltwise(post_ops, dnnl_eltwise_relu, 0, 0);
}

dnnl_status_t onednn_plan_matmul(dnnl_primitive_desc_t *plan, dnnl_engine_t engine,
                                 onednn_const_layout x, onednn_const_layout w,
                                 onednn_const_layout bias, onednn_const_layout y,
                                 const_dnnl_primitive_attr_t attributes) {
    return dnnl_matmul_primitive_desc_create(plan, engine, x, w, bias, y, attributes);
}

#else

dnnl_status_t onednn_layout_new(onednn_layout *layout, int rank, const dnnl_dim_t *dims,
                                dnnl_data_type_t type, dnnl_format_tag_t format) {
    *layout = memory_new(1, sizeof **layout);
    return dnnl_memory_desc_init_by_tag(*layout, rank, dims, type, format);
}

void onednn_layout_free(onednn_layout layout) {
    free(layout);
}

dnnl_status_t onednn_append_relu(dnnl_post_ops_t post_ops) {
    return dnnl_post_ops_append_eltwise(post_ops, 1, dnnl_eltwise_relu, 0, 0);
}

dnnl_status_t onednn_plan_matmul(dnnl_primitive_desc_t *plan, dnnl_engine_t engine,
                                 onednn_const_layout x, onednn_const_layout w,
                                 onednn_const_layout bias, onednn_const_layout y,
                                 const_dnnl_primitive_attr_t attributes) {
    dnnl_matmul_desc_t matmul;
    dnnl_status_t status = dnnl_matmul_desc_init(&matmul, x, w, bias, y);
    return status != dnnl_success
               ? status
               : dnnl_primitive_desc_create(plan, &matmul, attributes, engine, NULL);
}

#endif
