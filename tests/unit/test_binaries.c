/* Finding the file behind a mapping, and keeping track of mappings. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "daemon/symbols/address_space.h"
#include "daemon/symbols/binary_private.h"
#include "tests/unit/workshop.h"

#define BUILD_LIBRARY "$CC -shared -fPIC \"$SAMPLES/library.c\" "
#define BUILD_PROGRAM "$CC \"$SAMPLES/program.c\" "
#define NO_PROCESS INT32_MAX

static uint64_t inode_of(const char *name)
{
    struct stat status;

    assert_int_equal(stat(name, &status), 0);
    return status.st_ino;
}

/* Opens a file of the workshop, for a process that has ended. A build id here is 4 equal bytes. */
static struct binary *open_file(struct binary_set *set, const char *name, uint64_t inode,
                                uint8_t id_byte)
{
    char *path = text_format("%s/%s", getenv("WORKSHOP"), name);
    struct mapped_file file = {.path = path, .inode = inode, .build_id_size = id_byte ? 4 : 0};

    memset(file.build_id, id_byte, file.build_id_size);
    struct binary *binary = binary_set_open(set, NO_PROCESS, &file);
    free(path);
    return binary;
}

UNIT_TEST(test_one_content_is_one_binary)
{
    struct binary_set *set = binary_set_create();

    workshop_run(BUILD_LIBRARY "-Wl,--build-id=0xabababab -o a && cp a copy && strip a -o small");
    struct binary *binary = open_file(set, "a", 0, 0xab);
    assert_int_equal(binary_class(binary), BINARY_DYNAMIC);
    assert_string_equal(binary_build_id(binary), "abababab");
    assert_int_equal(binary_index(binary), 0);
    assert_ptr_equal(open_file(set, "a", inode_of("a"), 0), binary);
    assert_ptr_equal(open_file(set, "copy", inode_of("copy"), 0), binary);
    assert_ptr_equal(open_file(set, "copy", 0, 0xab), binary);
    assert_int_equal(binary_index(open_file(set, "small", 0, 0xab)), 1);

    workshop_run("rm a copy");
    assert_ptr_equal(open_file(set, "a (deleted)", 0, 0xab), binary);
    binary_set_destroy(set);
}

UNIT_TEST(test_another_file_at_the_path_is_refused)
{
    struct binary_set *set = binary_set_create();

    workshop_run(BUILD_LIBRARY "-Wl,--build-id=0xabababab -o a");
    struct binary *missing = open_file(set, "a", inode_of("a"), 0xcd);
    assert_int_equal(binary_class(missing), BINARY_UNREADABLE);
    assert_string_equal(binary_build_id(missing), "cdcdcdcd");
    assert_ptr_equal(open_file(set, "a", inode_of("a"), 0xcd), missing);
    assert_int_equal(binary_class(open_file(set, "a", inode_of("a") + 1, 0)), BINARY_UNREADABLE);
    assert_int_equal(binary_class(open_file(set, "a (deleted)", inode_of("a"), 0)),
                     BINARY_UNREADABLE);
    binary_set_destroy(set);
}

UNIT_TEST(test_name_may_end_like_that_of_a_deleted_file)
{
    struct binary_set *set = binary_set_create();

    workshop_run(BUILD_LIBRARY "-o 'a (deleted)'");
    struct binary *binary = open_file(set, "a (deleted)", inode_of("a (deleted)"), 0);
    assert_int_equal(binary_class(binary), BINARY_DYNAMIC);
    assert_true(text_ends_with(binary_path(binary), "/a (deleted)"));
    binary_set_destroy(set);
}

UNIT_TEST(test_files_are_told_apart_by_class)
{
    static const struct {
        const char *name;
        enum binary_class class;
    } files[] = {
        {"dynamic", BINARY_DYNAMIC}, {"static", BINARY_STATIC},     {"static-pie", BINARY_STATIC},
        {"foreign", BINARY_FOREIGN}, {"script", BINARY_UNREADABLE}, {"empty", BINARY_UNREADABLE},
        {"pipe", BINARY_UNREADABLE}, {".", BINARY_UNREADABLE},
    };
    struct binary_set *set = binary_set_create();

    workshop_run(BUILD_PROGRAM "-o dynamic && " BUILD_PROGRAM "-static -o static && " BUILD_PROGRAM
                               "-fPIE -static-pie -o static-pie");
    workshop_run("objcopy -I binary -O elf32-little dynamic foreign");
    workshop_run("echo '#!/bin/sh' >script && touch empty && mkfifo pipe");
    for (size_t index = 0; index < LENGTH(files); index++) {
        const char *name = files[index].name;

        assert_int_equal(binary_class(open_file(set, name, inode_of(name), 0)), files[index].class);
    }
    binary_set_destroy(set);
}

UNIT_TEST(test_deleted_program_is_found_through_its_process)
{
    struct binary_set *set = binary_set_create();
    struct address_space space = {0};
    siginfo_t ended;
    size_t found = 0;
    int status;

    workshop_run(BUILD_PROGRAM "-o program");
    pid_t pid = fork();
    if (pid == 0) {
        execl("./program", "program", NULL);
        _exit(errno);
    }
    assert_int_equal(waitpid(pid, &status, WUNTRACED), pid);
    if (WIFEXITED(status) && WEXITSTATUS(status) == ENOEXEC) {
        print_message("this processor cannot run the program, as under an emulator\n");
        skip();
    }
    assert_int_equal(unlink("program"), 0);
    int code = address_space_read(&space, set, pid);
    kill(pid, SIGKILL);
    assert_int_equal(code, 0);

    /* Reading fails from the moment it has ended, and changes nothing. */
    assert_int_equal(waitid(P_PID, (id_t)pid, &ended, WEXITED | WNOWAIT), 0);
    assert_int_equal(address_space_read(&space, set, pid), -ESRCH);
    assert_int_equal(waitpid(pid, NULL, 0), pid);
    assert_int_equal(address_space_read(&space, set, pid), -ENOENT);

    array_for_each(mapping, &space.mappings) {
        found += text_ends_with(binary_path(mapping->binary), "/program") &&
                 binary_class(mapping->binary) == BINARY_DYNAMIC;
    }
    assert_int_equal(found, 1);
    address_space_finish(&space);
    binary_set_destroy(set);
}

UNIT_TEST(test_address_space_agrees_with_a_plain_array)
{
    static struct binary binaries[4];
    uint64_t seed = 1;

    for (int round = 0; round < 200; round++) {
        struct code_location model[100];
        struct address_space space = {0};
        struct address_space copy = {0};

        for (uint64_t address = 0; address < LENGTH(model); address++)
            model[address] = (struct code_location){.offset = address};
        for (int step = 0; step < 40; step++) {
            struct mapping mapping = {.start = unit_random(&seed, 70)};

            mapping.end = mapping.start + unit_random(&seed, 30);
            mapping.offset = unit_random(&seed, 1000);
            mapping.binary = &binaries[unit_random(&seed, LENGTH(binaries))];
            address_space_map(&space, &mapping);
            for (uint64_t at = 0; at < mapping.end - mapping.start; at++)
                model[mapping.start + at] =
                    (struct code_location){mapping.binary, mapping.offset + at};

            address_space_copy(&copy, &space);
            for (uint64_t address = 0; address < LENGTH(model); address++) {
                struct code_location location = address_space_locate(&copy, address);

                assert_memory_equal(&location, &model[address], sizeof(location));
            }
        }
        address_space_finish(&space);
        address_space_finish(&copy);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORKSHOP_TEST(test_one_content_is_one_binary),
        WORKSHOP_TEST(test_another_file_at_the_path_is_refused),
        WORKSHOP_TEST(test_name_may_end_like_that_of_a_deleted_file),
        WORKSHOP_TEST(test_files_are_told_apart_by_class),
        WORKSHOP_TEST(test_deleted_program_is_found_through_its_process),
        cmocka_unit_test(test_address_space_agrees_with_a_plain_array),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
