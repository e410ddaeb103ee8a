/* How large a spec may be. docs/limits.md lists the same figures. */
#ifndef BATCHSWEEP_SPEC_LIMITS_H
#define BATCHSWEEP_SPEC_LIMITS_H

enum {
    SPEC_MAX_BYTES = 16 << 20,
    SPEC_MAX_DEPTH = 64,
    SPEC_MAX_VALUES = 2000000, /* keys and values in the text */
    SPEC_MAX_MODELS = 100000,
    SPEC_MAX_VARIANTS = 1024,            /* of one model */
    SPEC_MAX_BATCH_SIZES = 4096,         /* of one model */
    SPEC_MAX_TOKENS = 1 << 24,           /* of a prompt, and new ones */
    SPEC_MAX_CURVES = 1000000,           /* on one device class */
    SPEC_MAX_POINTS = 10000000,          /* that `batch_sizes` ask for, on one device class */
    SPEC_MAX_EXPANDED_BYTES = 256 << 20, /* every variant written out with its defaults */
};

#endif
