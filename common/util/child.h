/* Short-lived child processes, and the environment. */
#ifndef BATCHSWEEP_UTIL_CHILD_H
#define BATCHSWEEP_UTIL_CHILD_H

#include "common/util/text.h"

/* Appends this process's environment, without the MPI launcher's variables. With those, a child
 * that uses MPI would try to join this job. */
void child_environment(struct strings *variables);

/* 0 if the variable is not set. */
double environment_number(const char *name);

/* The user's interpreter: BATCHSWEEP_PYTHON, else python3. A path is made absolute, since probes
 * start in other folders. The caller frees it. */
char *child_python(void);

/* Runs argv[0], found through PATH, and appends its stdout to `output`. A child that cannot start,
 * outlasts the time-out or does not exit with 0 is an error, which quotes its stderr. */
bool child_capture(char *const *argv, double timeout_s, struct text *output, struct error *error);

/* "exited with status 3" or "died of SIGSEGV". The caller frees it. */
char *child_describe_end(int wait_status);

#endif
