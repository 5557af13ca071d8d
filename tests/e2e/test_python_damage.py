"""An interpreter that cannot be read whole gives a shorter stack and a remark."""
import ctypes
import json
import re
import struct
import sys
from pathlib import Path

import pytest

from harness import bed, pythons, report


@pytest.fixture(autouse=True)
def python_jobs(workdir, programs):
    pythons.install_jobs(workdir, programs)


@pytest.fixture
def live_and_dead(daemon, journal, jobs, mlmon):
    """One process, as a dump shows it and as its crash does."""
    def run(*argv):
        job = jobs.start(*argv, "crash_when_told").ready()
        daemon.settle()
        live = pythons.dump(mlmon, job.pid)
        return live, journal.wait_for("crash", job.proceed().pid).process

    return run


def explanations(process):
    return " ".join(process.get("remarks", []) + [s.get("cut", "") for s in process["stacks"]])


@pytest.mark.parametrize("damage", ["cycle", "wild_pointer"])
def test_broken_frame_chain(damage, live_and_dead):
    for process in live_and_dead(bed.PYTHON, "damaged.py", damage):
        assert report.functions(process, "python") == ["close_the_ring", damage]
        assert {"crash_when_told", "Py_RunMain"} <= set(report.functions(process))
        assert "Python" in explanations(process)


def test_huge_and_invalid_names(live_and_dead):
    for process in live_and_dead(bed.PYTHON, "damaged.py", "names"):
        assert report.functions(process, "python")[-2:] == ["names", "<module>"]
        assert len(json.dumps(process)) < 100_000


def test_finalized_interpreter(jobs, mlmon):
    job = jobs.start(bed.PYTHON, "damaged.py", "finalized", "park").ready()

    process = pythons.dump(mlmon, job.pid)
    assert {"announce_and_park", "exit"} <= set(report.functions(process))
    assert report.frames(process, "python") == []
    assert "Python" in explanations(process)


@pytest.mark.skipif(not hasattr(ctypes.pythonapi, "Py_Version"), reason="no Py_Version to alter")
def test_unknown_version(live_and_dead, jobs, workdir):
    symbols = jobs.run("objdump", "-T", bed.PYTHON, check=True).stdout
    address = int(re.search(r"(?m)^(\w+) .* Py_Version$", symbols)[1], 16)
    where = jobs.run("objdump", "-sF", f"--start-address={address}",
                     f"--stop-address={address + 4}", bed.PYTHON, check=True).stdout
    offset = int(re.search(r"file offset: (\w+)", where)[1], 16)
    image = bytearray(Path(bed.PYTHON).read_bytes())
    assert struct.unpack_from("I", image, offset) == (sys.hexversion,)
    struct.pack_into("I", image, offset, 0x036300f0)
    future = workdir / "python"
    future.write_bytes(image)
    future.chmod(0o755)

    source = "import ctypes; ctypes.CDLL('./libstops.so').crash_when_told()"
    for process in live_and_dead(future, "-c", source):
        assert {"crash_when_told", "Py_RunMain"} <= set(report.functions(process))
        assert report.frames(process, "python") == []
        assert "3.99" in explanations(process)
