"""Reads the HTML report as its reader sees it, through a Browser."""

READ_TABLE = """
    const table = document.querySelector(`#${arguments[0]} .table table`);
    const names = [...table.tHead.rows[0].cells].map(cell => cell.dataset.column);
    return [...table.tBodies[0].rows].map(row => ({
        level: Number(row.ariaLevel), marked: row.classList.contains('marked'),
        cells: [...row.cells].map((cell, index) => [
            names[index], cell.className.split(' ')[0], cell.getAttribute('title'),
            cell.textContent]),
    }));
"""
UNFOLD = """
    const section = document.getElementById(arguments[0]);
    section.querySelector('.table [type=checkbox]:not(:checked)')?.click();
    const more = section.querySelector('.table-footer button');
    if (more.textContent === 'Show all')
        more.click();
    [...section.querySelectorAll('button')].find(each => each.textContent === 'Open all')?.click();
"""
READ_FRAMES = """
    const whole = document.querySelector('.frames').getBoundingClientRect().width;
    return [...document.querySelectorAll('.frame')].map(frame => ({
        name: frame.title, element: frame,
        share: frame.getBoundingClientRect().width / whole,
        is_match: frame.classList.contains('match'),
    }));
"""


def value_of(kind, exact):
    """As the JSON report has it."""
    if exact is None or kind in ("text", "prose", "file"):
        return exact
    if kind == "path":
        return [name for name in exact.split(" › ") if name]
    if kind == "ranks":
        ranges = [part.split("-") for part in exact.split(",")]
        return [rank for ends in ranges for rank in range(int(ends[0]), int(ends[-1]) + 1)]
    return exact == "true" if kind == "boolean" else float(exact)


def shown_rows(browser, section):
    """The rows on the screen with their exact values, and "marked", and "spelled" for the texts."""
    rows, callers = [], []
    for found in browser.run(READ_TABLE, section):
        row = {name: value_of(kind, exact) for name, kind, exact, _ in found["cells"]}
        if found["level"]:
            callers[found["level"] - 1:] = row["path"]
            row["path"] = list(callers)
        rows.append({**row, "marked": found["marked"],
                     "spelled": {name: text for name, _, _, text in found["cells"]}})
    return rows


def all_rows(browser, section):
    """The same, after opening every row and column."""
    browser.run(UNFOLD, section)
    return shown_rows(browser, section)


def frames(browser):
    """The flame graph's frames: name, element, share of the width, and is_match."""
    return browser.run(READ_FRAMES)


def widest_frame(browser, name):
    return max((frame for frame in frames(browser) if frame["name"] == name),
               key=lambda frame: frame["share"])


def button(browser, section, text):
    [found] = [each for each in browser.find_all(f"#{section} button") if each.text == text]
    return found
