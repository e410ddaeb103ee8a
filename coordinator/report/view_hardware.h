/* The hardware verdict as text. */
#ifndef BATCHSWEEP_REPORT_VIEW_HARDWARE_H
#define BATCHSWEEP_REPORT_VIEW_HARDWARE_H

#include <stdio.h>

#include "coordinator/analysis/decision.h"

/* Prints nothing for fewer than two classes. */
void view_hardware(const struct decisions *decisions, FILE *out);

#endif
