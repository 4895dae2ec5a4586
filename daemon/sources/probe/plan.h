/* Chooses the functions of one binary that --probe names, and the instructions to probe in them. */
#pragma once

#include "daemon/recorder.h"
#include "daemon/sources/probe/layout.h"

struct probe_point {
    uint64_t offset; /* In the file. */
    uint32_t site;   /* Of the function that it was chosen for. */
    uint32_t roles;
};

typedef ARRAY(struct probe_point) probe_point_list;

/* One --probe, and what has come of it. */
struct probe_rule {
    const struct probe_option *option;
    struct binary *binary; /* If the option has the path of a file that can be read. */
    bool has_met_library;
    bool has_matched;
};

struct planner {
    struct recorder *recorder;
    ARRAY(struct probe_rule) rules;
    ARRAY(probe_point_list *) plans; /* By the binary's index. */
    size_t function_count;
};

void planner_init(struct planner *planner, struct recorder *recorder);
void planner_finish(struct planner *planner);

/* It lasts as long as the planner, and is empty for most binaries. */
probe_point_list *planner_plan(struct planner *planner, const struct binary *binary);

/* Says why a rule has matched nothing. */
void planner_explain(const struct probe_rule *rule, struct error *reason);
