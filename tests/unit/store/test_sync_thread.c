#include <fcntl.h>
#include <glob.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "common/util/clock.h"
#include "tests/unit/store/fixture.h"

static atomic_bool stalls, is_stalled;

/* A double of a disk that stalls. The store is linked against this instead of the C library's. */
int fdatasync(int fd) { // NOLINT(readability-inconsistent-declaration-parameter-name)
    for (; stalls; is_stalled = true)
        clock_sleep(0.01);
    return fsync(fd);
}

static bool was_touched(const char *file) {
    struct stat info;
    return stat(file, &info) == 0 && info.st_mtime > 0;
}

UNIT_TEST(the_lease_is_renewed_while_a_sync_stalls) {
    struct results results = {0};
    struct store *store = open_store("r.h5", &results);
    stalls = true;
    commit(store, &point_type, put_point(&results, "c", 1));
    double deadline = clock_now() + 60;
    while (!is_stalled && clock_now() < deadline)
        clock_sleep(0.01);
    assert_true(is_stalled);

    glob_t owner;
    assert_int_equal(glob("r.h5.d/lease/*", 0, NULL, &owner), 0);
    assert_int_equal(utimensat(AT_FDCWD, owner.gl_pathv[0], (struct timespec[2]){0}, 0), 0);
    while (!was_touched(owner.gl_pathv[0]) && clock_now() < deadline)
        clock_sleep(0.01);
    assert_true(was_touched(owner.gl_pathv[0]));
    commit(store, &point_type, put_point(&results, "c", 2));

    stalls = false;
    close_store(store, &results);
    assert_stored("r.h5", &results);
    globfree(&owner);
    results_free(&results);
}

int main(void) {
    const struct CMUnitTest tests[] = {SCRATCH_TEST(the_lease_is_renewed_while_a_sync_stalls)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
