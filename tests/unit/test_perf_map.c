/* Reads perf maps as they grow, change and go wrong, and takes their labels apart. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/jit/label.h"
#include "daemon/jit/map_file.h"
#include "shared/util/text.h"
#include "tests/unit/unit.h"

#define MAP_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static int fd;
static struct map_file *file;

static int set_up(void **state UNUSED)
{
    fd = memfd_create("map", MFD_CLOEXEC);
    file = map_file_create(fd);
    return fd < 0;
}

static int tear_down(void **state UNUSED)
{
    map_file_destroy(file);
    return 0;
}

static void append(const char *text)
{
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    assert_true(map_file_read(file, UINT64_MAX));
}

static void empty(void)
{
    assert_int_equal(ftruncate(fd, 0), 0);
    assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
}

static void assert_label(uint64_t address, const char *expected)
{
    const struct map_file_entry *entry = map_file_find(file, address);
    char *label = entry ? map_file_label(file, entry) : NULL;

    assert_string_equal(label ?: "(none)", expected ?: "(none)");
    free(label);
}

UNIT_TEST(test_entry_holds_its_first_byte_to_its_last)
{
    append("1000 10 plain name\n0x00007f00000003f0 0x0000000000001000\tlike Java's\r\n");
    assert_label(0xfff, NULL);
    assert_label(0x1000, "plain name");
    assert_label(0x100f, "plain name");
    assert_label(0x1010, NULL);
    assert_label(0x7f00000013ef, "like Java's");
    assert_label(0x7f00000013f0, NULL);
    assert_false(map_file_read(file, UINT64_MAX));
}

UNIT_TEST(test_later_line_wins_where_two_overlap)
{
    append("1000 100 old\n");
    append("1040 10 new\n");
    assert_label(0x1040, "new");
    assert_label(0x1050, "old");
}

UNIT_TEST(test_line_counts_once_it_is_whole)
{
    append("1000 10 ha");
    assert_label(0x1000, NULL);
    append("lf\n");
    assert_label(0x1000, "half");
    assert_int_equal(map_file_health(file).malformed_lines, 0);
}

UNIT_TEST(test_map_that_is_written_anew_replaces_the_old)
{
    append("1000 10 first\n");
    empty();
    append("2000 10 second, and longer\n");
    assert_label(0x1000, NULL);
    assert_label(0x2000, "second, and longer");
    empty();
    append("3000 10 short\n");
    assert_label(0x2000, NULL);
    assert_label(0x3000, "short");
}

UNIT_TEST(test_bad_lines_are_counted_and_skipped)
{
    char *endless = text_format("5000 10 %0200000d\n", 0);

    append("junk\n1000\n1000 10\n1000 10 \n-1000 10 signed\n1000 1g name\n"
           "ffffffffffffffff 2 wraps\n1000 ffffffff huge\n\n1000 0 empty\n");
    append(endless);
    append("2000 10 good\n");
    assert_int_equal(map_file_health(file).malformed_lines, 9);
    assert_label(0x1000, NULL);
    assert_label(0x5000, NULL);
    assert_label(0x2000, "good");
    free(endless);
}

UNIT_TEST(test_large_map_is_read_in_parts)
{
    for (unsigned i = 0; i < 20000; i++)
        dprintf(fd, "%x 10 f%u\n", i * 16, i);
    map_file_read(file, 1);
    assert_false(map_file_is_read(file));
    while (map_file_read(file, 1))
        continue;
    assert_true(map_file_is_read(file));
    for (uint64_t i = 0; i < 20000; i++)
        assert_int_equal(map_file_find(file, i * 16 + 15)->start, i * 16);
    assert_label(19999 * UINT64_C(16), "f19999");
}

UNIT_TEST(test_index_is_capped_and_keeps_the_early_lines)
{
    for (uint64_t i = 1; i <= 100; i++)
        dprintf(fd, "%lx 1000000 wide\n", (unsigned long)i << 24);
    append("10 10 late\n");
    assert_true(map_file_health(file).is_capped);
    assert_label(1 << 24, "wide");
    assert_label(0x10, NULL);
}

UNIT_TEST(test_endless_file_is_capped)
{
    assert_int_equal(ftruncate(fd, (off_t)1 << 40), 0);
    map_file_read(file, UINT64_MAX);
    assert_true(map_file_health(file).is_capped);
}

UNIT_TEST(test_labels_give_name_file_and_line)
{
    static const struct {
        const char *text, *name, *file;
        enum runtime runtime;
        uint32_t line;
    } cases[] = {
        {"py::Solver.step:/a b/c:d.py", "Solver.step", "/a b/c:d.py", RUNTIME_OTHER, 0},
        {"py::<module>:/a/job.py", "job.py:<module>", "/a/job.py", RUNTIME_OTHER, 0},
        {"py::", "py::", "", RUNTIME_OTHER, 0},
        {"long[] a.B$C.step(long, int)", "a.B$C.step", "", RUNTIME_JAVA, 0},
        {"StubRoutines (1)", "StubRoutines (1)", "", RUNTIME_JAVA, 0},
        {"long a.B.step(long)", "long a.B.step(long)", "", RUNTIME_OTHER, 0},
        {"JS:*step /a b/job.js:12:14", "step", "/a b/job.js", RUNTIME_NODE, 12},
        {"JS:~ /a/job.js:1:1", "job.js:<anonymous>", "/a/job.js", RUNTIME_NODE, 1},
        {"Builtin:ArrayMap", "Builtin:ArrayMap", "", RUNTIME_NODE, 0},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct label label;

        label_init(&label, cases[i].text, cases[i].runtime);
        assert_string_equal(label.name, cases[i].name);
        assert_string_equal(label.file ?: "", cases[i].file);
        assert_int_equal(label.line, cases[i].line);
        label_finish(&label);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MAP_TEST(test_entry_holds_its_first_byte_to_its_last),
        MAP_TEST(test_later_line_wins_where_two_overlap),
        MAP_TEST(test_line_counts_once_it_is_whole),
        MAP_TEST(test_map_that_is_written_anew_replaces_the_old),
        MAP_TEST(test_bad_lines_are_counted_and_skipped),
        MAP_TEST(test_large_map_is_read_in_parts),
        MAP_TEST(test_index_is_capped_and_keeps_the_early_lines),
        MAP_TEST(test_endless_file_is_capped),
        cmocka_unit_test(test_labels_give_name_file_and_line),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
