/* Parses the output of nm in its many forms, whole and damaged. */
#include <string.h>

#include "daemon/symbols/demangle.h"
#include "daemon/symbols/listing.h"
#include "shared/util/file.h"
#include "shared/util/memory.h"
#include "tests/unit/workshop.h"

static struct error error;

static int parse(struct listing *listing, const char *text, size_t size)
{
    char *copy = memcpy(memory_new(size + 1, 1), text, size);
    int result = listing_parse(listing, "names", copy, size, &error);

    free(copy);
    return result;
}

static const char *name_at(const struct listing *listing, size_t index)
{
    return listing->texts.items + listing->functions.items[index].name;
}

static const struct form {
    const char *text;
    const char *name;
    uint32_t size;
    const char *file;
} forms[] = {
    {"0000000000401136 T step\n", "step", 0, ""},
    {TEXT_BYTE_ORDER_MARK "401136 t step \r\n\r\n", "step", 0, ""},
    {"# Mine\r0x401136\t0x1F\tW\tstep", "step", 31, ""},
    {"\napp:\n         U puts\n0000000000401136 000000000000000b T b\n00404010 b x\n", "b", 11, ""},
    {"3d app:0000000000401136 T step@@V1\t/my src/a.c:12\n3d app:     w f\n", "step", 0,
     "/my src/a.c"},
    {"0000000000401136 T step\t??:?\n0000000000401136 t $x\n", "step", 0, ""},
    {"add T 401136 b\nputs U         \nw w\nx b 4010\n", "add", 11, ""},
    {"app: a::f[abi:cxx11](int, char) const T 401136 \ta.cc:3\napp: puts U 0 0\n",
     "a::f[abi:cxx11]", 0, "a.cc"},
    {"f[abi:cxx11](int) T 401136\n", "f[abi:cxx11]", 0, ""},
    {"401136 W std::pair<a, b> const* n::f<(1)>(void (*)(int)) [clone .cold]", "n::f<(1)>.cold", 0,
     ""},
    {"401136 t f(int) (._omp_fn.0)", "f._omp_fn.0", 0, ""},
    {"401136 W bool operator< <int>(int, int)", "operator< <int>", 0, ""},
    {"401136 T operator new(unsigned long)", "operator new", 0, ""},
    {"401136 t (anonymous namespace)::A::operator()() const &",
     "(anonymous namespace)::A::operator()", 0, ""},
    {"401136 T main.(*T).run", "main.(*T).run", 0, ""},
};

UNIT_TEST(test_every_form_gives_its_one_function)
{
    for (const struct form *form = forms; form < forms + LENGTH(forms); form++) {
        struct listing listing = {0};

        assert_int_equal(parse(&listing, form->text, strlen(form->text)), 0);
        assert_int_equal(listing.functions.count, 1);
        assert_string_equal(name_at(&listing, 0), form->name);
        assert_int_equal(listing.functions.items->address, 0x401136);
        assert_int_equal(listing.functions.items->size, form->size);
        assert_string_equal(listing.texts.items + listing.functions.items->file, form->file);
        listing_finish(&listing);
    }
}

UNIT_TEST(test_malformed_listing_is_refused_with_its_line)
{
    static const char *const pairs[][2] = {
        {"10 T f\n\n20 step\n", "names:3: '20 step' is not"},
        {"10 T f\r\n10000000000000000 T g", "names:2:"},
        {"Symbols from app:\nf |0010| T |FUNC|", "names:2:"},
        {"a:10 T f\nb:20 T g\n", "names:2: this is of b"},
        {"a:\n10 T f\nb:\n20 T g\n", "names:3: this is of b"},
        {"10 D data\n U f\n", "names lists no function"},
    };

    for (size_t index = 0; index < LENGTH(pairs); index++) {
        struct listing listing = {0};

        assert_true(parse(&listing, pairs[index][0], strlen(pairs[index][0])) < 0);
        assert_non_null(text_after(error.text, pairs[index][1]));
        listing_finish(&listing);
    }
}

static struct listing read_listing(const char *path)
{
    struct listing listing = {0};
    size_t size;
    char *text = file_read(path, LISTING_SIZE_MAX, &size);

    assert_int_equal(parse(&listing, text, size), 0);
    free(text);
    return listing;
}

UNIT_TEST(test_demangled_listing_of_the_standard_library_gives_the_same_names)
{
    workshop_run("library=$(g++ -print-file-name=libstdc++.so) && nm -Dp $library >plain && "
                 "nm -DpCP $library >demangled");

    struct listing plain = read_listing("plain");
    struct listing demangled = read_listing("demangled");
    assert_true(plain.functions.count > 1000);
    assert_int_equal(plain.functions.count, demangled.functions.count);
    for (size_t index = 0; index < plain.functions.count; index++) {
        char *name = demangle(name_at(&plain, index));

        assert_string_equal(name_at(&demangled, index), name);
        free(name);
    }
    listing_finish(&plain);
    listing_finish(&demangled);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_form_gives_its_one_function),
        cmocka_unit_test(test_malformed_listing_is_refused_with_its_line),
        WORKSHOP_TEST(test_demangled_listing_of_the_standard_library_gives_the_same_names),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
