/* Enough of libnvinfer and libnvonnxparser for TensorRT's provider to load. */
#include "tests/doubles/idle_cuda/idle.h"

RETURNS(getInferLibVersion, 101601)
UNUSED(createInferBuilder_INTERNAL)
UNUSED(createInferRefitter_INTERNAL)
UNUSED(createInferRuntime_INTERNAL)
UNUSED(createNvOnnxParserRefitter_INTERNAL)
UNUSED(createNvOnnxParser_INTERNAL)

DOES_NOTHING(any_method)

/* A C++ object, all of whose methods find no plugin. */
void *getPluginRegistry(void);
void *getPluginRegistry(void) {
    static int (*methods[64])(void), (**object)(void) = methods;
    for (size_t i = 0; i < sizeof methods / sizeof *methods; i++)
        methods[i] = any_method;
    return (void *)&object;
}
