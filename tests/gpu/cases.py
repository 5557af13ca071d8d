"""Runs the GPU cases against the daemon, if this machine allows one."""
import os
import re
import subprocess
import tempfile
from xml.etree import ElementTree

from common import BUILD, FAILED, PASSED, SKIPPED, TESTS, last_line

SANDBOX = TESTS / "sandbox"
PREREQUISITES = {
    "there is no sandbox for the daemon": [SANDBOX, "true"],
    "the daemon does not start": [SANDBOX, BUILD / "mlmon", "run", "--", "true"],
    "pytest is missing": ["/usr/bin/python3", "-c", "import pytest"],
}


def find_obstacle():
    for obstacle, command in PREREQUISITES.items():
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if result.returncode:
            return f"{obstacle}: {last_line(result.stderr)}"
    return None


def count_cases():
    return sum(bool(re.search(r"^needs = .*gpu", path.read_text(), re.MULTILINE))
               for path in TESTS.glob("cases/*/case.ini"))


def row_of(test):
    name = "`" + re.sub(r"test_case\[(.*)\]", r"\1", test.get("name")) + "`"
    for tag, result in (("failure", FAILED), ("error", FAILED), ("skipped", SKIPPED)):
        if (found := test.find(tag)) is not None:
            return name, result, found.get("message", "").partition("\n")[0]
    return name, PASSED, ""


def try_all(pytest_arguments):
    if obstacle := find_obstacle():
        return [(f"the {count_cases()} cases", SKIPPED, obstacle)]
    # The sandbox has temporary folders of its own.
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        results = f"{folder}/results.xml"
        status = subprocess.run([TESTS / "e2e/run", "test_cases.py", "-m", "gpu",
                                 f"--junitxml={results}", *pytest_arguments],
                                env={**os.environ, "SANDBOXES": "1"}).returncode
        tests = ElementTree.parse(results).iter("testcase") if os.path.exists(results) else []
        rows = [row_of(test) for test in tests if test.get("name")]
    if status and all(result != FAILED for _, result, _ in rows):
        rows.append(("the cases", FAILED, f"pytest ended with status {status}"))
    return rows
