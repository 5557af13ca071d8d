"""`make install` gives a working mlmon, and its manual and completion know every option."""
import json
import re

import pytest

from harness import bed, report

TOP = bed.TESTS.parent
PACKAGING = TOP / "packaging"
COMPLETE = """
. "$0"
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE=$*
_mlmon "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
echo "${COMPREPLY[@]}"
"""


@pytest.fixture
def make(jobs):
    """Takes the program as it is, since other tests are running it."""
    def make(*arguments, check=True):
        return jobs.run("make", "-C", TOP, f"BUILD={bed.BUILD}", f"--old-file={bed.MLMON}",
                        *arguments, env={"MAKEFLAGS": ""}, check=check)

    return make


@pytest.fixture
def complete(jobs):
    return lambda *words: set(jobs.run("bash", "-c", COMPLETE, PACKAGING / "mlmon.bash", bed.MLMON,
                                       *words, check=True).stdout.split())


def traces_in(folder):
    return [path for path in folder.rglob("*") if not path.is_dir() or "mlmon" in path.name]


def options_in(help):
    columns = re.findall(r"^ {2,6}(-\w\b)?,? ?(--[a-z-]+)?", help, re.MULTILINE)
    return {option for row in columns for option in row if option}


def options_in_manual(verb):
    """Those in the command's own part, and in the lists that it refers to."""
    parts = dict(re.findall(r"^\.S[hs] (.*)\n((?:(?!\.S[hs] ).*\n)*)",
                            (PACKAGING / "man/mlmon.1").read_text(), re.MULTILINE))
    shared = [parts[title] for title in re.findall(r"\.Sx (\w+ OPTIONS)", parts[verb])]
    items = re.findall(r"^\.It .*", "".join([parts[verb], *shared]), re.MULTILINE)
    return {"-h", "--help", *(f"-{name}" for name in re.findall(r"Fl (\S+)", " ".join(items)))}


def test_a_private_prefix_catches_a_crash_and_uninstalls(make, jobs, programs, workdir):
    prefix = workdir / "my prefix"
    make("install", f"PREFIX={prefix}")

    result = jobs.run(prefix / "bin/mlmon", "run", "--json", "--", programs("crash"))
    assert "store_result" in report.functions(json.loads(result.stderr.splitlines()[-1]))
    unit = prefix / "lib/systemd/system/mlmon.service"
    assert f'ExecStart="{prefix}/bin/mlmon" daemon\n' in unit.read_text()
    assert not jobs.run("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", unit,
                        check=True).stdout

    make("uninstall", f"PREFIX={prefix}")
    assert not traces_in(prefix)


def test_a_staged_install_keeps_a_changed_configuration(make, workdir):
    stage = workdir / "stage"
    configuration = stage / "etc/mlmon/mlmon.conf"
    make("install", f"DESTDIR={stage}")
    unit = (stage / "usr/local/lib/systemd/system/mlmon.service").read_text()
    assert "ExecStart=/usr/local/bin/mlmon daemon\n" in unit and str(stage) not in unit
    make("uninstall", f"DESTDIR={stage}")
    assert not traces_in(stage)

    configuration.parent.mkdir()
    configuration.write_text("hang-after = 5m\n")
    make("install", f"DESTDIR={stage}")
    make("uninstall", f"DESTDIR={stage}")
    assert traces_in(stage) == [configuration.parent, configuration]
    assert configuration.read_text() == "hang-after = 5m\n"


@pytest.mark.parametrize("prefix", ["relative", "/100%"])
def test_a_prefix_that_no_unit_can_name_is_refused(prefix, make, workdir):
    result = make("install", f"PREFIX={prefix}", f"DESTDIR={workdir}/stage/", check=False)

    assert result.returncode and "install-files: PREFIX" in result.stderr
    assert not (workdir / "stage").exists()


def test_the_manual_and_the_completion_have_every_option(mlmon, complete):
    verbs = re.findall(r"^  (\w+) ", mlmon("--help").stdout, re.MULTILINE)
    assert "daemon" in verbs and complete("") == {*verbs, "--help", "--version"}

    for verb in verbs:
        options = set()
        for command in [[verb], [verb, "--futex"]] if verb == "trace" else [[verb]]:
            listed = options_in(mlmon(*command, "--help").stdout)
            assert complete(*command, "-") == listed, command
            options |= listed
        assert options_in_manual(verb) == options, f"mlmon {verb} in packaging/man/mlmon.1"


def test_values_are_completed(daemon, journal, jobs, programs, complete):
    incident = journal.wait_for("crash", jobs.start(programs("crash")).pid)

    [start_of_id] = complete("show", "")
    assert incident["MLMON_ID"].startswith(start_of_id)
    assert complete("list", "--kind", "=", "g") == {"gpu-error"}
    assert complete("run", "--", "journalct") == {"journalctl"}
    assert str(daemon.job.pid) in complete("dump", "")


def test_the_manual_has_every_key_of_the_sample():
    sample = (PACKAGING / "mlmon.conf").read_text()
    manual = (PACKAGING / "man/mlmon.conf.5").read_text()

    keys = set(re.findall(r"^# ?([a-z-]+) =", sample, re.MULTILINE))
    assert "hang-after" in keys and keys == set(re.findall(r"\bIc ([a-z-]+) No =", manual))


def test_the_packages_have_the_programs_version(mlmon):
    version = mlmon("--version").stdout.split()[1]

    assert f"Version:        {version}\n" in (PACKAGING / "mlmon.spec").read_text()
    assert f"/mlmon:{version}\n" in (PACKAGING / "container/daemonset.yaml").read_text()
