#include "tests/doubles/cuda/numbers.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

size_t number_size(cudaDataType type) {
    if (type == CUDA_R_16F || type == CUDA_R_16BF)
        return 2;
    return type == CUDA_R_32F ? 4 : type == CUDA_R_64F ? 8 : 0;
}

double number_round(double value, int bits) {
    int exponent;
    double fraction = frexp(value, &exponent);
    return ldexp(nearbyint(ldexp(fraction, bits)), exponent - bits);
}

static float float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* A half's exponent and fraction, moved into a float's, give 2^-112 times its value. */
static double from_half(uint32_t half) {
    double size = float_of((half & 0x7FFF) << 13) * 0x1p112;
    if (size >= 0x1p16)
        size = size == 0x1p16 ? INFINITY : NAN;
    return half & 0x8000 ? -size : size;
}

static uint16_t to_half(double value) {
    double size = fabs(value);
    uint32_t sign = signbit(value) ? 0x8000 : 0;
    if (size < 0x1p-14)
        return (uint16_t)(sign | (uint32_t)nearbyint(size * 0x1p24));
    if (!(size < 65520))
        return (uint16_t)(sign | (isnan(size) ? 0x7E00 : 0x7C00));
    return (uint16_t)(sign | bits_of((float)(number_round(size, 11) * 0x1p-112)) >> 13);
}

double number_get(cudaDataType type, const void *array, size_t index) {
    if (number_size(type) != 2)
        return type == CUDA_R_32F ? ((const float *)array)[index] : ((const double *)array)[index];
    uint32_t bits = ((const uint16_t *)array)[index];
    return type == CUDA_R_16F ? from_half(bits) : float_of(bits << 16);
}

void number_set(cudaDataType type, void *array, size_t index, double value) {
    if (type == CUDA_R_64F)
        ((double *)array)[index] = value;
    else if (type == CUDA_R_32F)
        ((float *)array)[index] = (float)value;
    else if (type == CUDA_R_16F)
        ((uint16_t *)array)[index] = to_half(value);
    else
        ((uint16_t *)array)[index] = (uint16_t)(bits_of((float)number_round(value, 8)) >> 16);
}
