"""The download, unpacked into /usr/local of a guest that has none of the libraries linked in."""
import re

import pytest

from harness import bed
from harness.service import Service

pytestmark = [pytest.mark.guest, pytest.mark.package]


def test_it_needs_only_what_every_systemd_machine_has(jobs):
    listing = jobs.run("eu-readelf", "--dynamic", bed.MLMON, check=True).stdout
    assert set(re.findall(r"library: \[(lib\w+)", listing)) <= {
        "libc", "libdl", "libpthread", "libsystemd", "libseccomp"}


def test_the_service_reports_a_hang_and_a_python_crash(jobs, programs, journal):
    service = Service(jobs, programs, journal)
    assert service["ActiveState"] == "active"
    hanging = jobs.start(programs("deadlock"), "mutex", uid=bed.NOBODY)
    crashing = jobs.start(bed.PYTHON, "-c", "import ctypes\ndef step():\n print('READY')\n"
                          " input()\n ctypes.string_at(1)\nstep()", uid=bed.NOBODY).ready()
    service.settle()
    crashing.proceed()

    assert "step" in journal.wait_for("crash", crashing.pid).functions("python")
    assert journal.wait_for("hang", hanging.pid)["MLMON_CONFIDENCE"] == "certain"
    assert service["NRestarts"] == "0"
