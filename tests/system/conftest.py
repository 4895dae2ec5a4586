"""The fixtures of the system tests. harness/__init__.py shows how a test uses them."""
import os
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import ROOT, Installation, Workspace  # noqa: E402
from harness.cluster import Cluster, skip_unless_possible  # noqa: E402
from harness.gpu import Gpu  # noqa: E402

# The workers of pytest-xdist inherit it, and so share one installation and one set of programs.
SHARED_VARIABLE = "SYSTEM_TESTS_FOLDER"
# What Debian lacks, and the fixture through which a test asks for it.
NEEDS = {"cuda": "cuda", "python3.12": "python"}


def pytest_addoption(parser):
    parser.addoption("--keep", action="store_true", help="keep the tests' folders, and name them")
    parser.addoption("--without", action="append", default=[], choices=NEEDS,
                     help="leave out the tests that need this")


def pytest_collection_modifyitems(config, items):
    lacking = {NEEDS[name] for name in config.getoption("--without")}
    left_out = [item for item in items if lacking & set(item.fixturenames)]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


def pytest_configure(config):
    if hasattr(config, "workerinput"):
        return
    # pytest's own temporary folders are closed to other users.
    folder = tempfile.mkdtemp(prefix="perfd-tests-")
    os.chmod(folder, 0o755)
    os.umask(0o022)
    os.environ[SHARED_VARIABLE] = folder
    if config.getoption("--keep"):
        config.add_cleanup(lambda: print("The tests' folders are in", folder))
    else:
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))


@pytest.fixture(scope="session")
def installation():
    build = Path(os.environ.get("BUILD_DIR", ROOT / "build-test")).resolve()
    if not (build / "build.ninja").exists():
        pytest.exit(f"{build} is no build folder; set BUILD_DIR, or run scripts/test system", 2)
    return Installation(build, Path(os.environ[SHARED_VARIABLE]))


@pytest.fixture(scope="session")
def program(installation):
    """Compiles from tests/programs: see Installation.program."""
    return installation.program


@pytest.fixture(scope="session")
def puppet(program):
    """Calls the C interface as it is told: see tests/programs/puppet.c."""
    return program("puppet.c", perfd=True)


@pytest.fixture(scope="session")
def one_region(program):
    """Calls the region that its argument names three times: see tests/programs/one_region.c."""
    return program("one_region.c", perfd=True)


@pytest.fixture
def spawner(space, program):
    """Starts a job to attach to, and waits until it is ready: see tests/programs/spawner.c."""
    def start(*arguments, **options):
        job = space.start(program("spawner.c"), *arguments, **options)
        job.wait_for_output("ready")
        return job

    return start


@pytest.fixture(scope="session")
def stepper(program):
    """Makes many calls as it is told: see tests/programs/stepper.c."""
    return program("stepper.c", perfd=True)


@pytest.fixture(scope="session")
def cuda():
    """Marks a test that needs the CUDA Toolkit, or the modules that are built with it."""


@pytest.fixture(scope="session")
def gpu(installation, cuda):
    """Runs scripts on a stand-in for a GPU: see harness/gpu.py."""
    return Gpu(installation)


@pytest.fixture(scope="module")
def browser():
    """Chromium: see harness/browser.py."""
    # The checks that run on a cluster use these fixtures too, and need no Selenium.
    from harness.browser import Browser

    chromium = Browser()
    yield chromium
    chromium.close()


def open_workspace(request, installation):
    workspace = Workspace(installation, request.node.name)
    yield workspace
    workspace.end_processes()
    if not request.config.getoption("--keep"):
        workspace.remove()


@pytest.fixture
def space(request, installation):
    """A private folder in which to run commands. What they leave running ends with the test."""
    yield from open_workspace(request, installation)


@pytest.fixture(scope="module")
def module_space(request, installation):
    """The same, for a recording that the tests of one file share."""
    yield from open_workspace(request, installation)


@pytest.fixture
def unshare(space):
    """The words that run a command with mounts of its own."""
    words = ["unshare", "--map-root-user", "--mount"]
    if space.run(*words, "true", status=None).returncode != 0:
        pytest.skip("needs the privilege to create user namespaces")
    return words


def open_cluster(installation):
    skip_unless_possible()
    nodes = Cluster(installation)
    try:
        nodes.start()
        yield nodes
    finally:
        nodes.stop()


@pytest.fixture
def cluster(installation):
    """Several nodes on this machine: see harness/cluster.py."""
    yield from open_cluster(installation)


@pytest.fixture(scope="module")
def module_cluster(installation):
    """The same, for the tests of one file."""
    yield from open_cluster(installation)
