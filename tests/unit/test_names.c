/* Names addresses in libraries that are built, loaded, and then treated badly. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "daemon/symbols/demangle.h"
#include "daemon/symbols/namer.h"
#include "tests/unit/workshop.h"

#define BUILD "$CC -O2 -g -shared -fPIC \"$SAMPLES/library.c\" "
#define SPLIT " && objcopy --only-keep-debug a a.debug && objcopy -S --add-gnu-debuglink=a.debug a"
#define NO_BUILD_ID "-Wl,--build-id=none "

/* As in the library. */
struct place {
    const char *address;
    unsigned line;
};

/* Strings that are unknown are empty. */
struct name {
    char function[256];
    uint64_t function_offset;
    char file[4096];
    uint32_t line;
    char inlined[256]; /* The innermost. */
};

static struct binary_set *binaries;
static struct address_space space;
static struct namer *namer;

/* In the function "hidden", and at the start of "first". */
static struct place places[3];
static const char *exported;

static int set_up(void **state)
{
    binaries = binary_set_create();
    namer = namer_create();
    return workshop_enter(state) | address_space_read(&space, binaries, getpid());
}

static int tear_down(void **state)
{
    namer_destroy(namer);
    address_space_finish(&space);
    binary_set_destroy(binaries);
    return workshop_leave(state);
}

/* Builds the library "a", and keeps its mapping after it is unloaded. */
static void load(const char *build)
{
    workshop_run(build);

    void *library = dlopen("./a", RTLD_NOW);
    assert_non_null(library);
    ((void (*)(struct place *))dlsym(library, "find_places"))(places);
    exported = dlsym(library, "first");
    assert_int_equal(address_space_read(&space, binaries, getpid()), 0);
    dlclose(library);
}

static struct code_location locate(const void *address)
{
    return address_space_locate(&space, (uintptr_t)address);
}

static void keep_name(void *context, const struct code_name *found)
{
    struct name *name = (struct name *)context + found->ticket;

    snprintf(name->function, sizeof(name->function), "%s", found->function ? found->function : "");
    snprintf(name->file, sizeof(name->file), "%s", found->file ? found->file : "");
    name->function_offset = found->function_offset;
    name->line = found->line;
    array_for_each(frame, &found->inlined)
        snprintf(name->inlined, sizeof(name->inlined), "%s", frame->function);
}

/* The name lasts until the next call. */
static const struct name *name_location(struct code_location location)
{
    static struct name name;

    name = (struct name){.function = "no answer"};
    namer_request(namer, 0, location);
    assert_true(namer_wait(namer, UINT64_MAX));
    namer_collect(namer, keep_name, &name);
    return &name;
}

static const struct name *name_of(const void *address)
{
    return name_location(locate(address));
}

static size_t count_named(const struct mapping *mapping, const char *function)
{
    size_t count = 0;

    for (uint64_t at = 0; at < mapping->end - mapping->start; at += 4) {
        struct code_location location = {mapping->binary, mapping->offset + at};

        count += strcmp(name_location(location)->function, function) == 0;
    }
    return count;
}

static void assert_full_names(void)
{
    for (size_t index = 0; index < LENGTH(places); index++) {
        const struct name *name = name_of(places[index].address);

        assert_string_equal(name->function, "hidden");
        assert_true(name->file[0] == '/' && text_ends_with(name->file, "/samples/library.c"));
        assert_int_equal(name->line, places[index].line);
    }
    assert_string_equal(name_of(exported)->function, "first");
    assert_int_equal(name_of(exported + 1)->function_offset, locate(exported).offset);
}

static void assert_stripped_names(void)
{
    uint64_t start = name_of(places[0].address)->function_offset;

    assert_in_range(start, locate(places[0].address).offset - 64, locate(places[0].address).offset);
    for (size_t index = 0; index < LENGTH(places); index++) {
        const struct name *name = name_of(places[index].address);

        assert_string_equal(name->function, "");
        assert_string_equal(name->file, "");
        assert_int_equal(name->function_offset, start);
    }
    assert_string_equal(name_of(exported)->function, "first");
}

static void assert_no_names(void)
{
    assert_string_equal(name_of(exported)->function, "");
    assert_string_equal(name_of(exported)->file, "");
}

UNIT_TEST(test_function_file_and_line_are_found)
{
    load(BUILD "-o a");
    assert_full_names();
    assert_string_equal(name_of(places[1].address)->inlined, "");
    assert_string_equal(name_of(places[2].address)->inlined, "inlined");
}

UNIT_TEST(test_old_compressed_dwarf_with_no_aranges_is_read)
{
    load(BUILD "-gdwarf-4 -o a && objcopy -R .debug_aranges --compress-debug-sections a");
    assert_full_names();
}

UNIT_TEST(test_lines_of_pythons_interpreter_are_read_once_it_has_many_addresses)
{
    /* With these types, the DWARF is more than a few addresses' worth under any compiler. */
    load(BUILD "-fno-eliminate-unused-debug-types -include elf.h -include signal.h -include "
               "sys/socket.h -o libpython3.99.so && ln -s libpython3.99.so a");
    assert_string_equal(name_of(exported)->function, "first");
    assert_string_equal(name_of(exported)->file, "");
    for (int i = 0; i < 100; i++)
        name_of(exported);
    assert_full_names();
    assert_string_equal(name_of(places[2].address)->inlined, "");
}

UNIT_TEST(test_damaged_dwarf_costs_only_the_lines)
{
    load(BUILD "-o a && printf endless >text && objcopy --update-section .debug_str=text a");
    assert_string_equal(name_of(exported)->function, "first");
    assert_string_equal(name_of(exported)->file, "");
}

UNIT_TEST(test_stripped_function_has_a_start_and_no_name)
{
    load(BUILD "-s -o a");
    assert_stripped_names();
}

UNIT_TEST(test_debug_link_is_followed)
{
    load(BUILD "-o a" SPLIT);
    assert_full_names();
}

UNIT_TEST(test_debug_link_is_followed_by_checksum)
{
    load(BUILD NO_BUILD_ID "-o a" SPLIT " && mkfifo pipe && mkdir .debug && mv a.debug .debug && "
                           "mv pipe a.debug");
    assert_full_names();
}

UNIT_TEST(test_debug_file_with_another_build_id_is_refused)
{
    load(BUILD "-Wl,--build-id -o a" SPLIT " && " BUILD "-DEXPORTED=other -o a.debug");
    assert_stripped_names();
}

UNIT_TEST(test_debug_file_with_another_checksum_is_refused)
{
    load(BUILD NO_BUILD_ID "-o a" SPLIT " && " BUILD NO_BUILD_ID "-DEXPORTED=other -o a.debug");
    assert_stripped_names();
}

UNIT_TEST(test_deleted_and_rebuilt_library_keeps_its_names)
{
    load(BUILD "-o a");
    workshop_run("touch a && rm a && " BUILD "-DEXPORTED=other -o a");
    assert_full_names();
}

UNIT_TEST(test_overwritten_library_yields_no_names)
{
    load(BUILD "-Wl,--build-id -o a");
    assert_string_equal(name_of(places[0].address)->function, "hidden");
    workshop_run(BUILD "-Wl,--build-id -DEXPORTED=other -o b && cat b >a");
    assert_string_equal(name_of(exported)->function, "");
}

UNIT_TEST(test_overwritten_library_with_no_build_id_yields_no_names)
{
    load(BUILD NO_BUILD_ID "-o a && touch -d yesterday a");
    workshop_run(BUILD NO_BUILD_ID "-DEXPORTED=other -o b && cat b >a");
    assert_no_names();
}

UNIT_TEST(test_truncated_library_yields_no_names)
{
    load(BUILD "-o a");
    assert_int_equal(truncate("a", 100), 0);
    assert_no_names();
}

UNIT_TEST(test_stub_is_named_after_its_target)
{
    size_t count = 0;

    load(BUILD "-s -o a");
    array_for_each(mapping, &space.mappings) {
        if (mapping->binary == locate(exported).binary)
            count += count_named(mapping, "getenv@plt");
    }
    assert_int_equal(count, 16 / 4);
}

UNIT_TEST(test_public_alias_wins)
{
    void *library = dlopen("libc.so.6", RTLD_NOW);

    assert_string_equal(name_of(dlsym(library, "__libc_malloc"))->function, "malloc");
    assert_string_equal(name_of(dlsym(library, "__libc_free"))->function, "free");
    dlclose(library);
}

UNIT_TEST(test_vdso_is_named)
{
    size_t count = 0;

    if (!getauxval(AT_SYSINFO_EHDR)) {
        print_message("there is no vDSO, as under an emulator\n");
        skip();
    }
    array_for_each(mapping, &space.mappings) {
        if (strcmp(binary_path(mapping->binary), "[vdso]") == 0)
            count += count_named(mapping, "clock_gettime") +
                     count_named(mapping, "__kernel_clock_gettime");
    }
    assert_true(count > 0);
}

UNIT_TEST(test_more_binaries_than_are_kept_open_are_all_named)
{
    static struct name names[200];

    load(BUILD NO_BUILD_ID "-o a && for n in $(seq 0 199); do cp a $n; done");
    for (int round = 0; round < 2; round++) {
        memset(names, 0, sizeof(names));
        for (uint32_t ticket = 0; ticket < LENGTH(names); ticket++) {
            char *path = text_format("%s/%u", getenv("WORKSHOP"), ticket);
            struct stat status;

            assert_int_equal(stat(path, &status), 0);
            struct mapped_file file = {.path = path, .inode = status.st_ino};
            namer_request(namer, ticket,
                          (struct code_location){binary_set_open(binaries, getpid(), &file),
                                                 locate(exported).offset});
            free(path);
        }
        assert_true(namer_wait(namer, UINT64_MAX));
        namer_collect(namer, keep_name, names);
        for (size_t ticket = 0; ticket < LENGTH(names); ticket++)
            assert_string_equal(names[ticket].function, "first");
    }
}

UNIT_TEST(test_address_in_no_binary_is_answered)
{
    assert_string_equal(name_of(NULL)->function, "");
}

UNIT_TEST(test_symbols_become_plain_names)
{
    static const char *const pairs[][2] = {
        {"_ZN9LAMMPS_NS9PairLJCut7computeEii", "LAMMPS_NS::PairLJCut::compute"},
        {"_Z3maxIiET_S0_S0_", "max<int>"},
        {"_ZNK3BoxclEi.isra.0.cold", "Box::operator()"},
        {"_Z5solvev._omp_fn.0", "solve._omp_fn.0"},
        {"_ZdlPv@@GLIBCXX_3.4", "operator delete"},
        {"memcpy@GLIBC_2.2.5", "memcpy"},
        {"step.constprop.0.part.12", "step"},
        {"step.llvm.1234567890", "step"},
        {"main.partition", "main.partition"},
        {"main.coldStart", "main.coldStart"},
        {"__forces_MOD_add_pairs.isra.0", "forces::add_pairs"},
        {"__forces_MOD_add_pairs._omp_fn.0", "forces::add_pairs._omp_fn.0"},
        {"__forces.details_MOD_add", "forces::add"},
        {"__forces_MOD___copy_forces_Pair", "forces::__copy_forces_Pair"},
        {"__forces_NMOD_add", "forces::add"},
        {"_QMforcesPadd_pairs", "forces::add_pairs"},
        {"_QMforcesSoneStwoFaddPinner..omp_par", "forces::add::inner..omp_par"},
        {"forces_mp_add_pairs_", "forces::add_pairs"},
        {"forces_MP_add_", "forces::add"},
        {"forces.details_mp_add_.A", "forces::add.A"},
        {"add_pairs$forces_", "forces::add_pairs"},
        {"__BN_MOD_exp", "__BN_MOD_exp"},
        {"__bn_MOD_", "__bn_MOD_"},
        {"big_MOD_exp", "big_MOD_exp"},
        {"big_mp_add", "big_mp_add"},
        {"Big_mp_add_", "Big_mp_add_"},
        {"_mp_add_", "_mp_add_"},
        {"big_mp__", "big_mp__"},
        {"one_mp_two_mp_three_", "one_mp_two_mp_three_"},
        {"forces_add_", "forces_add_"},
        {"sys$open", "sys$open"},
        {"_QMforcesEcount", "_QMforcesEcount"},
        {"_QMutexLock", "_QMutexLock"},
        {"_QM", "_QM"},
        {"_Znot_mangled", "_Znot_mangled"},
        {"f", "f"},
    };

    for (size_t index = 0; index < LENGTH(pairs); index++) {
        char *name = demangle(pairs[index][0]);

        assert_string_equal(name, pairs[index][1]);
        free(name);
    }
}

UNIT_TEST(test_long_symbol_is_demangled_whole)
{
    char *symbol = text_format("_Z4000f%03999dv", 7);
    char *name = demangle(symbol);

    assert_int_equal(strlen(name), 4000);
    assert_true(text_ends_with(name, "07"));
    free(name);
    free(symbol);
}

#define NAMER_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        NAMER_TEST(test_function_file_and_line_are_found),
        NAMER_TEST(test_old_compressed_dwarf_with_no_aranges_is_read),
        NAMER_TEST(test_lines_of_pythons_interpreter_are_read_once_it_has_many_addresses),
        NAMER_TEST(test_damaged_dwarf_costs_only_the_lines),
        NAMER_TEST(test_stripped_function_has_a_start_and_no_name),
        NAMER_TEST(test_debug_link_is_followed),
        NAMER_TEST(test_debug_link_is_followed_by_checksum),
        NAMER_TEST(test_debug_file_with_another_build_id_is_refused),
        NAMER_TEST(test_debug_file_with_another_checksum_is_refused),
        NAMER_TEST(test_deleted_and_rebuilt_library_keeps_its_names),
        NAMER_TEST(test_overwritten_library_yields_no_names),
        NAMER_TEST(test_overwritten_library_with_no_build_id_yields_no_names),
        NAMER_TEST(test_truncated_library_yields_no_names),
        NAMER_TEST(test_stub_is_named_after_its_target),
        NAMER_TEST(test_public_alias_wins),
        NAMER_TEST(test_vdso_is_named),
        NAMER_TEST(test_more_binaries_than_are_kept_open_are_all_named),
        NAMER_TEST(test_address_in_no_binary_is_answered),
        cmocka_unit_test(test_symbols_become_plain_names),
        cmocka_unit_test(test_long_symbol_is_demangled_whole),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
