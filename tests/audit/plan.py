"""A run in git whose tasks are written out, so that a test can reword one at its tick."""

FILLER = "- [ ] 9.9 Announce the release\n"


def task(title, name="1.1", **fields):
    lines = [f"  - **{label.replace('_', ' ').capitalize()}**: {text}\n" for label, text in fields.items()]
    return f"- [ ] {name} {title}\n".replace("]  ", "] ") + "".join(lines)


def ticked(text):
    return text.replace("- [ ]", "- [x]", 1)


class Plan:
    def __init__(self, scenario):
        self.scenario, self.minute = scenario, 0
        (scenario.folder / "tasks.md").unlink()

    def write(self, *tasks):
        self.minute += 10
        self.scenario.write("tasks.md", "# Tasks\n\n" + "\n".join((*tasks, FILLER)), self.minute)

    def commit(self, *tasks, subject="Work", files=None):
        """A file whose text is None is deleted."""
        if tasks:
            self.write(*tasks)
        else:
            self.minute += 10
        for name in [name for name, text in (files or {}).items() if text is None]:
            (self.scenario.root / name).unlink()
        kept = {name: text for name, text in (files or {}).items() if text is not None}
        self.scenario.commit(self.minute, subject, kept)

    def audit(self, *options):
        return self.scenario.cli("audit", self.minute + 1, *options)

    def doubts(self):
        return [(doubt["task"], doubt["code"]) for doubt in self.audit("--json").json["in_doubt"]]

    def item(self, name):
        items = self.audit("--json").json["items"]
        return next(item for item in items if name in (item["id"], item["subject"]))
