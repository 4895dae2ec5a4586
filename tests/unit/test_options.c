/* Flags, variables and config files: what they set, which wins, and what is refused. */
#include <string.h>
#include <unistd.h>

#include "cli/options/config.h"
#include "cli/options/pattern.h"
#include "cli/options/resolve.h"
#include "shared/util/file.h"
#include "tests/unit/unit.h"

#define DEFAULT_SOURCES \
    (((1U << SOURCE_COUNT) - 1) & ~(1U << SOURCE_IO | 1U << SOURCE_HEAP | 1U << SOURCE_PROBE))
#define PARSE(...) parse((char *[]){__VA_ARGS__, NULL})

static struct options options;
static struct error error;
static const struct agent_settings *const agent = &options.daemon.agent;

static int parse(char **arguments)
{
    options_finish(&options);
    return options_parse(&options, OPTIONS_OF_RUN, arguments, &error);
}

static int parse_config(const char *text)
{
    setting_list settings = {0};
    int result = config_parse("my.conf", text, strlen(text), &settings, &error);

    if (result == 0)
        result = options_resolve(&options, &settings, &error);
    setting_list_finish(&settings);
    return result;
}

/* Names it in PERFD_CONFIG. */
static void write_config(const char *text)
{
    char path[] = P_tmpdir "/perfd-config-XXXXXX";
    int fd = mkstemp(path);

    assert_int_equal(file_write(fd, text, strlen(text)), 0);
    close(fd);
    setenv("PERFD_CONFIG", path, 1);
}

static int clean_up(void **state UNUSED)
{
    const char *config = getenv("PERFD_CONFIG");

    if (config)
        unlink(config);
    options_finish(&options);
    return clearenv();
}

static void assert_refused(int result, const char *expected)
{
    assert_true(result < 0);
    if (!strstr(error.text, expected))
        fail_msg("'%s' lacks '%s'", error.text, expected);
}

static void assert_list(const text_list *list, const char *expected)
{
    char joined[512] = "";

    array_for_each(item, list)
        snprintf(joined + strlen(joined), sizeof(joined) - strlen(joined), "%s|", *item);
    assert_string_equal(joined, expected);
}

UNIT_TEST(test_defaults_are_the_agents_own)
{
    assert_int_equal(PARSE("app", "--rate", "1"), 0);
    assert_string_equal(options.operands[0], "app");
    assert_int_equal(options.daemon.sources, DEFAULT_SOURCES);
    assert_int_equal(options.daemon.rate_hz, 199);
    assert_int_equal(options.daemon.max_bytes, 2 * GIB);
    assert_int_equal(options.daemon.max_perf_events, 4096);
    assert_true(options.daemon.timeline);
    assert_int_equal(agent->flags, 0);
    assert_int_equal(agent->ring_bytes, AGENT_DEFAULT_RING_BYTES);
    assert_int_equal(agent->budget_ppm, AGENT_DEFAULT_BUDGET_PPM);
    assert_list(&options.daemon.facts, "");
}

UNIT_TEST(test_flags_take_values_in_each_usual_form)
{
    assert_int_equal(PARSE("-oone", "--rate=7", "--max-depth", "3", "-q", "--", "-app"), 0);
    assert_string_equal(options.output, "one");
    assert_int_equal(options.daemon.rate_hz, 7);
    assert_int_equal(options.daemon.max_depth, 3);
    assert_true(options.quiet);
    assert_string_equal(options.operands[0], "-app");
}

UNIT_TEST(test_values_become_agent_settings)
{
    assert_int_equal(PARSE("--ring-size", "3M", "--budget", "0.5%", "--without", "regions"), 0);
    assert_int_equal(agent->ring_bytes, 4 * MIB);
    assert_int_equal(agent->budget_ppm, 5000);
    assert_int_equal(agent->flags, AGENT_NO_REGIONS);

    assert_int_equal(PARSE("--lossless", "--capture", "app::step:100-110"), 0);
    assert_int_equal(agent->flags, AGENT_LOSSLESS | AGENT_START_PAUSED);
    assert_int_equal(agent->budget_ppm, 0);
    assert_string_equal(agent->capture_region, "app::step");
    assert_int_equal(agent->capture_first, 100);
    assert_int_equal(agent->capture_last, 110);

    assert_int_equal(PARSE("--delay", "2s", "--duration", "500ms"), 0);
    options_set_start(&options, 7);
    assert_int_equal(agent->window_start_ns, 7 + 2000 * NS_PER_MS);
    assert_int_equal(agent->window_end_ns, 7 + 2500 * NS_PER_MS);
}

UNIT_TEST(test_flag_beats_variable_beats_file)
{
    write_config("rate = 1\nmax-depth = 1\nmax-perf-events = 1\nforce\nwithout = mpi, sample\n");
    setenv("PERFD_RATE", "2", 1);
    setenv("PERFD_MAX_DEPTH", "2", 1);
    assert_int_equal(PARSE("--rate", "3", "--force=off", "--with", "mpi"), 0);
    assert_int_equal(options.daemon.rate_hz, 3);
    assert_int_equal(options.daemon.max_depth, 2);
    assert_int_equal(options.daemon.max_perf_events, 1);
    assert_false(options.force);
    assert_int_equal(options.daemon.sources, DEFAULT_SOURCES & ~(1U << SOURCE_SAMPLE));
}

UNIT_TEST(test_globs_are_replaced_and_labels_merged)
{
    write_config("include = a\nexclude = x\nexclude = y\nlabel = k=1\nlabel = kk=2\nrate = 199\n");
    assert_int_equal(PARSE("--include", "b", "--include", "c", "--label", "k=3"), 0);
    assert_list(&options.daemon.include, "b|c|");
    assert_list(&options.daemon.exclude, "x|y|");
    assert_list(&options.daemon.facts,
                "label.k=3|label.kk=2|option.include=b, c|option.exclude=x, y|");
}

UNIT_TEST(test_stronger_origin_settles_a_contradiction)
{
    write_config("lossless = on\n");
    assert_int_equal(PARSE("--budget", "5"), 0);
    assert_int_equal(agent->flags, 0);
    assert_int_equal(agent->budget_ppm, 50000);
}

UNIT_TEST(test_contradictions_name_both_options)
{
    assert_refused(PARSE("--lossless", "--budget", "5"), "--lossless contradicts --budget");
    assert_refused(PARSE("--timeline=off", "--timeline-ranks=0"), "contradicts --timeline-ranks");
    assert_refused(PARSE("--start-paused", "--delay=1"), "--start-paused contradicts --delay");
    assert_refused(PARSE("--capture=a:1", "--delay=1"), "--capture contradicts --delay");
    assert_refused(PARSE("--with=mpi", "--without=mpi"), "--with contradicts --without");
    assert_refused(PARSE("--require=mpi", "--without=mpi"), "--require contradicts --without");
    assert_refused(PARSE("--capture=a:1", "--without=regions"), "needs the source regions");
    assert_int_equal(PARSE("--lossless", "--budget", "off"), 0);
}

UNIT_TEST(test_wrong_flags_are_explained)
{
    assert_refused(PARSE("--ringsize=1M"), "did you mean --ring-size?");
    assert_refused(PARSE("--ring", "1M"), "did you mean --ring-size?");
    assert_refused(PARSE("-output", "x"), "did you mean --output?");
    assert_refused(PARSE("--hlep"), "did you mean --help?");
    assert_refused(PARSE("-np", "2"), "unknown option '-np'");
    assert_refused(PARSE("--with", "mpi,smaple"), "did you mean sample?");
    assert_refused(PARSE("--rate"), "--rate needs a value");
    assert_refused(PARSE("-o", "--", "app"), "--output needs a value");
}

UNIT_TEST(test_wrong_values_are_quoted)
{
    static char *const cases[][2] = {
        {"--rate", "0"},        {"--rate", "4294967297"},   {"--budget", "0"},
        {"--budget", "101"},    {"--budget", "nan"},        {"--budget", "1,5"},
        {"--ring-size", "4"},   {"--ring-size", "2G"},      {"--max-size", "-1"},
        {"--duration", "0s"},   {"--delay", "soon"},        {"--capture", "step"},
        {"--capture", "a:0-3"}, {"--capture", "a:5-4"},     {"--label", "=x"},
        {"--timeline", "some"}, {"--timeline-ranks", "3-"}, {"--output", "a%q{"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        char expected[64];

        snprintf(expected, sizeof(expected), "%s: '%s'", cases[i][0], cases[i][1]);
        assert_refused(PARSE(cases[i][0], cases[i][1]), expected);
    }
    setenv("PERFD_RING_SIZE", "big", 1);
    assert_refused(PARSE("app"), "PERFD_RING_SIZE: 'big'");
}

UNIT_TEST(test_config_is_read_as_people_save_it)
{
    static const char *const texts[] = {
        "ring-size = 4M",
        "\xef\xbb\xbfring-size=4M\r\n",
        "# size\rring-size = 4 MiB\r",
        "\n; size\n\tRING_SIZE\t=\t4mb \t\n\n",
        "Ring-Size = \"4M\" # quoted\n",
        "ring_size: '4096 KiB'\n",
        "--ring-size 4M  ; as on the command line\n",
        "ring-size\u00a0=\u00a04M\n",
        "ring-size = 8K\nring-size = 4M\n",
    };

    for (size_t i = 0; i < LENGTH(texts); i++) {
        assert_int_equal(parse_config(texts[i]), 0);
        assert_int_equal(agent->ring_bytes, 4 * MIB);
    }
    assert_int_equal(parse_config("include = a#b c\ninclude = \" # d\"\nTimeline = OFF\n"), 0);
    assert_list(&options.daemon.include, "a#b c| # d|");
    assert_false(options.daemon.timeline);
}

UNIT_TEST(test_config_errors_name_file_and_line)
{
    setting_list none = {0};

    assert_refused(parse_config("\r\n# c\r\nRing_Sise = 1M\r\n"),
                   "my.conf:3: unknown option 'Ring_Sise'; did you mean ring-size?");
    assert_refused(parse_config("\nrate = fast\n"), "my.conf:2: rate: 'fast'");
    assert_refused(parse_config("output = \"open\n"), "my.conf:1: quotes");
    assert_refused(parse_config("force =\n"), "my.conf:1: force needs a value");
    assert_refused(parse_config("config = other\n"), "my.conf:1: a config file cannot");
    assert_refused(config_parse("my.conf", "\xff\xfer\0a\0", 6, &none, &error), "UTF-8");
    assert_refused(config_read("/dev/zero", &none, &error), "too large");
    assert_refused(PARSE("--config", "/nonexistent"), "'/nonexistent'");
}

UNIT_TEST(test_output_patterns_expand)
{
    char *name;

    setenv("CASE", "%j", 1);
    assert_int_equal(pattern_expand("%j-%q{CASE}-100%%", "key", &name, &error), 0);
    assert_string_equal(name, "key-%j-100%");
    free(name);
    assert_refused(pattern_expand("%q{ABSENT}", "key", &name, &error), "ABSENT, which is not set");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_defaults_are_the_agents_own, clean_up),
        cmocka_unit_test_teardown(test_flags_take_values_in_each_usual_form, clean_up),
        cmocka_unit_test_teardown(test_values_become_agent_settings, clean_up),
        cmocka_unit_test_teardown(test_flag_beats_variable_beats_file, clean_up),
        cmocka_unit_test_teardown(test_globs_are_replaced_and_labels_merged, clean_up),
        cmocka_unit_test_teardown(test_stronger_origin_settles_a_contradiction, clean_up),
        cmocka_unit_test_teardown(test_contradictions_name_both_options, clean_up),
        cmocka_unit_test_teardown(test_wrong_flags_are_explained, clean_up),
        cmocka_unit_test_teardown(test_wrong_values_are_quoted, clean_up),
        cmocka_unit_test_teardown(test_config_is_read_as_people_save_it, clean_up),
        cmocka_unit_test_teardown(test_config_errors_name_file_and_line, clean_up),
        cmocka_unit_test_teardown(test_output_patterns_expand, clean_up),
    };

    clearenv();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
