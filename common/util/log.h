/* Messages for the user on stderr, with control characters replaced. */
#ifndef BATCHSWEEP_UTIL_LOG_H
#define BATCHSWEEP_UTIL_LOG_H

#include "common/util/error.h"

/* Whether stderr is a terminal, directly or through mpirun. */
bool log_is_terminal(void);

void log_info(const char *format, ...) PRINTF_LIKE(1);
void log_warning(const char *format, ...) PRINTF_LIKE(1);

/* Prints the error and returns its exit status. */
enum status log_error(const struct error *error);

#endif
