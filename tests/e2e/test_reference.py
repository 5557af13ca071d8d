"""The manual has every key, field, cause and metric that the code has, and no other.

test_install.py does the same for flags.
"""
import re
from pathlib import Path

import pytest

from harness import bed

TOP = bed.TESTS.parent
PAGES = [TOP / "README.md", *sorted(TOP.glob("docs/*.md"))]
NOT_CAUSES = {"mlmon-self-test", "nvidia-nvswitch"}


def code(*patterns):
    return "".join(path.read_text() for pattern in patterns for path in sorted(TOP.glob(pattern)))


def section(page, title):
    return (TOP / "docs" / page).read_text().split(f"## {title}\n")[1].split("\n## ")[0]


def names_in_column(text, column=0):
    cells = [line.split(" | ")[column] for line in text.splitlines() if line.startswith("| `")]
    return set(re.findall(r"`([\w-]+)[`{]", " ".join(cells)))


def test_keys():
    keys = set(re.findall(r'^    \{"([a-z-]+)", (?:set|add)_', code("daemon/config/config.c"),
                          re.M))

    assert names_in_column(section("configuration.md", "Keys")) == keys
    assert set(re.findall(r"^#([a-z-]+) =", code("packaging/mlmon.conf"), re.M)) == keys


def test_rule_verdicts():
    names = code("daemon/config/rules_file.c", "daemon/diagnose/stack_patterns.c")
    verdicts = re.search(r"verdict_names\[\w*\] = \{(.*?)\};", names, re.S)[1]

    assert names_in_column(section("configuration.md", "Rules")) == set(
        re.findall(r'"([a-z-]+)"', verdicts))


def test_journal_fields():
    written = set(re.findall(r'"(MLMON_[A-Z_]+)', code("daemon/journal/fields.c")))

    assert set(re.findall(r"MLMON_[A-Z_]+", section("journal.md", "Fields"))) == written
    assert set(re.findall(r"[0-9a-f]{32}", section("journal.md", "Fields"))) == set(
        re.findall(r"[0-9a-f]{32}", code("daemon/journal/fields.c")))


def test_keys_of_the_report():
    models = code(*(f"daemon/model/{name}.c" for name in
                    ("incident", "process", "stack", "identity", "rank_group", "device_fault")))
    # Only recordings have the evidence.
    keys = set(re.findall(r"FIELD\(\w+, (\w+),", models)) - {"evidence"}
    text = re.sub(r"\(.*?\)", "", section("journal.md", "The JSON report"))
    rows = " ".join(line for line in text.splitlines() if line.startswith("|"))

    assert set(re.findall(r"`(\w+)`", rows)) == keys


def test_metrics():
    metrics = set(re.findall(r'"(mlmon_[a-z_]+)"', code("daemon/format/metrics.c")))

    assert names_in_column(section("fleet.md", "Metrics")) == metrics
    assert set(re.findall(r"mlmon_[a-z_]+", code("packaging/prometheus/*"))) <= metrics


def test_causes():
    documented = names_in_column((TOP / "docs/causes.md").read_text())
    sources = code("daemon/diagnose/**/*.[ch]", "daemon/model/self_test.h")
    rules = re.findall(r"^\[(.*)\]\nverdict = (?:never-idle|shutdown|suspicious)",
                       code("daemon/config/builtin.rules"), re.M)

    assert documented <= {*re.findall(r'"([a-z-]+)"', sources), *rules}
    assert {*re.findall(r'"([a-z]+(?:-[a-z]+)+)"', sources), *rules} - NOT_CAUSES <= documented


def test_flags_in_examples_exist(mlmon):
    examples = re.findall(r"(?:^    (?:\$ )?(?:sudo )?|`)mlmon ([a-z]+)([^`#|\n]*)",
                          "".join(page.read_text() for page in PAGES), re.M)
    helps = {verb: mlmon(verb, "--help", check=True).stdout for verb, _ in set(examples)}
    helps["trace"] += mlmon("trace", "--futex", "--help").stdout

    assert [(verb, flag) for verb, rest in examples
            for flag in re.findall(r" (--?[a-z][a-z-]*)", rest.split(" -- ")[0])
            if not re.search(rf"{flag}\b", helps[verb])] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / Path(file or page.name)
        assert target.exists(), file
        titles = re.findall(r"^#+ (.*)", target.read_text() if anchor else "", re.M)
        assert not anchor or anchor in [re.sub(r"[^\w-]", "", title.lower().replace(" ", "-"))
                                        for title in titles], f"{file}#{anchor}"
