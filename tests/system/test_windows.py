"""Recording only a part of a run."""
import time

import pytest

from harness import wait_for
from harness.calls import calls_by_name, calls_by_path, open_paths, summary, timeline_calls
from harness.puppet import tell


@pytest.fixture
def play(space, puppet):
    return lambda script, *options: space.record(puppet, *script.split(), options=options)


def marks(recording):
    return [row["text"] for row in recording.rows("marks")]


def burners(recording):
    return {row["name"] for row in recording.rows("hotspots") if "burn" in row["name"]}


def step_until(job, condition, script="+step mark:{} -step"):
    """Makes numbered steps until the condition holds, and returns how many."""
    steps = []

    def step():
        steps.append(len(steps) + 1)
        tell(job, script.format(steps[-1]))
        return condition()

    wait_for(step)
    return len(steps)


def test_pause_covers_every_source(play):
    recording = play("+a burn:60 mark:1 add:n -a pause +a +b idle_burn:60 mark:2 add:n -b -a resume"
                     " +a mark:3 add:n -a", "--rate", 999)
    assert calls_by_path(recording) == timeline_calls(recording) == {"a": 2}
    assert marks(recording) == ["1", "3"] and burners(recording) == {"burn"}
    assert recording.named("counters")["n"]["total"] == 2
    assert "Recording was paused" in summary(recording)


def test_paused_time_is_left_out_of_an_open_region(play):
    recording = play("+outer sleep:20 pause sleep:300 resume sleep:20 -outer")
    [process] = recording.rows("processes")
    assert 0.04 <= recording.named("regions")["outer"]["total_s"] <= process["wall_s"] - 0.3


def test_pause_keeps_the_paths_of_open_regions(play):
    recording = play("+a pause -a +b +c resume +d burn:60 -d -c +e -e -b", "--rate", 999)
    assert calls_by_path(recording) == {"a": 1, "b/c/d": 1, "b/e": 1}
    assert not open_paths(recording) and "was left" not in summary(recording)
    assert [row["region"] for row in recording.rows("hotspots", "--by", "region")
            if row["name"] == "burn"] == ["d"]


def test_pauses_do_not_nest(play):
    recording = play("pause pause +a -a resume +b -b resume resume pause +c -c")
    assert calls_by_path(recording) == {"b": 1}


def test_pause_belongs_to_one_process_and_its_forks(space, puppet):
    recording = space.record("sh", "-c", f"{puppet} pause fork +a -a resume +b -b; {puppet} +c -c")
    assert calls_by_path(recording) == {"b": 1, "c": 1}


def test_start_paused_waits_for_the_program(play):
    recording = play("idle_burn:60 +a mark:1 -a resume +b burn:60 mark:2 -b", "--start-paused",
                     "--rate", 999)
    assert calls_by_path(recording) == {"b": 1}
    assert marks(recording) == ["2"] and burners(recording) == {"burn"}


@pytest.mark.parametrize("options", [["--start-paused"], ["--delay", "1h"],
                                     ["--capture", "step:1-2"]], ids=lambda options: options[0])
def test_window_that_never_opens_records_nothing(play, options):
    recording = play("burn:60 +a mark:1 -a", *options, "--rate", 999)
    assert calls_by_path(recording) == {} and marks(recording) == recording.rows("hotspots") == []
    assert "paused" in summary(recording)


def test_resume_does_not_shorten_a_delay(play):
    assert calls_by_path(play("resume +a -a", "--delay", "1h")) == {}


def test_delay_leaves_out_the_start(space, puppet):
    job = space.start_recording(puppet, options=["--delay", "500ms"])
    steps = step_until(job, lambda: marks(job.recording))
    job.finish()
    space.wait_until_idle()
    rows = job.recording.rows("marks")
    assert rows[0]["time_s"] >= 0.5
    assert marks(job.recording) == [str(step) for step in range(int(rows[0]["text"]), steps + 1)]
    assert calls_by_name(job.recording)["step"] in (len(rows) - 1, len(rows))


def test_window_that_opens_inside_a_region_knows_it(space, puppet):
    job = space.start_recording(puppet, "+outer", "+inner", options=["--delay", "300ms"])
    step_until(job, lambda: burners(job.recording), "burn:50")
    job.finish()
    space.wait_until_idle()
    rows = job.recording.rows("hotspots", "--by", "region")
    assert [row["region"] for row in rows if row["name"] == "burn"] == ["inner"]


def start_within_duration(space, puppet):
    """A job that burned and made step 0 before its --duration was over, on any machine."""
    for duration_s in 1, 4, 16, 64:
        end_s = time.monotonic() + duration_s
        job = space.start_recording(puppet, options=["--duration", f"{duration_s}s", "--rate", 999])
        tell(job, "burn:60 +step mark:0 -step")
        if time.monotonic() < end_s:
            return job
        job.finish()
    raise AssertionError(f"no step within {duration_s} s from {job}")


def test_duration_leaves_out_the_end(space, puppet):
    job = start_within_duration(space, puppet)
    step_until(job, lambda: "Recording was paused" in summary(job.recording))
    job.write("+late idle_burn:60 mark:late -late\n")
    job.finish()
    space.wait_until_idle()
    kept = marks(job.recording)
    assert kept and kept == [str(step) for step in range(len(kept))]
    assert calls_by_name(job.recording) in ({"step": len(kept)}, {"step": len(kept) + 1})
    assert burners(job.recording) == {"burn"}


def test_capture_records_those_calls_of_a_region(play):
    steps = "".join(f" +step +inner mark:{step} -inner -step +between -between"
                    for step in range(1, 201))
    recording = play(f"+run idle_burn:60 {steps} idle_burn:60 -run", "--capture", "step:100-110",
                     "--rate", 999)
    assert calls_by_path(recording) == {"run/step": 11, "run/step/inner": 11, "run/between": 10}
    assert timeline_calls(recording) == {"step": 11, "inner": 11, "between": 10}
    assert marks(recording) == [str(step) for step in range(100, 111)]
    assert not burners(recording)
