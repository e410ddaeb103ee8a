#include "common/records/model_kind.h"

const struct model_kind_info model_kinds[] = {
    [MODEL_ONNX] = {"onnx", .is_file = true, .takes_inputs = true},
    [MODEL_BMM] = {"bmm", .dtype = "fp32"},
    [MODEL_MLP] = {"mlp", .dtype = "fp32", .tensor_parallel = true},
    [MODEL_ALLREDUCE] = {"allreduce", .dtype = "fp32", .linked = true, .moves_bytes = true},
    [MODEL_PYTHON] = {"python", .takes_inputs = true, .in_python = true, .takes_options = true},
    [MODEL_COMMAND] = {"command", .is_command = true, .takes_inputs = true, .takes_options = true,
                       .own_probe = true, .tensor_parallel = true},
    [MODEL_COPY] = {"copy", .dtype = "fp32", .moves_bytes = true},
    [MODEL_HUB] = {"hub", .dtype = "fp32", .takes_inputs = true, .in_python = true},
    [MODEL_SERVER] = {"server", .is_command = true, .tensor_parallel = true},
};
