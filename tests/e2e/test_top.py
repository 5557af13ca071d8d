"""mlmon top, in a real terminal."""
import json
import os
import re
import shlex
import signal
from pathlib import Path

import pytest

from harness import bed
from harness.waiting import wait_until

pytestmark = pytest.mark.needs("tmux")

MAIN_SCREEN = r"Enter open .* q quit$"

CROWD = r"""
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void *wait_in_crowd(void *unused)
{
    pause();
    return unused;
}

int main(void)
{
    pthread_attr_t small;
    pthread_t thread;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 65536);
    for (int i = 0; i < 2000; i++)
        pthread_create(&thread, &small, wait_in_crowd, NULL);
    puts("READY");
    fflush(stdout);
    pause();
}
"""


class Terminal:
    """A shell in a tmux of its own, 80 by 24."""

    def __init__(self, jobs, workdir):
        self._jobs, self._socket = jobs, workdir / "tmux"
        self.tmux("new-session", "-d", "-x", 80, "-y", 24, "env PS1=prompt: sh -i")
        self.wait_for("^prompt:")

    def tmux(self, *arguments):
        return self._jobs.run("tmux", "-u", "-f", "/dev/null", "-S", self._socket, *arguments,
                              env={"LC_ALL": "C.UTF-8", "NO_COLOR": ""}, check=True).stdout

    def fact(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def start_top(self, variables=""):
        self.press(f"{variables} {shlex.quote(str(bed.MLMON))} top", "Enter")
        self.wait_for(MAIN_SCREEN)

    def top_pid(self):
        shell = self.fact("pane_pid")
        return next(int(status.parent.name) for status in Path("/proc").glob("[0-9]*/status")
                    if f"\nPPid:\t{shell}\n" in read_if_there(status))

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def wait_for(self, *patterns, without=None):
        """Returns a screen that has all the patterns. One can be caught half drawn."""
        def look():
            self.last_seen = screen = self.screen()
            return (all(re.search(pattern, screen, re.M) for pattern in patterns)
                    and not (without and re.search(without, screen, re.M)) and screen)

        return wait_until(look, f"{patterns} on the screen")

    def wait_until_restored(self):
        wait_until(lambda: (self.fact("alternate_on"), self.fact("cursor_flag")) == ("0", "1"),
                   "the shell's screen and cursor")
        self.press("echo status $?; stty -a | grep -ow -e -*icanon -e -*echo | xargs", "Enter")
        return self.wait_for(r"status \d+$", "^icanon echo$")


def read_if_there(path):
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def row(job, rest):
    return rf"^ *{job.pid} +root +{rest}"


def first_row(job, rest=""):
    return r"^ *PID .*\n" + row(job, rest)


@pytest.fixture
def terminal(jobs, workdir):
    terminal = Terminal(jobs, workdir)
    yield terminal
    print(f"--- screen\n{terminal.last_seen}")


@pytest.fixture
def deadlock(daemon, journal, jobs, programs):
    job = jobs.start(programs("deadlock"), "mutex")
    journal.wait_for("hang", job.pid)
    return job


def test_deadlock_comes_first_and_opens(deadlock, terminal):
    terminal.start_top()
    terminal.wait_for("^testnode", "1 open hang,",
                      first_row(deadlock, r"DEADLOCK +\d+s ago .* (update_model|drain_queue) "),
                      rf"^{deadlock.pid}: deadlock", rf"hang +{deadlock.pid} deadlock mutex")

    terminal.press("Enter")
    terminal.wait_for("^Wait chain", "└─ Thread", r"└─ back to thread \d+: a cycle")
    terminal.tmux("resize-window", "-x", 120, "-y", 60)
    terminal.wait_for("update_model", "drain_queue")

    terminal.press("Escape")
    terminal.wait_for(MAIN_SCREEN)
    terminal.press("Tab", "Enter")
    terminal.wait_for(r"^HANG \(certain\)", "^Cause: +lock-cycle", "update_model")


def test_recent_loads(daemon, jobs, terminal):
    loads = "import ctypes; ctypes.CDLL('libresolv.so.2'); print('READY'); input()"
    daemon.settle()
    job = jobs.start(bed.PYTHON, "-c", loads).ready()
    terminal.start_top()
    terminal.press("/", "libresolv", "Enter")
    terminal.wait_for(first_row(job))

    terminal.press("Enter")
    terminal.wait_for("^Recent loads", "ago +libresolv.so.2")


def test_columns_follow_the_size(deadlock, terminal):
    terminal.start_top()
    terminal.tmux("resize-window", "-x", 140, "-y", 40)
    terminal.wait_for("THR RUN BLK", r"\A(.*\n){39}Enter open")

    terminal.tmux("resize-window", "-x", 3, "-y", 2)
    terminal.wait_for("^En~")

    terminal.tmux("resize-window", "-x", 55, "-y", 12)
    terminal.wait_for(first_row(deadlock, r"DEADLOCK +\w+ ago \w+ "), without="THR")


def test_sort_filter_tree_and_help(deadlock, jobs, terminal):
    parent = jobs.start("sh", "-c", "sleep 4321 & wait")
    terminal.start_top()
    terminal.press("<", "<")
    terminal.wait_for("sorted by PID", r"^ *PID .*\n *1 root")

    terminal.press("/", "4321", "Enter", "t")
    terminal.wait_for("filter: 4321", first_row(parent, r".*\n.*└─sleep 4321"), without="DEADLOCK")

    terminal.press("?")
    terminal.wait_for("^States, worst first")


def test_a_job_unfolds_into_its_processes(daemon, jobs, terminal):
    jobs.start(bed.PYTHON, "-c", "import os; os.fork(); input()", env={"MLMON_JOB": "8841"})
    terminal.start_top()
    terminal.wait_for(" 8841 ", without="(?s) 8841 .* 8841 ")

    terminal.press("a")
    terminal.wait_for("(?s) 8841 .* 8841 ", "a jobs")


def test_pause_holds_the_screen(deadlock, daemon, terminal):
    terminal.start_top()
    terminal.press("p")
    terminal.wait_for("PAUSED")
    deadlock.signal(signal.SIGKILL)
    daemon.settle()
    terminal.wait_for(first_row(deadlock, "DEADLOCK"))

    terminal.press("p")
    terminal.wait_for("0 open hangs", without="PAUSED|DEADLOCK")


@pytest.mark.parametrize("locale, shown", [("C.UTF-8", "訓練"), ("C", "??")])
def test_a_name_stays_text(daemon, jobs, terminal, locale, shown):
    job = jobs.start("bash", "-c", 'exec -a "$0" cat', "訓練\033]2;taken\a\033[2J")
    terminal.start_top(f"LC_ALL={locale}")
    terminal.press("/", "taken", "Enter")
    escaped = re.escape(shown + r"\x1b]2;taken\x07\x1b[2J")
    screen = terminal.wait_for(first_row(job, f".*{escaped}"))
    assert screen.isascii() == (locale == "C")

    terminal.press("Enter")
    terminal.wait_for(f"^Process {job.pid}: {escaped}")
    assert terminal.fact("pane_title") != "taken"


@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_can_be_refused(deadlock, terminal, no_color):
    terminal.start_top(f"NO_COLOR={no_color}")
    terminal.wait_for("1 open hang")

    assert bool(re.search(r"\033\[(\d+;)*3[1-6]m", terminal.screen("-e"))) != bool(no_color)


def test_thousands_of_threads_are_one_group(daemon, jobs, programs, terminal):
    job = jobs.start(programs.compile("crowd", CROWD)).ready()
    terminal.start_top()
    terminal.press("/", "crowd", "Enter")
    terminal.tmux("resize-window", "-x", 120, "-y", 24)
    terminal.wait_for(first_row(job, r"\w+ +2001 "))

    terminal.press("Enter")
    terminal.wait_for(r"^\d{4} threads", "wait_in_crowd")


def test_reconnects(daemon, start_daemon, jobs, programs, terminal):
    terminal.start_top()
    daemon.stop()
    terminal.wait_for("Reconnecting: the service is not running")

    start_daemon()
    job = jobs.start(programs("deadlock"), "mutex")
    terminal.wait_for(first_row(job, "DEADLOCK"), without="Reconnecting")


@pytest.mark.parametrize("key", ["q", "F10"])
def test_quit_restores_the_terminal(daemon, terminal, key):
    terminal.start_top()
    terminal.press(key)

    assert "status 0" in terminal.wait_until_restored()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_restores_the_terminal(daemon, terminal, number):
    terminal.start_top()
    os.kill(terminal.top_pid(), number)

    assert f"status {128 + number}" in terminal.wait_until_restored()


def test_suspends_and_resumes(daemon, terminal):
    terminal.start_top()
    terminal.press("C-z")
    terminal.wait_for("Stopped")
    terminal.wait_until_restored()

    terminal.press("fg", "Enter")
    terminal.wait_for(MAIN_SCREEN)
    terminal.press("?")
    terminal.wait_for("^States, worst first")


@pytest.mark.parametrize("arguments", [[], ["--once"]])
def test_plain_text(deadlock, mlmon, arguments):
    text = mlmon("top", *arguments, check=True).stdout

    assert re.search(first_row(deadlock, "DEADLOCK .* deadlock: "), text, re.M)
    assert "\033" not in text


def test_json(deadlock, mlmon):
    node = json.loads(mlmon("top", "--json", check=True).stdout)

    hung, = (each for each in node["rows"] if each["state"] == "deadlock")
    assert (hung["pid"], hung["incident_id"]) == (deadlock.pid, node["incidents"][0]["id"])


def test_only_root_can_do_without_the_service(jobs, mlmon):
    job = jobs.start("cat")

    assert re.search(row(job, ""), mlmon("top", check=True).stdout, re.M)
    refused = mlmon("top", uid=bed.NOBODY)
    assert refused.returncode == 1 and "mlmon daemon" in refused.stderr
