"""Builds and runs perfd's GPU tests and benchmark, with a bundle from scripts/bundle."""
from __future__ import annotations

import argparse
import json
import os
import platform
import shutil
import sys
import tempfile
import time
from pathlib import Path

from .checks import CHECKS
from .rig import HERE, Failed, Rig, Skipped, require

ROOT = HERE.parents[1]
LIMIT_S = 460
EXIT_NOT_RUN = 2


def parse_arguments() -> argparse.Namespace:
    listing = "".join(f"\n  {name:<16}{check.__doc__}" for name, check in CHECKS.items())
    parser = argparse.ArgumentParser(prog="scripts/gpu-check", description=__doc__,
                                     epilog=f"checks:{listing}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    is_in_bundle = (ROOT / "bin" / "perfd-run").exists()
    parser.add_argument("--bundle", type=Path, metavar="ARCHIVE",
                        default=ROOT if is_in_bundle else ROOT / "build-bundle" / "perfd.tar.gz",
                        help="or a prefix; by default the one that holds this script, or else "
                             "build-bundle/perfd.tar.gz")
    parser.add_argument("-o", "--output", type=Path, metavar="FOLDER",
                        default=Path(time.strftime("gpu-check-%Y%m%d-%H%M%S")),
                        help="for the results; gpu-check-DATE-TIME by default")
    parser.add_argument("checks", nargs="*", metavar="CHECK", help="all by default")
    arguments = parser.parse_args()
    for name in set(arguments.checks) - set(CHECKS):
        parser.error(f"unknown check '{name}'; the checks are {', '.join(CHECKS)}")
    if not arguments.bundle.exists():
        parser.error(f"there is no {arguments.bundle}; make it with scripts/bundle, on a machine "
                     "that can build perfd")
    if arguments.output.exists() and (arguments.output.is_file() or os.listdir(arguments.output)):
        parser.error(f"{arguments.output} is in use; give -o a new or empty folder")
    return arguments


def build(rig: Rig) -> dict[str, str]:
    """Returns facts about the machine."""
    home = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    nvcc = shutil.which("nvcc") or shutil.which(f"{home}/bin/nvcc")
    require(nvcc, "nvcc is not on PATH, nor under CUDA_HOME")
    rig.run([nvcc, "-O2", "-g", "-std=c++17", "-arch=native", HERE / "workload.cu", "-o",
             rig.workload, "-ldl", "-lpthread"])
    return {"perfd": rig.run([rig.perfd, "--version"]).strip(), "system": platform.platform(),
            "nvcc": rig.run([nvcc, "--version"]).splitlines()[-1]}


def run_check(rig: Rig, name: str) -> tuple[str, str]:
    rig.name = name
    try:
        return "passed", CHECKS[name](rig)
    except Skipped as reason:
        return "skipped", str(reason)
    except Failed as reason:
        return "failed", f"{reason} (see {name}.log)"
    except (OSError, LookupError, TypeError, ValueError) as error:
        return "failed", f"unexpected output: {error!r} (see {name}.log)"


def run_checks(rig: Rig, names: list[str], facts: dict[str, str]) -> int:
    no_gpu = ""
    try:
        facts.update(rig.printed([rig.workload, "probe"]))
    except Failed as reason:
        no_gpu = str(reason).rpartition(": ")[2]
    lines: list[str] = []
    results = []

    def say(line: str) -> None:
        print(line, flush=True)
        lines.append(line + "\n")
        (rig.folder / "results.txt").write_text("".join(lines))

    say("; ".join(f"{key}: {value}" for key, value in facts.items()))
    for name in names:
        start_s = time.monotonic()
        state, text = ("skipped", "there is no GPU") if no_gpu else run_check(rig, name)
        results.append({"check": name, "state": state, "text": text,
                        "wall_s": round(time.monotonic() - start_s, 1)})
        (rig.folder / "results.json").write_text(
            json.dumps({"facts": facts, "checks": results}, indent=1))
        say(f"{state:<9}{name:<16}{text}")
    states = [result["state"] for result in results]
    say(", ".join(f"{states.count(state)} {state}" for state in ("passed", "failed", "skipped"))
        + f"; the results are in {rig.folder}")
    if no_gpu:
        say(f"Everything was built, but there is no GPU to run it on: {no_gpu}")
    return EXIT_NOT_RUN if no_gpu else int("failed" in states)


def main() -> int:
    arguments = parse_arguments()
    bundle = arguments.bundle.resolve()
    with tempfile.TemporaryDirectory(prefix="perfd-gpu-check-") as name:
        scratch = Path(name)
        rig = Rig(bundle if bundle.is_dir() else scratch / "perfd", arguments.output.resolve(),
                  scratch / "workload", LIMIT_S)
        try:
            rig.folder.mkdir(parents=True, exist_ok=True)
            if not bundle.is_dir():
                rig.run(["tar", "-xzf", bundle, "-C", scratch])
            facts = build(rig)
        except (Failed, OSError) as reason:
            print(f"scripts/gpu-check: cannot set up: {reason}", file=sys.stderr)
            return EXIT_NOT_RUN
        return run_checks(rig, list(dict.fromkeys(arguments.checks or CHECKS)), facts)


if __name__ == "__main__":
    sys.exit(main())
