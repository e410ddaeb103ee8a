/* Forms of ONNX Runtime's errors that a build for the CPU does not give in the system tests. */
#include "tests/unit/unit.h"
#include "worker/probes/onnx/reason.h"

static void assert_reason(const char *message, const char *expected) {
    char *reason = reason_extract(message);
    assert_string_equal(reason, expected);
    free(reason);
}

UNIT_TEST(templates_and_lambdas_are_part_of_a_signature) {
    assert_reason(
        "/src/cuda_call.cc:123 std::conditional_t<THRW, void, ort::Status> "
        "ort::CudaCall(ERRTYPE, const char*) [with ERRTYPE = cudaError; bool THRW = true] "
        "CUDA failure 700: illegal access ; GPU=0 ; file=/src/a.cc ; line=7 ; expr=f(g(a), b);",
        "CUDA failure 700: illegal access ; GPU=0 ; expr=f();");
    assert_reason("Exception during initialization: /src/a.h:5 ort::Op<T>::Compute(int) "
                  "const::<lambda(int, int)> n > 0 was false. No rows (of 3)\n",
                  "No rows (of 3)");
    assert_reason("/src/a.cc:9 virtual void ort::Op::operator()(int) const Bad axis", "Bad axis");
}

UNIT_TEST(the_innermost_node_is_named) {
    assert_reason("Non-zero status code returned while running If node. Name:'if' Status Message: "
                  "Non-zero status code returned while running MatMul node. Name:'/it's/mm' Status "
                  "Message: matmul_helper.h:59 Compute MatMul dimension mismatch",
                  "MatMul dimension mismatch (in MatMul node \"/it's/mm\")");
}

UNIT_TEST(nothing_is_dropped_that_may_be_the_reason) {
    assert_reason("/src/a.cc:9 ort::Op::Op(int) p == 1 was false. \n", "p == 1 was false.");
    assert_reason("/src/a.cc:9 no signature here", "no signature here");
    assert_reason("Got: 2 Expected: 1\n Please fix it.", "Got: 2 Expected: 1 Please fix it.");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(templates_and_lambdas_are_part_of_a_signature),
        cmocka_unit_test(the_innermost_node_is_named),
        cmocka_unit_test(nothing_is_dropped_that_may_be_the_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
