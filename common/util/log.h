/* Messages for the user on stderr, with control characters replaced. */
#ifndef BATCHSWEEP_UTIL_LOG_H
#define BATCHSWEEP_UTIL_LOG_H

#include "common/util/error.h"

/* Whether stderr is a terminal, directly or through mpirun. */
bool log_is_terminal(void);

void log_line(const char *prefix, const char *format, ...) PRINTF_LIKE(2);
#define log_info(...) log_line("", __VA_ARGS__)
#define log_warning(...) log_line("warning: ", __VA_ARGS__)

/* Prints the error and returns its exit status. */
enum status log_error(const struct error *error);

#endif
