/* An fp32 bmm by oneDNN's BLAS-like call, which beats its matmul primitive on some shapes. */
#ifndef BATCHSWEEP_CPU_ONEDNN_SGEMM_H
#define BATCHSWEEP_CPU_ONEDNN_SGEMM_H

#include <oneapi/dnnl/dnnl.h>

#include "worker/probes/cpu/operands.h"

dnnl_status_t onednn_sgemm(const struct step *step, int threads);

#endif
