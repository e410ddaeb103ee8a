#include "common/util/child.h"
#include "tests/unit/unit.h"

static void assert_fails(char *const *argv, double timeout_s, const char *message) {
    struct text output = {0};
    struct error error = {0};
    assert_false(child_capture(argv, timeout_s, &output, &error));
    assert_string_equal(error.message, message);
    free(output.data);
}

UNIT_TEST(stdout_is_captured_while_stderr_fills_its_pipe) {
    struct text output = {0};
    char *argv[] = {"sh", "-c", "head -c 200000 /dev/zero >&2; cat; echo done", NULL};
    assert_true(child_capture(argv, 100, &output, &(struct error){0}));
    assert_made(output.data, "done\n");
}

UNIT_TEST(each_way_to_fail_is_told) {
    assert_fails((char *[]){"sh", "-c", "echo why >&2; exit 3", NULL}, 100,
                 "sh exited with status 3: why");
    assert_fails((char *[]){"sh", "-c", "kill -KILL $$", NULL}, 100, "sh died of SIGKILL");
    assert_fails((char *[]){"sleep", "100", NULL}, 0.1, "sleep gave no answer in 0.1 s");
    assert_fails((char *[]){"/no/such", NULL}, 100,
                 "/no/such cannot be started: No such file or directory");
}

UNIT_TEST(only_the_launchers_variables_are_dropped) {
    struct strings variables = {0};
    setenv("OMPI_COMM_WORLD_RANK", "1", true);
    setenv("PMIX_RANK", "1", true);
    setenv("OMP_NUM_THREADS", "1", true);
    setenv("SLURM_JOB_ID", "1", true);
    child_environment(&variables);
    assert_false(strings_has(&variables, "OMPI_COMM_WORLD_RANK=1"));
    assert_false(strings_has(&variables, "PMIX_RANK=1"));
    assert_true(strings_has(&variables, "OMP_NUM_THREADS=1"));
    assert_true(strings_has(&variables, "SLURM_JOB_ID=1"));
    strings_free(&variables);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stdout_is_captured_while_stderr_fills_its_pipe),
        cmocka_unit_test(each_way_to_fail_is_told),
        cmocka_unit_test(only_the_launchers_variables_are_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
