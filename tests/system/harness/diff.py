"""What `perfd diff` says about two recordings."""
import json


class Diff:
    def __init__(self, old, new, *options, status=0):
        self._run = lambda *more: old.workspace.perfd("diff", old, new, *options, *more,
                                                      status=status)
        job = self._run("--format", "json")
        self.stderr = job.stderr
        self.json = json.loads(job.stdout)
        rows = self.json["rows"]
        self.facts = {row["name"]: (row["old_value"], row["new_value"]) for row in rows
                      if row["significant"] is None}
        self.rows = {(row["view"], row["name"]): row for row in rows
                     if row["significant"] is not None}
        self.significant = {key for key, row in self.rows.items() if row["significant"]}

    def __repr__(self):
        return "\n".join(map(str, [*self.json["notes"], *list(self.rows.values())[:8]]))

    def output(self, *options):
        return self._run(*options).stdout

    @property
    def text(self):
        """On one line, with single blanks."""
        return " ".join(self.output().split())
