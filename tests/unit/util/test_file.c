#include <sys/stat.h>
#include <unistd.h>

#include "common/util/file.h"
#include "tests/unit/unit.h"

static void assert_holds(const char *path, const char *expected) {
    struct text text = {0};
    assert_true(file_read(path, strlen(expected), &text, &(struct error){0}));
    assert_made(text.data, expected);
}

static void assert_unreadable(const char *path, const char *message) {
    struct text text = {0};
    struct error error = {0};
    assert_false(file_read(path, 1 << 20, &text, &error));
    assert_string_equal(error.message, message);
    free(text.data);
}

/* Each test removes what it made, so the folder's removal shows that nothing else was left. */
static char *enter_folder(void) {
    char *folder = text_copy("/tmp/batchsweep-test-XXXXXX");
    assert_true(mkdtemp(folder) && chdir(folder) == 0);
    return folder;
}

static void leave_folder(char *folder) {
    assert_true(chdir("/") == 0 && rmdir(folder) == 0);
    free(folder);
}

UNIT_TEST(a_failed_read_names_the_path_and_the_cause) {
    assert_unreadable("/dev/zero", "/dev/zero: larger than the limit of 1 MiB");
    assert_unreadable("/", "/: cannot be read: Is a directory");
    assert_unreadable("/no/such", "/no/such: cannot be read: No such file or directory");
}

UNIT_TEST(replacing_follows_a_link_and_leaves_nothing_beside) {
    char *folder = enter_folder();
    struct error error = {0};
    assert_true(file_replace("file", "longer", 6, &error));
    assert_int_equal(symlink("file", "link"), 0);
    assert_true(file_replace("link", "new", 3, &error));
    assert_holds("file", "new");
    assert_true(unlink("link") == 0 && unlink("file") == 0);
    leave_folder(folder);
}

UNIT_TEST(a_failed_replacement_keeps_the_old_file) {
    char *folder = enter_folder();
    struct error error = {0};
    assert_true(file_replace("file", "old", 3, &error));
    assert_int_equal(mkdir("file.partial", 0700), 0);
    assert_false(file_replace("file", "new", 3, &error));
    assert_int_equal(error.status, STATUS_CANNOT_WRITE);
    assert_holds("file", "old");
    assert_true(rmdir("file.partial") == 0 && unlink("file") == 0);
    leave_folder(folder);
}

UNIT_TEST(folders_are_made_unless_a_file_is_in_the_way) {
    char *folder = enter_folder();
    struct error error = {0};
    assert_true(file_make_folders("a/b/", &error) && file_make_folders("a/b", &error));
    assert_true(file_replace("a/b/file", "", 0, &error));
    assert_false(file_make_folders("a/b/file/c", &error));
    assert_string_equal(error.message, "a/b/file: is not a folder");
    assert_true(unlink("a/b/file") == 0 && rmdir("a/b") == 0 && rmdir("a") == 0);
    leave_folder(folder);
}

UNIT_TEST(paths_are_joined_and_split) {
    assert_made(path_join("a", "b"), "a/b");
    assert_made(path_join("/", "b"), "/b");
    assert_made(path_join("a", "/b"), "/b");
    assert_made(path_folder("a/b/c"), "a/b");
    assert_made(path_folder("/a"), "/");
    assert_made(path_folder("a"), ".");
    assert_int_equal(chdir("/"), 0);
    assert_made(path_absolute("a"), "/a");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_read_names_the_path_and_the_cause),
        cmocka_unit_test(replacing_follows_a_link_and_leaves_nothing_beside),
        cmocka_unit_test(a_failed_replacement_keeps_the_old_file),
        cmocka_unit_test(folders_are_made_unless_a_file_is_in_the_way),
        cmocka_unit_test(paths_are_joined_and_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
