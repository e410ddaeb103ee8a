/* Writes the models to a Triton model repository, which may hold other models already. */
#ifndef BATCHSWEEP_EXPORT_REPOSITORY_H
#define BATCHSWEEP_EXPORT_REPOSITORY_H

#include "coordinator/export/deployment.h"

/* Writes each deployment that has a name, or none if one of the names is taken. They are put
 * together in a hidden folder and then renamed, so no model is ever seen half written. */
bool repository_write(const struct deployments *deployments, const char *folder,
                      struct error *error);

#endif
