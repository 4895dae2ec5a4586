"""A recording, as `perfd report` and the stock tools show it."""
import json
import shlex

from .processes import wait_for


def exported_stack(row):
    """The frames that an export has for a row of the view `samples`."""
    return ("(cut)",) * row["cut"] + tuple(row["path"])


class Recording:
    def __init__(self, workspace, path):
        self.workspace = workspace
        self.path = workspace.path / path
        self.job = None  # What made it, if Workspace.start_recording did.

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__

    def files(self):
        return sorted(self.path.glob("*.pb.zst"))

    def wait_until_readable(self):
        wait_for(lambda: self.workspace.perfd("report", self.path, status=None).returncode == 0)

    def text(self, view="summary", *options):
        return self.workspace.perfd("report", self.path, "--view", view, *options).stdout

    def json(self, view="summary", *options):
        return json.loads(self.text(view, "--format", "json", *options))

    def page(self, *options):
        """Writes the HTML report, and returns its path."""
        path = self.workspace.path / f"{self.path.stem}.html"
        self.workspace.perfd("report", self.path, "--format", "html", "-o", path, *options)
        return path

    def rows(self, view, *options):
        return self.json(view, *options)["rows"]

    def columns(self, view, columns, *options):
        """The rows as tuples of some columns, whose names are separated by blanks."""
        return [tuple(row[name] for name in columns.split()) for row in self.rows(view, *options)]

    def named(self, view, *options, key="name"):
        """The rows by a column, or by a tuple of columns, that must tell them apart."""
        def key_of(row, column):
            if isinstance(column, tuple):
                return tuple(key_of(row, part) for part in column)
            return tuple(row[column]) if isinstance(row[column], list) else row[column]

        rows = self.rows(view, *options)
        named = {key_of(row, key): row for row in rows}
        assert len(named) == len(rows), f"rows share a {key}"
        return named

    def hotspots(self, module):
        """That binary's sampled functions by name, and perfd's own entries, such as "[kernel]"."""
        return {row["name"]: row for row in self.rows("hotspots")
                if row["module"] in (module, None)}

    def sources(self):
        """The rows of a recording of one host, by source."""
        return self.named("sources", key="source")

    def notes(self, view="summary"):
        return "\n".join(self.json(view)["notes"])

    def facts(self):
        return {row["key"]: row["value"] for row in self.rows("job")}

    def decode(self):
        """All files as protoc prints them, with no help from perfd."""
        proto = self.workspace.installation.proto
        line = (f"zstd -dc {shlex.join(map(str, self.files()))} | protoc"
                f" --decode=perfd.v1.Recording --proto_path={proto.parent} {proto.name}")
        return self.workspace.run("bash", "-o", "pipefail", "-c", line).stdout
