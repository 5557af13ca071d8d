"""`mlmon list` over a long journal, and `mlmon top` on a full node."""
import fcntl
import os
import pty
import re
import struct
import subprocess
import termios
import threading
import time

import figures
import stage
from harness import bed, journal_remote

INCIDENTS = 100_000
ROUNDS = 5
WINDOW = 6


def write_journal(folder):
    """Copies of one real incident, each with its own id and time."""
    with stage.daemon():
        job = stage.start(stage.PROGRAMS / "crash")
        entry = stage.wait_for_incident(job.pid)
    export = subprocess.check_output(["journalctl", "--output=export", f"MLMON_PID={job.pid}"])
    export = re.sub(rb"(?m)^__(CURSOR|SEQNUM\w*)=.*\n", b"", export)
    moment, short_id = entry["__REALTIME_TIMESTAMP"], entry["MLMON_ID"][:8]
    os.mkdir(folder)
    writer = subprocess.Popen([journal_remote.REMOTE, f"--output={folder}/node.journal", "-"],
                              stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
    for index in range(INCIDENTS):
        writer.stdin.write(export.replace(short_id.encode(), b"%08x" % index)
                           .replace(moment.encode(), b"%d" % (int(moment) + index)))
    writer.communicate()


def measure_list():
    folder = "/var/log/long"
    write_journal(folder)
    ours = [bed.MLMON, "list", "-D", folder]
    theirs = ["journalctl", "-D", folder, "SYSLOG_IDENTIFIER=mlmon", "_UID=0"]
    assert len(stage.run(*ours).splitlines()) > INCIDENTS
    results = figures.interleave(ROUNDS, {"mlmon": lambda: stage.seconds_of(*ours),
                                          "journalctl": lambda: stage.seconds_of(*theirs)})
    times = results.pop("mlmon")
    figures.row("`list` of 100,000 incidents", figures.show(times, "s"),
                figures.show_each(results, "s"), "journalctl",
                figures.median(times) <= figures.median(results["journalctl"]))


def drain(terminal):
    try:
        while os.read(terminal, 65536):
            pass
    except OSError:
        os.close(terminal)


def share_of_viewer(command, *other_pids):
    terminal, its_end = pty.openpty()
    fcntl.ioctl(its_end, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
    viewer = stage.start(*command, stdin=its_end, stdout=its_end,
                         env={**stage.ENVIRONMENT, "TERM": "xterm", "HTOPRC": "htoprc"})
    os.close(its_end)
    threading.Thread(target=drain, args=[terminal], daemon=True).start()
    time.sleep(2)
    share = stage.cpu_share([viewer.pid, *other_pids], WINDOW)
    assert viewer.poll() is None, f"{command} has ended"
    stage.end(viewer)
    return share


def measure_top():
    stage.grow_threads([], 10_000)
    with stage.daemon("--hang-after", "1h") as daemon:
        ours, htop = figures.interleave(3, {
            "mlmon": lambda: share_of_viewer([bed.MLMON, "top"], daemon.pid),
            "htop": lambda: share_of_viewer(["htop"])}).values()
    figures.row("Share of a core for `top` and the service, 10,000 threads",
                figures.show(ours, "%"), f"htop {figures.show(htop, '%')}", "htop",
                figures.median(ours) <= figures.median(htop))


def measure():
    stage.need("htop", str(journal_remote.REMOTE))
    measure_list()
    measure_top()
