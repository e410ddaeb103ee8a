/* Lets a C probe use what pip installed in the user's Python environment. Those libraries find each
 * other only through LD_LIBRARY_PATH, which the loader reads once, so the probe adds their folders
 * and executes itself again. No other process's library path changes. */
#ifndef BATCHSWEEP_PIP_PIP_H
#define BATCHSWEEP_PIP_PIP_H

/* The first call of main. It may restart the program. A Python that does not answer has nothing. */
void pip_use_libraries(char **argv);

/* The path of the environment's libonnxruntime.so, or NULL. */
const char *pip_onnxruntime(void);

/* Where libraries were looked for, to follow "not found". The caller frees it. */
char *pip_describe_search(void);

#endif
