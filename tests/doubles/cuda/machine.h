/* The pretend host that all the GPU doubles share: its GPUs, and the faults that it is set to
 * have. tests/system/gpu_doubles.py lists the settings. Like the libraries that they stand in for,
 * the doubles keep their state in globals; they serve one thread. */
#ifndef BATCHSWEEP_DOUBLES_MACHINE_H
#define BATCHSWEEP_DOUBLES_MACHINE_H

#include <stdbool.h>
#include <stddef.h>

enum {
    MACHINE_MAX_GPUS = 64,
    MACHINE_ID_SIZE = 48,
    MACHINE_L2_BYTES = 768 << 10 /* so that a flush differs in size from every other fill */
};

/* The value of GPU_DOUBLE_<name>. */
const char *machine_text(const char *name, const char *fallback);
long long machine_number(const char *name, long long fallback);

/* `gpu` is an index into all the host's GPUs; an ordinal counts those in CUDA_VISIBLE_DEVICES. */
int machine_gpus(void);
int machine_visible(void);
int machine_gpu(int ordinal); /* -1 if there is none */
const char *machine_name(void);
size_t machine_memory(void);

/* With MIG set, each GPU holds one instance, which has a UUID of its own. */
bool machine_mig(void);
void machine_uuid(int gpu, bool instance, unsigned char uuid[16]);
void machine_id(int gpu, bool instance, char id[MACHINE_ID_SIZE]);

/* The process's current device. */
int machine_ordinal(void);
void machine_select(int ordinal);

/* A setting that GPU_DOUBLE_ON may confine to one GPU; 0 on the others. */
long long machine_trouble(const char *name, int gpu);

/* Counts a call, and crashes or hangs there if GPU_DOUBLE_FAULT says so. True if the call is to
 * fail. Besides functions, the "calls" gemm_result and allreduce_result spoil a result, and `link`
 * breaks a collective's link. */
bool machine_fault(const char *call);

/* Ends the process, for a mistake whose real outcome is undefined. */
_Noreturn void machine_misuse(const char *what);
_Noreturn void machine_hang(void);

/* Zeroed host memory. */
__attribute__((returns_nonnull)) void *machine_new(size_t bytes);
double machine_seconds(void);

#endif
