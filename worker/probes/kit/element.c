#include "worker/probes/kit/element.h"

#include <math.h>
#include <stdint.h>

#include "common/util/memory.h"
#include "common/util/text.h"

/* A 16-bit floating-point format. */
struct half_format {
    int fraction_bits, bias;
};

static const struct half_format fp16 = {10, 15}, bf16 = {7, 127};

enum {
    HALF_SIGN = 0x8000
};

static unsigned half_infinity(struct half_format format) {
    return (2U * format.bias + 1) << format.fraction_bits;
}

static double half_get(struct half_format format, uint16_t bits) {
    unsigned magnitude = bits & (HALF_SIGN - 1), one = 1U << format.fraction_bits;
    int exponent = (int)(magnitude >> format.fraction_bits);
    double value;
    if (magnitude >= half_infinity(format))
        value = magnitude == half_infinity(format) ? INFINITY : NAN;
    else if (exponent == 0)
        value = ldexp(magnitude, 1 - format.bias - format.fraction_bits);
    else
        value = ldexp(one + magnitude % one, exponent - format.bias - format.fraction_bits);
    return bits & HALF_SIGN ? -value : value;
}

static uint16_t half_from(struct half_format format, double value) {
    if (isnan(value))
        return HALF_SIGN - 1;
    double magnitude = fmin(fabs(value), ldexp(2, format.bias));
    int exponent = ilogb(fmax(magnitude, ldexp(1, 1 - format.bias)));
    /* The significand's leading one, or a carry out of rounding, adds to the exponent's field. */
    unsigned significand = (unsigned)nearbyint(ldexp(magnitude, format.fraction_bits - exponent));
    unsigned bits = ((unsigned)(exponent + format.bias - 1) << format.fraction_bits) + significand;
    return (uint16_t)(signbit(value) ? bits | HALF_SIGN : bits);
}

#define ACCESSORS(name, type, read, written)                                                       \
    static double get_##name(const void *place) {                                                  \
        type stored;                                                                               \
        memcpy(&stored, place, sizeof stored);                                                     \
        return (double)(read);                                                                     \
    }                                                                                              \
    static void set_##name(void *place, double value) {                                            \
        type stored = (type)(written);                                                             \
        memcpy(place, &stored, sizeof stored);                                                     \
    }

ACCESSORS(fp32, float, stored, value)
ACCESSORS(fp16, uint16_t, half_get(fp16, stored), half_from(fp16, value))
ACCESSORS(bf16, uint16_t, half_get(bf16, stored), half_from(bf16, value))
ACCESSORS(fp64, double, stored, value)
ACCESSORS(int8, int8_t, stored, value)
ACCESSORS(int16, int16_t, stored, value)
ACCESSORS(int32, int32_t, stored, value)
ACCESSORS(int64, int64_t, stored, value)
ACCESSORS(uint8, uint8_t, stored, value)
ACCESSORS(uint16, uint16_t, stored, value)
ACCESSORS(uint32, uint32_t, stored, value)
ACCESSORS(uint64, uint64_t, stored, value)

static const struct {
    const char *name;
    size_t size;
    double (*get)(const void *place);
    void (*set)(void *place, double value);
    double min, end; /* an integer type holds [min, end) */
} elements[] = {
    [ELEMENT_FP32] = {"fp32", 4, get_fp32, set_fp32, 0, 0},
    [ELEMENT_TF32] = {"tf32", 4, get_fp32, set_fp32, 0, 0},
    [ELEMENT_FP16] = {"fp16", 2, get_fp16, set_fp16, 0, 0},
    [ELEMENT_BF16] = {"bf16", 2, get_bf16, set_bf16, 0, 0},
    [ELEMENT_FP64] = {"fp64", 8, get_fp64, set_fp64, 0, 0},
    [ELEMENT_INT8] = {"int8", 1, get_int8, set_int8, -0x1p7, 0x1p7},
    [ELEMENT_INT16] = {"int16", 2, get_int16, set_int16, -0x1p15, 0x1p15},
    [ELEMENT_INT32] = {"int32", 4, get_int32, set_int32, -0x1p31, 0x1p31},
    [ELEMENT_INT64] = {"int64", 8, get_int64, set_int64, -0x1p63, 0x1p63},
    [ELEMENT_UINT8] = {"uint8", 1, get_uint8, set_uint8, 0, 0x1p8},
    [ELEMENT_UINT16] = {"uint16", 2, get_uint16, set_uint16, 0, 0x1p16},
    [ELEMENT_UINT32] = {"uint32", 4, get_uint32, set_uint32, 0, 0x1p32},
    [ELEMENT_UINT64] = {"uint64", 8, get_uint64, set_uint64, 0, 0x1p64},
    [ELEMENT_BOOL] = {"bool", 1, get_uint8, set_uint8, 0, 2},
    [ELEMENT_STRING] = {"string", sizeof(char *), NULL, NULL, 0, 0},
};

const char *element_name(enum element element) {
    return elements[element].name;
}

bool element_parse(const char *name, enum element *element) {
    for (size_t i = 0; i < COUNT_OF(elements); i++)
        if (text_equal(name, elements[i].name)) {
            *element = (enum element)i;
            return true;
        }
    return false;
}

size_t element_size(enum element element) {
    return elements[element].size;
}

bool element_holds(enum element element, double value) {
    return element_is_real(element) ||
           (value >= elements[element].min && value < elements[element].end);
}

double element_get(enum element element, const void *array, size_t index) {
    return elements[element].get((const char *)array + index * elements[element].size);
}

void element_set(enum element element, void *array, size_t index, double value) {
    elements[element].set((char *)array + index * elements[element].size, value);
}
