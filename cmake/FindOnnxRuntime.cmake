# Finds ONNX Runtime under ONNXRUNTIME_ROOT (a variable or in the environment), .deps/onnxruntime,
# the active conda environment or the usual prefixes. Sets OnnxRuntime_FOUND, OnnxRuntime_INCLUDE_DIR
# and, where there is one, OnnxRuntime_LIBRARY. The library is opened at run time and never linked,
# so its folder is in no target's RPATH.

set(roots ${ONNXRUNTIME_ROOT} $ENV{ONNXRUNTIME_ROOT} ${PROJECT_SOURCE_DIR}/.deps/onnxruntime
          $ENV{CONDA_PREFIX})
find_path(OnnxRuntime_INCLUDE_DIR onnxruntime_c_api.h HINTS ${roots} PATHS /opt/onnxruntime
          PATH_SUFFIXES include include/onnxruntime include/onnxruntime/core/session
                        onnxruntime onnxruntime/core/session)
find_library(OnnxRuntime_LIBRARY NAMES onnxruntime libonnxruntime.so.1 NAMES_PER_DIR HINTS ${roots}
             PATHS /opt/onnxruntime PATH_SUFFIXES lib lib64)

if(OnnxRuntime_INCLUDE_DIR)
  file(STRINGS ${OnnxRuntime_INCLUDE_DIR}/onnxruntime_c_api.h line REGEX "^#define ORT_API_VERSION ")
  string(REGEX REPLACE "[^0-9]*([0-9]+).*" "1.\\1" OnnxRuntime_VERSION "${line}")
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(OnnxRuntime REQUIRED_VARS OnnxRuntime_INCLUDE_DIR
                                  VERSION_VAR OnnxRuntime_VERSION)
