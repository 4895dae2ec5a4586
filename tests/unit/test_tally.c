/* The real agent's tally, with no daemon, against a plain tree that a random program keeps. */
#include <perfd.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/unit/own_segment.h"

#define FUNCTIONS 3
#define REGIONS 3
#define CALLEES (FUNCTIONS + REGIONS)
#define DEPTH_MAX 5
#define PATHS_MAX 10000 /* More than CALLEES and DEPTH_MAX can make. */
#define STEPS 100000

void __cyg_profile_func_enter(void *function, void *call_site);
void __cyg_profile_func_exit(void *function, void *call_site);

struct path {
    uint32_t children[CALLEES];
    uint64_t calls;
    uint64_t additions;
    double added;
};

static struct {
    struct path paths[PATHS_MAX];
    uint32_t path_count;
    uint64_t seed;
    uint64_t steps;
    bool jumps;
    bool pauses;
    bool paused;
    pid_t tid;
} model;

/* Where the random program stands. */
struct place {
    uint32_t path;
    int depth;
    jmp_buf *catcher;
};

static const char *const region_names[REGIONS] = {"by id", "by name", "scoped"};

static void first(struct place place);
static void second(struct place place);
static void third(struct place place);
static void (*const functions[FUNCTIONS])(struct place) = {first, second, third};

static struct place descend(struct place place, int callee)
{
    uint32_t *child = &model.paths[place.path].children[callee];

    if (!*child)
        *child = model.path_count++;
    model.paths[*child].calls += !model.paused;
    return (struct place){*child, place.depth + 1, place.catcher};
}

static void add_to_counter(struct place place)
{
    double amount = (double)unit_random(&model.seed, 100);

    perfd_counter_add(perfd_counter_id("work", NULL), amount);
    model.paths[place.path].additions += !model.paused;
    model.paths[place.path].added += model.paused ? 0 : amount;
}

static void take_steps(struct place place);

static void call_region(struct place place, int region)
{
    const char *name = region_names[region];

    place = descend(place, FUNCTIONS + region);
    if (region == 0) {
        perfd_enter(perfd_region_id(name));
        take_steps(place);
        perfd_leave(perfd_region_id(name));
    } else if (region == 1) {
        perfd_begin(name);
        take_steps(place);
        perfd_end(name);
    } else {
        PERFD_SCOPE(name);
        take_steps(place);
    }
}

static void take_steps(struct place place)
{
    while (model.steps++ < STEPS && (place.depth == 0 || unit_random(&model.seed, 4))) {
        int choice = (int)unit_random(&model.seed, CALLEES + 3);

        if (choice < FUNCTIONS && place.depth < DEPTH_MAX) {
            functions[choice](descend(place, choice));
        } else if (choice < CALLEES && place.depth < DEPTH_MAX) {
            call_region(place, choice - FUNCTIONS);
        } else if (choice == CALLEES) {
            add_to_counter(place);
        } else if (choice == CALLEES + 1 && place.catcher) {
            longjmp(*place.catcher, 1);
        } else if (choice == CALLEES + 2 && model.pauses) {
            model.paused = !model.paused;
            (model.paused ? perfd_pause : perfd_resume)();
        }
    }
}

/* These three call the hooks as -finstrument-functions would, which leaves the rest without. */
__attribute__((noinline)) static void first(struct place place)
{
    __cyg_profile_func_enter(first, __builtin_return_address(0));
    take_steps(place);
    __cyg_profile_func_exit(first, __builtin_return_address(0));
}

__attribute__((noinline)) static void second(struct place place)
{
    __cyg_profile_func_enter(second, __builtin_return_address(0));
    take_steps(place);
    __cyg_profile_func_exit(second, __builtin_return_address(0));
}

__attribute__((noinline)) static void third(struct place place)
{
    jmp_buf catcher;

    __cyg_profile_func_enter(third, __builtin_return_address(0));
    for (volatile int round = 0; round < 2 && place.depth < DEPTH_MAX; round++) {
        if (!setjmp(catcher)) {
            struct place inner = {place.path, place.depth, model.jumps ? &catcher : NULL};

            functions[round](descend(inner, round));
        }
    }
    __cyg_profile_func_exit(third, __builtin_return_address(0));
}

static void *run_program(void *argument UNUSED)
{
    model.tid = gettid();
    take_steps((struct place){0});
    perfd_resume();
    return NULL;
}

static int callee_of(const struct view *view, uint32_t id)
{
    const struct segment_name *name = &segment_names(view->header)[id];
    const char *text = (char *)view->header + segment_text_offset(&view->header->geometry);

    assert_int_equal(name->not_open + name->out_of_order + name->loose_calls, 0);
    /* An offset in a file and its address agree within a page. */
    for (int i = 0; i < FUNCTIONS && name->kind == NAME_FUNCTION; i++) {
        if ((name->value - (uintptr_t)functions[i]) % view->header->geometry.page_bytes == 0)
            return i;
    }
    for (int i = 0; i < REGIONS && name->kind == NAME_REGION; i++) {
        if (strcmp(text + name->text_offset, region_names[i]) == 0)
            return FUNCTIONS + i;
    }
    fail_msg("name %u is none of the program's", id);
    return 0;
}

static void check_times(const struct tally_node *node, uint64_t children_ticks)
{
    assert_true(node->total_ticks >= 0);
    if (node->off_timeline || node->estimated_calls)
        return;
    assert_true((uint64_t)node->total_ticks >= children_ticks);
    /* A call that began during a pause has time, but no count. */
    if (!model.pauses)
        assert_in_range(node->total_ticks, node->calls * ~node->inverted_min_ticks,
                        node->calls * node->max_ticks);
}

static void check_nodes(const struct view *view, uint32_t *path_of)
{
    const struct tally_node *nodes = slot_nodes(view->slot);
    uint64_t children_ticks[PATHS_MAX] = {0};
    uint32_t count = view->slot->node_count;

    assert_int_equal(count - TALLY_FIRST_FREE, model.path_count - 1);
    for (uint32_t index = TALLY_FIRST_FREE; index < count; index++) {
        const struct tally_node *node = &nodes[index];

        assert_true(node->parent < index);
        path_of[index] = model.paths[path_of[node->parent]].children[callee_of(view, node->name)];
        assert_int_not_equal(path_of[index], 0);
        assert_int_equal(node->calls, model.paths[path_of[index]].calls);
        if (!node->estimated_calls)
            children_ticks[node->parent] += (uint64_t)node->total_ticks;
    }
    for (uint32_t index = TALLY_FIRST_FREE; index < count; index++)
        check_times(&nodes[index], children_ticks[index]);
}

static void check_sums(const struct view *view, const uint32_t *path_of)
{
    const struct tally_sum *sums = slot_sums(view->slot, &view->header->geometry);
    uint32_t expected = SUM_KIND_COUNT;

    for (uint32_t path = 0; path < model.path_count; path++)
        expected += model.paths[path].additions > 0;
    assert_int_equal(view->slot->sum_count, expected);
    for (uint32_t index = SUM_KIND_COUNT; index < expected; index++) {
        const struct path *path = &model.paths[path_of[sums[index].node]];

        assert_int_equal(sums[index].count, path->additions);
        assert_true(sums[index].sum == path->added);
    }
}

static void compare_with_model(bool jumps, bool pauses)
{
    for (uint64_t seed = 1; seed <= 10; seed++) {
        uint32_t path_of[PATHS_MAX] = {0};
        pthread_t thread;

        memset(&model, 0, sizeof(model));
        model.path_count = 1;
        model.seed = seed;
        model.jumps = jumps;
        model.pauses = pauses;
        assert_int_equal(pthread_create(&thread, NULL, run_program, NULL), 0);
        assert_int_equal(pthread_join(thread, NULL), 0);

        struct view view = map_segment();
        assert_int_equal(view.slot->tid, model.tid);
        assert_int_equal(view.slot->state, SLOT_ENDED);
        assert_int_equal(view.slot->open_node, TALLY_ROOT);
        check_nodes(&view, path_of);
        check_sums(&view, path_of);
        munmap(view.header, view.bytes);
    }
}

UNIT_TEST(test_tally_agrees_with_a_plain_tree)
{
    compare_with_model(false, false);
}

UNIT_TEST(test_tally_agrees_when_exits_are_lost)
{
    compare_with_model(true, false);
}

UNIT_TEST(test_tally_agrees_across_pauses)
{
    compare_with_model(true, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_tally_agrees_with_a_plain_tree),
        cmocka_unit_test(test_tally_agrees_when_exits_are_lost),
        cmocka_unit_test(test_tally_agrees_across_pauses),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
