/* Extracts the reason from an error of ONNX Runtime, which starts with the node, the source file
 * in which the library was built, a C++ signature and the condition that failed. */
#ifndef BATCHSWEEP_ONNX_REASON_H
#define BATCHSWEEP_ONNX_REASON_H

/* One line, with the node after the reason. The caller frees it. */
char *reason_extract(const char *message);

#endif
