/* The `export` command: a Triton model repository for the winners. */
#ifndef BATCHSWEEP_EXPORT_EXPORT_H
#define BATCHSWEEP_EXPORT_EXPORT_H

#include "coordinator/export/deployment.h"
#include "coordinator/output/format.h"

/* Writes the repository and says what it holds. The goal's bound is NAN if there is none. The
 * status is a finding if nothing of some model could be exported. */
enum status export_repository(const struct results *results, const struct strings *result_files,
                              const struct decisions *decisions, const struct tuning_goal *goal,
                              const char *folder, enum format format, struct error *error);

#endif
