/* The types of a tensor's elements, and their conversion from and to double. */
#ifndef BATCHSWEEP_KIT_ELEMENT_H
#define BATCHSWEEP_KIT_ELEMENT_H

#include <stdbool.h>
#include <stddef.h>

enum element {
    ELEMENT_FP32,
    ELEMENT_TF32, /* stored as fp32 */
    ELEMENT_FP16,
    ELEMENT_BF16,
    ELEMENT_FP64,
    ELEMENT_INT8,
    ELEMENT_INT16,
    ELEMENT_INT32,
    ELEMENT_INT64,
    ELEMENT_UINT8,
    ELEMENT_UINT16,
    ELEMENT_UINT32,
    ELEMENT_UINT64,
    ELEMENT_BOOL,
    ELEMENT_STRING, /* a `const char *`, which has no value as a double */
};

/* The floating-point types have the names of common/records/dtype.h. */
const char *element_name(enum element element);
bool element_parse(const char *name, enum element *element);

size_t element_size(enum element element);

static inline bool element_is_real(enum element element) {
    return element <= ELEMENT_FP64;
}

/* Whether the value is in the type's range. Always true for a floating-point type. */
bool element_holds(enum element element, double value);

/* The array need not be aligned. Reals are rounded to nearest, ties to even; an integer type must
 * hold the value. */
double element_get(enum element element, const void *array, size_t index);
void element_set(enum element element, void *array, size_t index, double value);

#endif
