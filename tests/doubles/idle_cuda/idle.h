/* Defines calls without their prototypes, for a library whose caller only checks the status. */
#ifndef BATCHSWEEP_DOUBLES_IDLE_H
#define BATCHSWEEP_DOUBLES_IDLE_H

#include "tests/doubles/cuda/machine.h"

#define RETURNS(name, status)                                                                      \
    int name(void);                                                                                \
    int name(void) {                                                                               \
        return status;                                                                             \
    }

#define DOES_NOTHING(name) RETURNS(name, 0)

/* With GPU_DOUBLE_FAULT at this call, it returns GPU_DOUBLE_STATUS. */
#define MAY_FAIL(name) RETURNS(name, machine_fault(#name) ? (int)machine_number("STATUS", 1) : 0)

/* The provider binds it, but no test should reach it. */
#define UNUSED(name) RETURNS(name, (machine_misuse("the double lacks " #name), 1))

#endif
