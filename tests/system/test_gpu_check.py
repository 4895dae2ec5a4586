"""scripts/gpu-check with no GPU, and with its workload on a stand-in for one."""
import json

import pytest

from harness import ROOT
from harness.bundle import make_bundle

pytestmark = pytest.mark.usefixtures("cuda")

EXACT = ["launches", "copies", "graphs", "leak", "timing"]


@pytest.fixture
def check(space, installation, program, gpu):
    """Runs the copy in the bundle, with nvcc linking the stand-in for the runtime."""
    runtime = program("cuda_double_workload.c", name="libworkload.so", flags=[
        "-shared", "-fPIC", *(f"-idirafter{folder}" for folder in gpu.includes), gpu.driver,
        f"-Wl,--disable-new-dtags,-rpath,{gpu.driver.parent}"])
    space.run("tar", "-xf", make_bundle(installation))
    space.environment.update(
        CUDA_HOME=str(gpu.toolkit),
        NVCC_APPEND_FLAGS=f"-cudart none -L{runtime.parent} -lworkload "
                          f"-Xlinker -rpath={runtime.parent}")

    def run(*checks, status=0, **variables):
        space.run("perfd/scripts/gpu-check", "-o", "results", *checks, status=status,
                  env={**gpu.environment, **variables}, timeout_s=300)
        results = json.loads((space.path / "results" / "results.json").read_text())
        return {row["check"]: (row["state"], row["text"]) for row in results["checks"]}
    return run


def test_without_a_gpu_it_builds_and_says_so(space, installation, gpu):
    job = space.run(ROOT / "scripts" / "gpu-check", "--bundle", make_bundle(installation), status=2,
                    user="root", env={"CUDA_VISIBLE_DEVICES": "", "CUDA_HOME": gpu.toolkit})
    assert "Everything was built, but there is no GPU" in job.stdout
    assert "0 passed, 0 failed, 13 skipped" in job.stdout
    [results] = space.path.glob("gpu-check-*/results.txt")
    assert results.read_text() == job.stdout


def test_checks_pass_on_true_records(space, check):
    checks = [*EXACT, "idle", "fixtures"]
    results = check(*checks, "torch")
    assert {name: state for name, (state, _) in results.items()} == {
        **dict.fromkeys(checks, "passed"), "torch": "skipped"}
    assert "has no PyTorch" in results["torch"][1]
    assert list(space.path.glob("results/fixtures/cupti-*.bin"))


def test_checks_fail_on_records_that_are_a_little_off(check):
    results = check(*EXACT, status=1, DOUBLE_LIES=1)
    assert {state for state, _ in results.values()} == {"failed"}
    for name, words in [("launches", "launches of t"), ("copies", "10485750, not 10485760"),
                        ("graphs", "from a graph: 0, not 200"), ("leak", "peak of tidy"),
                        ("timing", "-3.00% from CUDA events")]:
        assert words in results[name][1]


def test_check_fails_with_the_reason_when_nothing_is_recorded(check):
    state, text = check("launches", status=1, PERFD_CUDA_ROOT="/nowhere")["launches"]
    assert state == "failed" and "cuda is off" in text and "/nowhere" in text


@pytest.mark.parametrize("arguments, words", [
    (["--bundle", "absent.tar.gz"], "make it with scripts/bundle"),
    (["--bundle", ".", "timeing"], "the checks are launches"),
    (["--bundle", ".", "-o", "/"], "is in use"),
])
def test_wrong_usage_names_the_remedy(space, arguments, words):
    assert words in space.run(ROOT / "scripts" / "gpu-check", *arguments, status=2,
                              user="root").stderr
