"""--counters, `perfd list counters`, and the plugins that are read at each enter and leave."""
import re
import signal
import subprocess

import pytest
from pytest import approx

from harness import OPEN_MPI, ROOT, needs_root

FAULTS = "perf::PAGE-FAULTS"
PAGES = 10000
# What starting a process, the agent and PAPI may touch.
START_UP = 2000


@pytest.fixture
def faults(program):
    return program("faults.c", perfd=True)


def count(space, *command, counters=FAULTS, options=(), **more):
    return space.record(*command, options=["--counters", counters, *options], **more)


def rows_by(recording, key, name=FAULTS, *options):
    return {row[key]: row for row in recording.rows("counters", "--by", key, *options)
            if row["name"] == name}


def totals_by(recording, key="region", name=FAULTS, *options):
    return {part: row["total"] for part, row in rows_by(recording, key, name, *options).items()}


def total(recording, *options):
    return recording.named("counters", *options)[FAULTS]["total"]


def total_over_time(recording):
    return sum(row["total"] for row in recording.rows("counters", "--by", "time")
               if row["name"] == FAULTS)


def near(pages):
    return approx(pages, rel=0.01)


@pytest.fixture
def unknown_processor(space):
    """The environment in which libpfm knows none of this processor's tables."""
    listing = space.perfd("list", "counters", "::").stdout
    pmus = set(re.findall(r"^(\w+)::", listing, re.MULTILINE)) - {"perf", "perf_raw"}
    return {"LIBPFM_DISABLED_PMUS": ",".join(pmus)} if pmus else {}


@pytest.mark.parametrize("processor_is_known", [True, False])
def test_region_shows_the_pages_it_touches_through_papi(space, faults, unknown_processor,
                                                        processor_is_known):
    recording = count(space, faults, "neighbours",
                      env={} if processor_is_known else unknown_processor)
    rows = rows_by(recording, "region")
    assert rows["touch"]["total"] == near(PAGES)
    assert rows["neighbour"]["total"] < 10
    assert not any(row["estimated"] for row in rows.values())
    assert re.fullmatch(r"\d+\.\d+\.\d+", recording.facts()["papi"])
    assert recording.sources()["counters"]["state"] == "on"


def test_nested_regions_show_their_own_share_and_are_summed_once(space, faults):
    recording = count(space, faults, "nested")
    shares = totals_by(recording)
    assert (shares["outer"], shares["inner"]) == (near(PAGES), near(3 * PAGES))
    assert PAGES / 2 <= shares[None] <= PAGES / 2 + START_UP
    assert total(recording) == sum(shares.values())
    assert total(recording, "--region", "outer") == shares["outer"] + shares["inner"]
    assert total_over_time(recording) == approx(total(recording))


@pytest.mark.parametrize("scenario, options, status, expected", [
    ("overlapping", [], 0, {"first": PAGES, "second": 2 * PAGES}),
    ("paused", [], 0, {"work": 2 * PAGES}),
    ("killed", [], -signal.SIGKILL, {"open": PAGES, "done": PAGES}),
    ("nested", ["--exclude", "inner"], 0, {"outer": 4 * PAGES}),
    ("nested", ["--capture", "inner:2"], 0, {"inner": PAGES}),
    ("closing", [], 0, {"before": PAGES}),
    ("family", [], 0, {"worker": 2 * PAGES, "child": PAGES, "after": PAGES}),
])
def test_regions_keep_their_counts(space, faults, scenario, options, status, expected):
    shares = totals_by(count(space, faults, scenario, options=options, status=status))
    found = {region: share for region, share in shares.items()
             if region in expected or (region and share > PAGES / 100)}
    assert found == near(expected)


def test_threads_and_children_are_counted_once(space, faults):
    assert 4 * PAGES <= total(count(space, faults, "family")) <= 4 * PAGES + START_UP


def test_program_with_no_regions_is_counted_with_its_brief_threads_and_children(space, faults):
    recording = count(space, faults, "plain_family")
    assert 3 * PAGES <= total(recording) <= 3 * PAGES + START_UP
    assert total_over_time(recording) == approx(total(recording))
    assert "papi" not in recording.facts()


def test_multiplexed_counts_are_scaled_and_marked(space, faults, program):
    halves = program("multiplexed.c", flags=["-shared", "-fPIC"])
    recording = count(space, faults, "nested", options=["--without", "regions"],
                      env={"LD_PRELOAD": halves})
    row = recording.named("counters")[FAULTS]
    assert row["estimated"] and row["total"] == approx(4.5 * PAGES, rel=0.05)
    assert re.search(rf"{FAULTS} .* ~", recording.text("counters"))


@pytest.mark.parametrize("outside", [True, False])
def test_each_rank_has_its_own_counts(space, faults, outside):
    recording = (count(space, *OPEN_MPI.run(2), faults, "neighbours") if outside else
                 count(space, faults, "neighbours", launcher=OPEN_MPI.run(2)))
    assert totals_by(recording, "rank", FAULTS, "--region", "touch") == near({0: PAGES, 1: PAGES})
    assert 2 * PAGES <= total(recording) <= 2 * (PAGES + START_UP)


def test_past_the_budget_a_frequent_region_is_estimated_and_the_total_stays(space, faults):
    recording = count(space, faults, "frequent", options=["--budget", "0.5"])
    rows = rows_by(recording, "region")
    assert rows["brief"]["estimated"] and rows["brief"]["total"] == approx(10 * PAGES, rel=0.05)
    assert not rows["rare"]["estimated"] and rows["rare"]["total"] == near(PAGES)
    assert 11 * PAGES <= total(recording) <= 11 * PAGES + START_UP
    assert recording.named("regions")["brief"]["calls"] == 10 * PAGES


def test_with_no_budget_every_call_is_read(space, faults):
    rows = rows_by(count(space, faults, "frequent", options=["--budget", "off"]), "region")
    assert not rows["brief"]["estimated"] and rows["brief"]["total"] == near(10 * PAGES)


def test_job_keeps_its_descriptor_numbers_and_passes_none_on(space, faults):
    assert (count(space, faults, "descriptors").job.stdout
            == space.run(faults, "descriptors").stdout)


def test_job_that_uses_papi_itself_is_not_disturbed(space, program):
    job = program("papi_user.c", perfd=True, flags=["-lpapi"])
    recording = count(space, job)
    assert recording.job.stdout == space.run(job).stdout
    assert totals_by(recording)["later"] == near(PAGES)
    assert "papi" in recording.facts()


def test_kernel_counts_what_papi_cannot(space, faults, program):
    module = space.installation.libdir / "perfd" / "papi.so"
    headers = subprocess.check_output(["objdump", "-pT", module], text=True)
    others = set(re.findall(r"\bPAPI_\w+", headers)) - {"PAPI_library_init", "PAPI_strerror"}
    broken = program("papi_broken.c", name=re.search(r"libpapi\.so\S*", headers)[0], flags=[
        "-shared", "-fPIC", *(f"-Wl,--defsym={name}=PAPI_library_init" for name in sorted(others))])
    recording = count(space, faults, "neighbours", env={"LD_LIBRARY_PATH": broken.parent})
    assert totals_by(recording)["touch"] == near(PAGES)
    source = recording.sources()["counters"]
    assert source["state"] == "fallback" and "it is broken" in source["reason"]
    assert "papi" not in recording.facts()


def test_presets_follow_papis_formulas_and_give_derived_metrics(space, faults, unknown_processor):
    table = space.path / "presets.csv"
    table.write_text(f"""CPU,perf
PRESET,PAPI_TOT_CYC,DERIVED_ADD,{FAULTS},perf::MAJOR-FAULTS
PRESET,PAPI_TOT_INS,DERIVED_POSTFIX,N0|2|*|N1|+|,{FAULTS},perf::MINOR-FAULTS
PRESET,PAPI_LD_INS,DERIVED_SUB,{FAULTS},perf::MAJOR-FAULTS
PRESET,PAPI_FP_OPS,DERIVED_POSTFIX,N0|4|*|,{FAULTS}
PRESET,PAPI_L2_TCM,DERIVED_POSTFIX,N0|N1|/|,{FAULTS},perf::MINOR-FAULTS
""")
    presets = "cycles=PAPI_TOT_CYC,PAPI_TOT_INS,PAPI_FP_OPS,PAPI_LD_INS,PAPI_L2_TCM"
    recording = count(space, faults, "family", counters=presets,
                      env={**unknown_processor, "PAPI_CSV_EVENT_FILE": table})
    # A forked child reads the kernel's events by itself, and so does the daemon.
    for region in "after", "child":
        rows = recording.named("counters", "--region", region)
        assert rows["PAPI_TOT_INS"]["total"] == near(3 * PAGES)
        assert {name: row["mean"] for name, row in rows.items() if row["source"] == "derived"} == \
            near({"IPC": 3, "FP ops per cycle": 4, "FP ops per load": 4})
    assert recording.named("counters")["IPC"]["mean"] == near(3)
    assert "not a sum" in recording.sources()["counter.PAPI_L2_TCM"]["reason"]


def test_hardware_events_count_where_there_are_any(space, faults):
    listing = space.perfd("list", "counters", "PAPI_TOT_").stdout
    if lack := re.search(r"^PAPI_TOT_(?:CYC|INS) +not here: (.*)", listing, re.MULTILINE):
        pytest.skip(f"needs hardware counters: {lack[1]}")
    recording = count(space, faults, "neighbours", counters="PAPI_TOT_CYC,PAPI_TOT_INS")
    rows = recording.named("counters", "--region", "neighbour")
    # Ten million rounds of a load, an addition, a store, a comparison and a branch, or so.
    assert 3e7 <= rows["PAPI_TOT_INS"]["total"] <= 1e8
    assert rows["IPC"]["mean"] == approx(
        rows["PAPI_TOT_INS"]["total"] / rows["PAPI_TOT_CYC"]["total"], rel=1e-3)


@needs_root
def test_context_switches_are_counted_in_the_kernel_and_never_shown_as_zero(space, faults):
    recording = count(space, faults, "sleeping", counters="cs", user="root")
    assert totals_by(recording, "region", "cs")["sleep"] >= 50
    recording = count(space, faults, "sleeping", counters="cs")
    if "counter.cs" in recording.sources():
        assert "perf_event_paranoid=1" in recording.job.stderr
        assert "cs" not in recording.named("counters")
    else:
        assert totals_by(recording, "region", "cs")["sleep"] >= 50


def test_counter_that_the_machine_lacks_is_named_and_has_no_value(space, faults):
    listing = space.perfd("list", "counters", "PAPI_").stdout
    lacking = re.search(r"^(PAPI_\w+) +not here: ", listing, re.MULTILINE)[1]
    recording = count(space, faults, "neighbours", counters=f"{lacking},pages={FAULTS}")
    assert f"cannot count {lacking}: " in recording.job.stderr
    row = recording.sources()[f"counter.{lacking}"]
    assert row["state"] == "off" and row["reason"]
    assert lacking not in recording.named("counters")
    assert totals_by(recording, "region", "pages")["touch"] == near(PAGES)

    required = ["--require", "counters", "--counters"]
    assert lacking in space.perfd_run(*required, f"{FAULTS},{lacking}", "true", status=125).stderr
    space.perfd_run(*required, FAULTS, "true")


@pytest.mark.parametrize("counters, message", [
    ("PAPI_TOT_CYCLES", "unknown counter 'PAPI_TOT_CYCLES'; did you mean PAPI_TOT_CYC?"),
    ("pages=perf::PAGE-FALTS", f"did you mean {FAULTS}?"),
    (f"{FAULTS}:x=1", "cannot use the counter"),
    ("pages=", "neither EVENT nor ALIAS=EVENT"),
    (f"a={FAULTS},a=perf::TASK-CLOCK", "two are named 'a'"),
    (",".join(f"a{i}={FAULTS}" for i in range(17)), "at most 16"),
    (",", "names no counter"),
])
def test_wrong_counter_is_refused_before_the_job_starts(space, counters, message):
    job = space.perfd_run("--counters", counters, "touch", "ran", status=125)
    assert message in job.stderr
    assert not list(space.path.iterdir())


def test_listed_counters_can_be_counted(space):
    names = [line.split()[0] for line in space.perfd("list", "counters").stdout.splitlines()]
    assert FAULTS in names
    software = [name for name in names if name.startswith("perf::PERF_COUNT_SW")]
    recording = count(space, "true", counters=",".join(software))
    assert set(software) <= set(recording.named("counters"))
    assert "no counter has" in space.perfd("list", "counters", "zzzz", status=1).stderr
    assert re.search(r"^counters +ok +through PAPI", space.perfd("doctor").stdout, re.MULTILINE)


def test_nothing_is_loaded_unless_counters_are_asked_for(space, faults):
    tracing = {"LD_DEBUG": "files"}
    assert "libpapi" not in space.record(faults, "neighbours", env=tracing).job.stderr
    assert "libpapi" in count(space, faults, "neighbours", env=tracing).job.stderr


def plugin(program, source):
    return program(source, perfd=True, flags=["-shared", "-fPIC"], name="it.so")


def test_example_plugin_counts_sleeps_by_region_beside_papi(space, faults, program):
    example = plugin(program, ROOT / "examples" / "plugin_regions.c")
    recording = count(space, faults, "sleeping", options=["--plugin", example])
    sleeps = totals_by(recording, "region", "sleeps")
    assert 50 <= sleeps["sleep"] <= 60 and sleeps["touch"] < 5
    assert 1 <= totals_by(recording)["touch"] < 10

    recording = space.record(faults, "sleeping", options=["--plugin", f"{example}:wrong"])
    assert "it.so gives no counters by region: it takes no arguments" in recording.job.stderr
    assert "sleeps" not in recording.named("counters")


def record_steps(space, program, calls, *options):
    job = program("plugin_steps.c", perfd=True,
                  flags=["-DPROGRAM", f"-DCALLS={calls}", "-finstrument-functions", "-rdynamic"])
    return space.record(job, options=["--plugin", plugin(program, "plugin_steps.c"), *options])


def test_plugin_is_read_exactly_for_each_function_and_thread(space, program):
    recording = record_steps(space, program, 10, "--budget", "off")
    assert totals_by(recording, "region", "steps") == \
        {None: 0, "work": 1, "branch": 30, "leaf": 180}
    assert totals_by(recording, "thread", "steps") == {0: 70.5, 1: 140.5}
    assert not {"never", "level"} & set(recording.named("counters"))
    assert "PERFD_PLUGIN_RUNNING" in recording.job.stderr


def test_thinned_functions_have_estimates_that_add_up_to_the_exact_total(space, program):
    calls = 2000000
    recording = record_steps(space, program, calls)
    rows = rows_by(recording, "region", "steps")
    assert rows["leaf"]["estimated"] and rows["branch"]["estimated"]
    assert (rows["branch"]["total"], rows["leaf"]["total"]) == (near(3 * calls), near(18 * calls))
    assert recording.named("counters")["steps"]["total"] == approx(21 * calls + 1)
