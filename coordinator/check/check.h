/* `batchsweep check`: the curves that a sweep of the spec would measure on this host. */
#ifndef BATCHSWEEP_CHECK_CHECK_H
#define BATCHSWEEP_CHECK_CHECK_H

#include "common/spec/spec.h"
#include "coordinator/output/format.h"

void check_print_plan(const struct spec *spec, enum format format);

#endif
