"""The HTML report, in Chromium. test_page_timeline.py has its timeline."""
import json
import os
import re

import pytest
from selenium.webdriver.common.keys import Keys

from harness import OPEN_MPI
from harness.handmade import File, save
from harness.lammps import MELT
from harness.page import all_rows, button, frames, shown_rows, widest_frame
from harness.planted import delays_program
from harness.scripted import Rank

PAIR_FORCE = "LAMMPS_NS::PairLJCut::compute"
HOSTILE = [
    "</script><script>document.title='taken'</script>", "<img src=x onerror=alert(1)>",
    "<!--<script>", "\"'><svg onload=alert(1)>", "&lt;b&gt;\\u003c", "__proto__", "@TIMELINE@",
    "naïve\u2028名前",
]
LARGE_RANKS = 1024
STRAGGLER = 777


@pytest.fixture(scope="module")
def lammps(module_space):
    return module_space.record(*OPEN_MPI.run(2), *MELT, options=["--rate", 999])


@pytest.fixture(scope="module")
def delayed(module_space, program):
    """Rank 0 waits for rank 1."""
    job = delays_program(program, OPEN_MPI, "regions")
    return module_space.record(*OPEN_MPI.run(2), job, 1, "long", "receive", "allreduce",
                               options=["--rate", 999])


@pytest.fixture(scope="module")
def known(module_space):
    """Three ranks, whose every number is known."""
    file = File(world_size=3)
    for rank in range(3):
        thread = file.rank(rank, cpu=10)
        for stack, cpu in {"main/solve/dot": 2, "main/solve/axpy": 5, "main/dot": 1,
                           "main": 2}.items():
            file.sample(thread, stack, cpu)
        file.call(thread, "step", calls=10, total=8)
        file.call(thread, "step/pack", calls=500, total=1)
        file.call(thread, "step/MPI_Send", calls=20, total=2 + rank)
        file.call(thread, "setup", calls=40, total=1)
        file.traffic(thread, "step/MPI_Send", "SENT", (rank + 1) % 3, 30 - 10 * rank, 1024 << rank)
    return save(module_space, file, name="known.perfd")


@pytest.fixture(scope="module")
def large(module_space):
    """More pairs, paths and long names than a page can hold."""
    files = [File(f"node{host}", world_size=LARGE_RANKS) for host in range(32)]
    for rank in range(LARGE_RANKS):
        file = files[rank // 32]
        thread = file.rank(rank, cpu=10)
        file.call(thread, "MPI_Send", calls=4, total=0.5 if rank == STRAGGLER else 4 + rank % 7 / 9)
        for distance in 1, 32, 512:
            file.traffic(thread, "MPI_Send", "SENT", (rank + distance) % LARGE_RANKS, 1, distance)
        file.sample(thread, "main/solve", 5)
        for number in range(12):
            file.sample(thread, f"main/f{rank}_{number}{'<T>' * 60}", 0.01 * (number + 1))
    return save(module_space, *files, name="large.perfd")


def focused(browser):
    return browser.driver.switch_to.active_element


def without_cut_heading(rows):
    """Text and the page put a stack that is cut under a heading, where JSON has a column."""
    kept = []
    for row in rows:
        path = row.get("path") or []
        filled = {name for name, value in row.items() if value is not None}
        if path == ["(cut)"] and filled == {"path", "marked", "spelled"}:
            continue
        if "cut" in row:
            assert row["cut"] == ("(cut)" in path), path
        kept.append({column: [name for name in value if name != "(cut)"]
                     if isinstance(value, list) else value for column, value in row.items()})
    return kept


def check_table(browser, recording, view):
    options = ["--by", "rank"] if view == "sched" else []
    expected = recording.rows(view, *options)
    shown = without_cut_heading(all_rows(browser, view))
    columns = [name for name in shown[0] if name not in ("marked", "spelled")]

    def values(rows):
        return [[row[name] for name in columns] for row in rows]

    if view == "sources":
        expected.sort(key=lambda row: row["state"] == "on" and not row["lost"])
    assert len(columns) >= 2 and values(shown) == values(expected), view


@pytest.mark.parametrize("job", ["lammps", "delayed"])
def test_numbers_equal_the_json_report(browser, request, job):
    recording = request.getfixturevalue(job)
    browser.open(recording.page())
    views = browser.run("return [...document.querySelectorAll('section')]"
                        ".filter(each => each.querySelector('.table')).map(each => each.id)")
    assert {"ranks", "hotspots", "samples", "messages", "waits", "critical-path", "mpi",
            "processes", "job", "sources"} <= set(views)
    assert ({"tree", "regions"} <= set(views)) == (job == "delayed")
    for view in views:
        check_table(browser, recording, view)

    summary = recording.json()
    assert [each.text for each in browser.find_all(".findings p:first-child")] == [
        row["text"] for row in summary["views"]["findings"]]
    for row in summary["views"]["efficiency"]:
        tile = browser.find(f"[data-metric={row['metric']}] b")
        assert float(tile.get_attribute("title")) == row["value"]
    told = browser.find("#sources").text
    assert summary["notes"] and all(note in told for note in summary["notes"])
    browser.check_quiet()


@pytest.mark.parametrize("stacks", [["(cut)/deep/leaf"], ["(cut)/deep", "(cut)"]])
def test_cut_stacks_equal_the_json_report(space, browser, stacks):
    file = File(world_size=1)
    thread = file.rank(0, cpu=10)
    for stack in "main/solve", *stacks:
        file.sample(thread, stack, 1)
    recording = save(space, file)
    browser.open(recording.page())
    check_table(browser, recording, "samples")


def test_tables_of_a_gpu_job_equal_the_json_report(space, browser, gpu):
    recording = gpu.record(space, """
        enter solve
        copy htod 1 2 bytes=4096
        kernel _Z4axpyPfi 2 5 repeat=10 every=5 grid=128 block=256
        leave solve
        sync
    """)
    browser.open(recording.page())
    for view in "gpu", "gpu-paths", "gpu-calls":
        check_table(browser, recording, view)
    browser.check_quiet()


def test_numbers_are_spelled_as_in_text(browser, lammps):
    browser.open(lammps.page())
    lines = {line.split()[0]: line.split() for line in lammps.text("mpi").splitlines() if line}
    rows = shown_rows(browser, "mpi")
    assert rows
    for row in rows:
        spelled = " ".join(row["spelled"][name] for name in ("name", "calls", "total_s"))
        assert spelled.replace("µ", "u").split() == lines[row["name"]][:4]


def test_finding_comes_first_and_leads_to_its_evidence(browser, delayed):
    browser.open(delayed.page())
    assert browser.find("main > section").get_attribute("id") == "findings"
    findings = delayed.columns("findings", "kind rank")
    finding = browser.find_all(".findings > li")[findings.index(("imbalance", 1))]
    assert "planted_delay" in finding.text
    for link in finding.find_elements("css selector", "a"):
        link.send_keys(Keys.ENTER)
        assert "#" + focused(browser).get_attribute("id") == link.get_property("hash")

    waits = shown_rows(browser, "waits")
    assert any(row["marked"] and row["cause_path"] == ["planted_delay"] for row in waits)
    assert all(row["marked"] == (row["cause_rank"] == 1) for row in waits)
    assert [row["rank"] for row in shown_rows(browser, "ranks") if row["marked"]] == [1]
    browser.check_quiet()


def test_flame_graph_of_lammps_is_searched_and_zoomed(browser, lammps):
    browser.open(lammps.page())
    share = max(row["total_fraction"] for row in lammps.rows("samples")
                if row["path"][-1:] == [PAIR_FORCE])
    assert widest_frame(browser, PAIR_FORCE)["share"] == pytest.approx(share, abs=0.002)

    browser.find("#flame input").send_keys("pairljcut::compute")
    assert {frame["name"] for frame in frames(browser) if frame["is_match"]} == {PAIR_FORCE}
    widest_frame(browser, PAIR_FORCE)["element"].click()
    assert widest_frame(browser, PAIR_FORCE)["share"] == pytest.approx(1, abs=0.002)
    button(browser, "flame", "Reset zoom").click()
    assert widest_frame(browser, PAIR_FORCE)["share"] == pytest.approx(share, abs=0.002)
    browser.check_quiet()


def shares(browser):
    return [(frame["name"], round(frame["share"], 2)) for frame in frames(browser)]


def test_flame_graph_works_by_keyboard(browser, known):
    browser.open(known.page())
    whole = [("all", 1), ("main", 1), ("solve", 0.7), ("dot", 0.1), ("axpy", 0.5), ("dot", 0.2)]
    assert shares(browser) == whole

    browser.find("#flame input").send_keys("DOT")
    assert browser.find("#flame .found").text == "9.00 s (30.0%) in 2 places"
    browser.press(Keys.TAB, Keys.DOWN, Keys.DOWN, Keys.RIGHT, Keys.LEFT, Keys.ENTER)
    assert shares(browser) == [("all", 1), ("main", 1), ("solve", 1), ("axpy", 0.71), ("dot", 0.29)]
    assert browser.find("#flame .readout").text == "solve 21.0 s (70.0%), of which its own 0"
    browser.press(Keys.ESCAPE)
    assert shares(browser) == whole

    browser.find("#flame input").send_keys(Keys.ENTER)
    assert shares(browser) == [("all", 1), ("main", 1), ("solve", 1), ("dot", 1)]
    browser.find("#flame input").send_keys("s")
    assert browser.find("#flame .found").text == "Nothing found"

    button(browser, "flame", "Measured calls").send_keys(Keys.SPACE)
    assert shares(browser)[:3] == [("all", 1), ("step", 0.89), ("setup", 0.11)]
    browser.check_quiet()


def paths(browser):
    return ["/".join(row["path"]) for row in shown_rows(browser, "tree")]


def test_call_tree_is_sorted_folded_and_filtered(browser, known):
    browser.open(known.page())
    assert paths(browser) == ["step", "step/MPI_Send", "step/pack", "setup"]
    button(browser, "tree", "calls").send_keys(Keys.ENTER)
    assert paths(browser) == ["setup", "step", "step/pack", "step/MPI_Send"]
    browser.press(Keys.ENTER)
    assert paths(browser) == ["step", "step/MPI_Send", "step/pack", "setup"]
    assert browser.find("#tree [aria-sort=ascending]").get_attribute("data-column") == "calls"

    browser.find("#tree tr[tabindex='0']").send_keys(Keys.DOWN, Keys.LEFT, Keys.LEFT)
    assert paths(browser) == ["step", "setup"]
    browser.find("#tree input[type=search]").send_keys("pack")
    assert paths(browser) == ["step", "step/pack"]
    browser.press("x")
    assert paths(browser) == []
    browser.check_quiet()


def test_table_sorts_and_filters_all_its_rows(browser, lammps):
    browser.open(lammps.page())
    calls = lammps.rows("mpi")
    assert len(shown_rows(browser, "mpi")) == 12 < len(calls)
    button(browser, "mpi", "calls").click()
    assert [row["calls"] for row in shown_rows(browser, "mpi")] == sorted(
        (row["calls"] for row in calls), reverse=True)[:12]
    browser.find("#mpi input[type=search]").send_keys("cart_")
    assert {row["name"] for row in shown_rows(browser, "mpi")} == {
        row["name"] for row in calls if "Cart_" in row["name"]} != set()


def darkness(browser):
    """Of the heat map's cells that have a colour, by sender and receiver."""
    side, pixels = browser.run("""
        const canvas = document.querySelector('.matrix canvas');
        const side = canvas.width;
        const copy = new OffscreenCanvas(side, side).getContext('2d');
        copy.drawImage(canvas, 0, 0);
        return [side, [...copy.getImageData(0, 0, side, side).data]];""")
    return {divmod(index // 4, side): -sum(pixels[index:index + 3])
            for index in range(0, len(pixels), 4) if pixels[index + 3]}


def test_heat_map_shows_who_sent_how_much(browser, known):
    browser.open(known.page())
    cells = darkness(browser)
    assert sorted(cells, key=cells.get) == [(0, 1), (1, 2), (2, 0)]
    assert browser.find(".matrix .readout").text == "From rank 2 to rank 0: 4.00 KiB in 10 messages"

    button(browser, "messages", "Messages").send_keys(Keys.ENTER)
    cells = darkness(browser)
    assert sorted(cells, key=cells.get) == [(2, 0), (1, 2), (0, 1)]
    browser.press(Keys.TAB, Keys.UP, Keys.RIGHT)
    assert browser.find(".matrix .readout").text == "From rank 1 to rank 1: nothing"
    browser.press(Keys.RIGHT)
    assert browser.find(".matrix .readout").text == "From rank 1 to rank 2: 2.00 KiB in 20 messages"


def test_bars_divide_each_ranks_time(browser, known):
    browser.open(known.page())
    widths = [[part.rect["width"] for part in bar.find_elements("css selector", "div > div > span")
               if part.get_attribute("class")] for bar in browser.find_all(".rank-bar")]
    assert [round(mpi / (own + mpi), 2) for own, mpi in widths] == [0.2, 0.3, 0.4]


def test_theme_follows_the_system_and_the_button(browser, known):
    def is_dark():
        colour = browser.find("body").value_of_css_property("background-color")
        return int(re.search(r"\d+", colour)[0]) < 128

    browser.open(known.page(), theme="dark")
    dark_cells = darkness(browser)
    assert is_dark()
    browser.find("nav button").send_keys(Keys.ENTER)
    assert not is_dark() and darkness(browser) != dark_cells
    browser.check_quiet()


def test_hostile_names_stay_text(space, browser):
    file = File("<b>host", world_size=2)
    for rank in range(2):
        thread = file.rank(rank, command=HOSTILE[0], cpu=8)
        for number, name in enumerate(HOSTILE):
            file.call(thread, ("step", name), total=1)
            file.mark(thread, number, name)
            stack = file.define("stacks", parent=0, site=file.define("sites", name=name))
            file.rows.sample_totals.add(thread=thread, stack=stack, samples=1, cpu_ns=10**9)
        file.events(thread, (1, "enter", ("step", HOSTILE[0])), (2, "leave", ("step", HOSTILE[0])))
    recording = save(space, file, name="<img src=x>.perfd")
    browser.open(recording.page())

    assert browser.driver.title == "<img src=x>.perfd – perfd"
    assert {frame["name"] for frame in frames(browser)} == {"all", *HOSTILE}
    for view, column in ("hotspots", "name"), ("regions", "name"), ("marks", "text"):
        assert {row["spelled"][column] for row in all_rows(browser, view)} >= set(HOSTILE)
    assert {row["spelled"]["path"] for row in all_rows(browser, "tree")} == {"step", *HOSTILE}
    assert browser.find_all("img, [onload], main script") == []
    browser.check_quiet()


def test_policy_forbids_markup_and_loading(browser, known):
    browser.open(known.page())
    policy = browser.find("[http-equiv=Content-Security-Policy]").get_attribute("content")
    assert "default-src 'none'" in policy and "unsafe" not in policy
    attempt = "try { document.body.innerHTML = '<b>'; } catch (error) { return error.name; }"
    assert browser.run(attempt) == "TypeError"


def test_large_job_is_summarised_and_says_how(browser, large):
    page = large.page()
    data = re.search(r'id="report-data">(.*?)</script>', page.read_text())[1]
    assert len(data) < 4e6
    browser.open(page)

    told = browser.find("#sources").text
    assert "Each cell of the heat map sums 8 senders by 8 receivers." in told
    assert re.search(r"Messages. The page holds [\d,]+ of 3,072 rows: those with the largest bytes",
                     told)
    assert re.search(r"sampled. The page holds [\d,]+ of 12,290 rows", told)
    [matrix] = [view["matrix"] for view in json.loads(data)["views"] if "matrix" in view]
    assert sum(row[3] for row in matrix["rows"]) == LARGE_RANKS * (1 + 32 + 512)
    assert browser.find(".matrix .readout").text == (
        "From ranks 0–7 to ranks 512–519: 4.00 KiB in 8 messages")
    assert widest_frame(browser, "solve")["share"] == pytest.approx(5 / 5.78, abs=0.002)

    assert len(browser.find_all("#samples tbody tr")) == 3
    browser.find("#samples .rest").send_keys(Keys.ENTER)
    assert len(browser.find_all("#samples tbody tr")) == 3 + 50

    assert browser.find("#ranks .readout").text.startswith(f"Rank {STRAGGLER} on node24: 9.50 s")
    browser.find("#ranks .plot").send_keys(Keys.END, Keys.LEFT)
    assert browser.find("#ranks .readout").text.startswith("Rank 1022 on node31")
    browser.check_quiet()


def test_long_timeline_still_has_its_waits_but_no_critical_path(space, browser):
    file = File()
    Rank(file, 0).receive(1, until=10).end()
    Rank(file, 1).work("dawdle", until=9).send(0, until=10).end()
    file.rows.threads[0].events_kept = 10**7
    recording = save(space, file)
    assert "too long to analyse" in recording.text()

    browser.open(recording.page("--until", 2))
    assert "dawdle" in browser.find("#findings li").text
    assert [row["wait_s"] for row in all_rows(browser, "waits")] == [9]
    assert browser.find_all("#critical-path") == []
    assert "--view critical-path" in browser.find("#sources").text
    assert "too long to analyse" not in browser.find("main").text
    browser.check_quiet()


def test_thousands_of_ranks_keep_their_extremes(space, browser):
    files = [File(f"node{host}", world_size=5000) for host in range(10)]
    for rank in range(5000):
        file = files[rank // 500]
        file.call(file.rank(rank), "MPI_Barrier", total={4501: 1, 4777: 9}.get(rank, 5))
    browser.open(save(space, *files).page("--view", "ranks"))
    assert "4,096 of 5,000 rows" in browser.find("#ranks").text
    for rank in 4501, 4777:
        button(browser, "ranks", "compute").click()
        assert shown_rows(browser, "ranks")[0]["rank"] == rank


def test_failure_is_told_before_all_else(space, browser):
    recording = space.record("sh", "-c", "exit 3", status=3, options=["--without", "sample"])
    browser.open(recording.page())
    assert browser.find("header .alert b").text == recording.json()["notes"][0]
    assert browser.find_all("#flame, #ranks, #messages") == []
    assert "off" in {row["state"] for row in shown_rows(browser, "sources")}
    browser.check_quiet()


def test_options_choose_ranks_and_views(browser, known):
    browser.open(known.page("--rank", "1-2", "--since", "1s"))
    assert [row["rank"] for row in shown_rows(browser, "ranks")] == [1, 2]
    assert [row["total_s"] for row in shown_rows(browser, "mpi")] == [7]
    assert "--rank" in browser.find("header").text

    browser.open(known.page("--view", "tree", "--by", "rank", "--region", "pack"))
    assert [each.get_attribute("id") for each in browser.find_all("section")] == ["tree"]
    assert [(row["rank"], row["path"]) for row in shown_rows(browser, "tree")] == [
        (rank, ["step", "pack"]) for rank in range(3)]
    browser.check_quiet()


def test_page_goes_to_a_pipe_but_not_to_a_terminal(module_space, known):
    assert known.text("summary", "--format", "html") == known.page().read_text()
    controller, terminal = os.openpty()
    job = module_space.run("sh", "-c", f"exec perfd report {known} --format html >&0",
                           stdin=terminal, status=2)
    os.close(terminal)
    os.close(controller)
    assert "-o report.html" in job.stderr


@pytest.mark.parametrize("words, status, message", [
    ("stacks --format html", 2, "only `perfd report` writes html"),
    ("report --format htlm", 2, "did you mean html?"),
    ("report --format html --by rank", 2, "cannot honour --by rank"),
    ("report --format html -o missing/page.html", 1, "cannot write missing/page.html"),
    ("report --format html -o /dev/full", 1, "No space left"),
])
def test_wrong_usage_is_explained(module_space, known, words, status, message):
    job = module_space.perfd(*words.split(), known, status=status)
    assert message in job.stderr and job.stdout == ""
