#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

#include "common/util/clock.h"
#include "coordinator/store/lease.h"
#include "tests/unit/store/fixture.h"

static bool is_owned(void) {
    char *owner = store_owner("r.h5");
    bool owned = owner != NULL;
    free(owner);
    return owned;
}

static void assert_in_use(const char *owner) {
    struct error error = {0};
    assert_null(lease_take("r.h5", &error));
    assert_int_equal(error.status, STATUS_BAD_INPUT);
    assert_contains(error.message, "is in use");
    assert_contains(error.message, owner);
}

static void assert_free_to_take(void) {
    struct error error = {0};
    struct lease *lease = lease_take("r.h5", &error);
    assert_done(lease, &error);
    assert_true(is_owned());
    lease_release(lease);
    assert_false(file_exists("r.h5.d/lease"));
}

/* Changes one key of the owner file. Returns its path, to be freed. */
static char *edit_owner_file(const char *key, cJSON *value) {
    glob_t found;
    assert_int_equal(glob("r.h5.d/lease/*", 0, NULL, &found), 0);
    char *file = text_copy(found.gl_pathv[0]);
    globfree(&found);
    struct text text = read_whole(file);
    cJSON *owner = cJSON_Parse(text.data);
    json_set(owner, key, value);
    char *changed = json_print(owner);
    write_whole(file, changed, strlen(changed));
    free(changed);
    cJSON_Delete(owner);
    free(text.data);
    return file;
}

static void move_owner_elsewhere(time_t silent_s) {
    char *file = edit_owner_file("host", cJSON_CreateString("elsewhere"));
    struct timespec then = {.tv_sec = time(NULL) - silent_s}, times[] = {then, then};
    assert_int_equal(utimensat(AT_FDCWD, file, times, 0), 0);
    free(file);
}

/* A child that took the lease and ended, and that nobody has waited for. */
static pid_t leave_zombie_owner(void) {
    mkdir("r.h5.d", 0777);
    pid_t child = fork();
    if (child == 0)
        _exit(!lease_take("r.h5", &(struct error){0}));
    siginfo_t end;
    assert_int_equal(waitid(P_PID, (id_t)child, &end, WEXITED | WNOWAIT), 0);
    assert_int_equal(end.si_status, 0);
    return child;
}

static void leave_dead_owner(void) {
    waitpid(leave_zombie_owner(), NULL, 0);
}

UNIT_TEST(a_live_run_refuses_a_second_from_here_or_elsewhere) {
    struct results results = {0};
    setenv("SLURM_JOB_ID", "77", true);
    struct store *store = open_store("r.h5", &results);
    assert_true(is_owned());
    assert_in_use("Slurm job 77");
    move_owner_elsewhere(0);
    assert_in_use("on elsewhere"); /* by its heartbeat, though the job is the same */
    unsetenv("SLURM_JOB_ID");
    move_owner_elsewhere(3600);
    assert_in_use("on elsewhere"); /* and though the clocks differ */
    close_store(store, NULL);
    assert_false(is_owned());
    results_free(&results);
}

UNIT_TEST(an_owner_that_died_here_is_known_dead_while_its_heartbeat_is_fresh) {
    pid_t zombie = leave_zombie_owner();
    assert_false(is_owned());
    waitpid(zombie, NULL, 0);
    assert_false(is_owned());
    free(edit_owner_file("pid", cJSON_CreateNumber(getppid()))); /* its id was used again */
    free(edit_owner_file("start", cJSON_CreateNumber(-5)));
    assert_false(is_owned());
    assert_free_to_take();
}

UNIT_TEST(a_copied_lease_counts_as_free) {
    struct results results = {0};
    struct store *store = open_store("r.h5", &results);
    free(edit_owner_file("folder", cJSON_CreateString("1")));
    assert_false(is_owned());
    close_store(store, NULL);
    results_free(&results);
}

UNIT_TEST(an_owner_elsewhere_is_dead_once_its_lease_expires) {
    leave_dead_owner();
    move_owner_elsewhere(0);
    assert_true(is_owned());
    double begun = clock_now();
    move_owner_elsewhere(LEASE_EXPIRY_S - 3);
    assert_free_to_take();
    assert_true(clock_now() - begun > 2);
}

UNIT_TEST(an_owner_that_was_taken_over_stops_writing) {
    struct results old = {0}, new = {0};
    struct store *evicted = open_store("r.h5", &old);
    free(edit_owner_file("start", cJSON_CreateNumber(-5)));
    struct store *successor = open_store("r.h5", &new);
    commit(successor, &point_type, put_point(&new, "new", 1));

    struct error error = {0}, at_close = {0};
    store_note(evicted, &point_type, put_point(&old, "old", 1));
    for (int tries = 0; tries < 600 && store_commit(evicted, &error); tries++)
        clock_sleep(0.05);
    assert_contains(error.message, "took the file over");
    assert_false(store_close(evicted, &old, &at_close));
    assert_false(file_exists("r.h5"));
    assert_true(is_owned());
    assert_stored("r.h5", &new);
    close_store(successor, NULL);
    results_free(&old);
    results_free(&new);
}

enum {
    RACERS = 6,
    RACES = 20
};

/* Waits for the start, says whether it won, and holds on until the end. */
static void race(const int start[2], const int outcomes[2], const int end[2]) {
    char byte;
    close(start[1]);
    close(end[1]);
    bool started = read(start[0], &byte, 1) == 0;
    char won = (char)(started && lease_take("r.h5", &(struct error){0}));
    _exit(write(outcomes[1], &won, 1) != 1 || read(end[0], &byte, 1) != 0);
}

UNIT_TEST(of_many_processes_exactly_one_wins) {
    mkdir("r.h5.d", 0777);
    /* Each race but the first is for the lease that the last one's dead winner left. */
    for (int round = 0; round < RACES; round++) {
        int start[2] = {0}, outcomes[2] = {0}, end[2] = {0}, winners = 0;
        assert_false(pipe(start) || pipe(outcomes) || pipe(end));
        for (int i = 0; i < RACERS; i++)
            if (fork() == 0)
                race(start, outcomes, end);
        close(start[1]);
        close(outcomes[1]);
        char won;
        for (int i = 0; i < RACERS && read(outcomes[0], &won, 1) == 1; i++)
            winners += won;
        close(end[1]);
        while (wait(NULL) > 0)
            continue;
        close(start[0]);
        close(outcomes[0]);
        close(end[0]);
        assert_int_equal(winners, 1);
    }
}

int main(void) {
    unsetenv("SLURM_JOB_ID");
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_live_run_refuses_a_second_from_here_or_elsewhere),
        SCRATCH_TEST(an_owner_that_died_here_is_known_dead_while_its_heartbeat_is_fresh),
        SCRATCH_TEST(a_copied_lease_counts_as_free),
        SCRATCH_TEST(an_owner_elsewhere_is_dead_once_its_lease_expires),
        SCRATCH_TEST(an_owner_that_was_taken_over_stops_writing),
        SCRATCH_TEST(of_many_processes_exactly_one_wins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
