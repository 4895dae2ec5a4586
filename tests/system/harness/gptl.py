"""Programs that are linked with libgptl, and the files that they write."""
import re
from dataclasses import dataclass

WALL, CPU, ABORT, DEPTH, PERCENT = 1, 2, 3, 5, 9
PREAMBLE, THREADSORT, MULTPARENT, METHOD, IPC, MEASURE, QUOTES = 12, 13, 14, 16, 17, 27, 28

# As CIME's scripts find a row of the summary. The groups are the maximum and the minimum.
CIME_ROW = r'\s*"{}"\s+\S\s+\d+\s*\d+\s*\S+\s*\S+\s*(\d*\.\d+)\s*\(.*\)\s*(\d*\.\d+)\s*\(.*\)'


def build(installation, source, *flags, **options):
    return installation.program(source, flags=[*flags, *installation.pkg_config("perfd-gptl")],
                                **options)


@dataclass
class Timer:
    name: str
    depth: int
    has_parents: bool
    is_on: bool
    calls: int
    recursions: int
    figures: list


def read_trees(path):
    """Each thread's lines, by its number. The file must have been written with quotes."""
    trees = {}
    for number, table in re.findall(r"^Stats for thread (\d+):\n.*\n((?:.+\n)*)", path.read_text(),
                                    re.MULTILINE):
        trees[int(number)] = []
        for line in table.splitlines():
            mark, indent, name, rest = re.fullmatch(r'([* ]) ( *)"(.*)" +(.*)', line).groups()
            on, calls, recursions, *figures = rest.split()
            trees[int(number)].append(Timer(
                name, len(indent) // 2, mark == "*", on == "y", int(float(calls)),
                0 if recursions == "-" else int(float(recursions)),
                [None if figure == "-" else float(figure) for figure in figures]))
    return trees


def by_name(timers):
    return {timer.name: timer for timer in timers}


def read_summary(path):
    """By name: on, processes, threads, count, total, max, its rank and thread, min, and so on."""
    rows = re.findall(r'^"(.*)" +([y-]) (.*)', path.read_text(), re.MULTILINE)
    return {name: [on == "y", *map(float, re.sub("[()]", " ", rest).split())]
            for name, on, rest in rows}


def without_times(text):
    """Keeps every column where it is, and every count."""
    text = re.sub(r"= +[\d.e+-]+( wall|$)(?<!calls  = \d)(?<!calls  = \d\d)", r"= #\1", text,
                  flags=re.MULTILINE)
    text = re.sub(r"(?<=\de[+-]\d\d   )\d\.\d{6}e[+-]\d\d", "#.######e###", text)
    text = re.sub(r"\(  +\d+ +\d+\)", "(     #      #)", text)
    return re.sub(r"\d\.(\d+)(?![\de])", lambda match: "#." + "#" * len(match[1]), text)


def export(space, recording):
    """Returns the folder, and what perfd said."""
    job = space.perfd("export", recording, "--format", "gptl", "-o", "out")
    return space.path / "out", job.stderr
