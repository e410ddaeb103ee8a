/* The calls that differ between oneDNN 2 and 3, in the form that 3 has. */
#ifndef BATCHSWEEP_CPU_ONEDNN_API_H
#define BATCHSWEEP_CPU_ONEDNN_API_H

#include <oneapi/dnnl/dnnl.h>

#if DNNL_VERSION_MAJOR >= 3
typedef dnnl_memory_desc_t onednn_layout;
typedef const_dnnl_memory_desc_t onednn_const_layout;
#else
typedef dnnl_memory_desc_t *onednn_layout;
typedef const dnnl_memory_desc_t *onednn_const_layout;
#endif

/* The caller frees the layout, whatever the status; freeing accepts NULL. */
dnnl_status_t onednn_layout_new(onednn_layout *layout, int rank, const dnnl_dim_t *dims,
                                dnnl_data_type_t type, dnnl_format_tag_t format);
void onednn_layout_free(onednn_layout layout);

dnnl_status_t onednn_append_relu(dnnl_post_ops_t post_ops);

/* The bias may be NULL. */
dnnl_status_t onednn_plan_matmul(dnnl_primitive_desc_t *plan, dnnl_engine_t engine,
                                 onednn_const_layout x, onednn_const_layout w,
                                 onednn_const_layout bias, onednn_const_layout y,
                                 const_dnnl_primitive_attr_t attributes);

#endif
