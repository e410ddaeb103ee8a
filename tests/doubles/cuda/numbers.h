/* The doubles' number formats, written apart from the probes' so that they check each other. */
#ifndef BATCHSWEEP_DOUBLES_NUMBERS_H
#define BATCHSWEEP_DOUBLES_NUMBERS_H

#include <library_types.h>
#include <stddef.h>

/* 0 for a type that the doubles lack. */
size_t number_size(cudaDataType type);

double number_get(cudaDataType type, const void *array, size_t index);
void number_set(cudaDataType type, void *array, size_t index, double value);

/* Rounds to so many significant bits, ties to even. */
double number_round(double value, int bits);

#endif
