/* Brings an idle GPU's clocks up, by keeping it busy for a moment. No setting is changed. */
#ifndef BATCHSWEEP_CUDA_WAKE_H
#define BATCHSWEEP_CUDA_WAKE_H

#include "worker/probes/cuda/blas.h"

bool wake_gpu(const struct gpu *gpu, struct reply *reply);

#endif
