"""mlmon show --debuginfod. Every server here is the test's own, on the sandbox's loopback."""
import contextlib
import http.server
import json
import shutil
import socket
import threading
import urllib.request
from pathlib import Path

import pytest

from harness import bed
from harness.waiting import wait_until

pytestmark = pytest.mark.needs("debuginfod")

SOURCE = """\
static inline __attribute__((always_inline)) void store(volatile int *slot)
{
    *slot = 1;
}
static __attribute__((noipa)) int train_step(volatile int *slot)
{
    store(slot);
    return 1;
}
int main(void)
{
    train_step(0);
    return 7;
}
"""
# The types of a header give dwz something to share.
FLAGS = ["-g", "-Wl,--build-id", "-include", "stdio.h", "-fno-eliminate-unused-debug-types"]
FRAMES = [("store", "trainer.c", 3, True), ("train_step", "trainer.c", 7, False),
          ("main", "trainer.c", 12, False)]


class Server(http.server.ThreadingHTTPServer):
    """Notes each path that is asked for, and has `answer` write the reply."""

    def __init__(self):
        self.paths = []
        self.answer = lambda request: request.send_error(404)
        super().__init__(("127.0.0.1", 0), Request)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def send(self, body):
        def answer(request):
            request.send_response(200)
            request.send_header("Content-Length", len(body))
            request.end_headers()
            request.wfile.write(body)
        self.answer = answer


class Request(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        with contextlib.suppress(ConnectionError):
            self.server.answer(self)


@pytest.fixture
def server():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def trainer(programs, jobs, workdir):
    """A stripped program. Its whole form is in the folder `symbols`."""
    program = programs.compile("trainer", SOURCE, *FLAGS)
    (workdir / "symbols").mkdir()
    shutil.copy(program, workdir / "symbols")
    jobs.run("strip", program, check=True)
    return program


@pytest.fixture
def show(mlmon, workdir):
    """Each call starts with an empty cache."""
    def run(url, *arguments, env=None, **options):
        shutil.rmtree(workdir / "cache", ignore_errors=True)
        settings = {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": str(workdir / "cache"),
                    "no_proxy": "*", **(env or {})}
        return mlmon("show", *arguments, env=settings, **options)

    return run


def own_frames(result):
    assert result.returncode == 0, result.stderr
    frames = json.loads(result.stdout)["processes"][0]["stacks"][0]["frames"]
    return [(frame.get("function"), Path(frame.get("file", "")).name, frame.get("line"),
             frame.get("inlined", False)) for frame in frames
            if frame["module"].endswith("trainer")][:-1]


def start_debuginfod(jobs, folder, build_ids):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    jobs.start("debuginfod", "--port", port, "--database", ":memory:", "-c", 1, "-F", folder)
    url = f"http://127.0.0.1:{port}"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def serves(build_id):
        with contextlib.suppress(OSError), direct.open(f"{url}/buildid/{build_id}/debuginfo"):
            return True

    wait_until(lambda: all(map(serves, build_ids)), "debuginfod to index the files")
    return url


def build_id_of(jobs, path):
    return jobs.run("readelf", "-n", path).stdout.partition("Build ID: ")[2].split()[0]


@pytest.mark.needs("dwz")
def test_names_lines_and_inlined_calls_come_from_the_server(daemon, journal, jobs, programs,
                                                            trainer, show, workdir):
    symbols = workdir / "symbols"
    shutil.copy(programs.compile("twin", SOURCE + "int twin;", *FLAGS), symbols)
    jobs.run("dwz", "-m", "common", "-M", "/nowhere", "trainer", "twin", cwd=symbols, check=True)
    journal.wait_for("crash", jobs.start(trainer, uid=bed.NOBODY).pid)
    url = start_debuginfod(jobs, symbols,
                           [build_id_of(jobs, symbols / name) for name in ("trainer", "common")])

    assert own_frames(show(url, "--json")) == [(None, "", None, False)] * 2
    assert own_frames(show(url, "--json", "--debuginfod")) == FRAMES
    text = show(url, "--debuginfod", uid=bed.NOBODY)
    assert "trainer.c:3  [inlined]" in text.stdout
    assert "trainer" not in text.stderr


def test_only_the_flag_uses_the_network(start_daemon, journal, jobs, trainer, server, show, mlmon):
    settings = {"DEBUGINFOD_URLS": server.url, "no_proxy": "*"}
    daemon = start_daemon(env=settings)
    journal.wait_for("crash", jobs.start(trainer, env=settings).pid)
    assert mlmon("dump", daemon.job.pid, env=settings).returncode == 0
    assert show(server.url).returncode == 0

    assert server.paths == []
    libraries = Path(f"/proc/{daemon.job.pid}/maps").read_text()
    assert "debuginfod" not in libraries and "curl" not in libraries

    build_id = build_id_of(jobs, trainer)
    result = show(server.url, "--debuginfod")
    assert f"/buildid/{build_id}/debuginfo" in server.paths
    assert f"no debug file for trainer (build id {build_id}): no server has it" in result.stderr
    assert result.returncode == 0 and "CRASH" in result.stdout


def send_without_end(request):
    request.send_response(200)
    request.end_headers()
    while True:
        request.wfile.write(bytes(65536))


def test_a_bad_server_costs_only_the_names(daemon, journal, jobs, programs, trainer, server, show,
                                           workdir):
    journal.wait_for("crash", jobs.start(trainer).pid)
    whole = (workdir / "symbols/trainer").read_bytes()

    def complaint(url=server.url, **env):
        result = show(url, "--json", "--debuginfod", env=env)
        assert own_frames(result) == [(None, "", None, False)] * 2
        return next(line for line in result.stderr.splitlines() if "for trainer" in line)

    for body in b"not ELF", whole[:100], programs("crash").read_bytes():
        server.send(body)
        assert "damaged, or is of another build" in complaint()
    server.send(whole)
    assert "too big" in complaint(DEBUGINFOD_MAXSIZE="1000")
    server.answer = send_without_end
    assert "too big" in complaint(DEBUGINFOD_MAXSIZE="1000000")
    server.answer = lambda request: request.rfile.read()
    assert "time for downloads ran out" in complaint(DEBUGINFOD_MAXTIME="1")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "can be reached" in complaint(f"http://127.0.0.1:{deaf.getsockname()[1]}")


def test_a_malformed_build_id_is_never_sent(journal, jobs, server, show):
    frame = {"language": "native", "module": "/lib\033[2J.so", "offset": "0x10",
             "build_id": "../../metrics"}
    report = {"id": "a" * 32, "kind": "crash", "later": 1,
              "processes": [{"pid": 1, "stacks": [{"frames": [frame]}]}]}
    jobs.run("logger", "--journald", check=True,
             input=f"SYSLOG_IDENTIFIER=mlmon\nMESSAGE=CRASH\nPRIORITY=3\nMLMON_ID={'a' * 32}\n"
                   f"MLMON_KIND=crash\nMLMON_REPORT={json.dumps(report)}\n")
    journal.wait_for("crash")

    result = show(server.url, "--json", "--debuginfod")

    assert "its build id is malformed" in result.stderr and "\033" not in result.stderr
    assert server.paths == []
    assert json.loads(result.stdout)["later"] == 1


def test_mistakes_are_explained(server, show, mlmon):
    for result in mlmon("show", "--debuginfod"), show(" ", "--debuginfod"):
        assert result.returncode == 1 and "set DEBUGINFOD_URLS" in result.stderr
    result = show(server.url, "--debuginfod", env={"DEBUGINFOD_MAXTIME": "1m"})
    assert "DEBUGINFOD_MAXTIME must be a whole number of seconds" in result.stderr
    assert "only show takes --debuginfod" in mlmon("list", "--debuginfod").stderr
