"""asyncio's tasks in dumps and in reports. test_python_versions.py has them on each version."""
import re
import signal

import pytest

from harness import bed, pythons

MANY = """
import asyncio, sys
async def serve(request):
    await asyncio.sleep(3600)
async def main():
    tasks = [asyncio.create_task(serve(request)) for request in range(int(sys.argv[1]))]
    asyncio.get_running_loop().call_soon(lambda: print("READY", flush=True))
    await asyncio.gather(*tasks)
asyncio.run(main())
"""

STUCK = """
import asyncio, socket
async def fetch_shard():
    server = socket.create_server(("127.0.0.1", 0))
    reader, writer = await asyncio.open_connection(*server.getsockname())
    writer.write(b"GET")
    print("READY", flush=True)
    await reader.read(1)
asyncio.run(fetch_shard())
"""


FEEDER_DIES = """
import asyncio, signal, serving
class Engine(serving.Engine):
    async def collect_outputs(self):
        asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, self.repair)
        await self.reader.readline()
        self.waiting.pop("unknown").set_result(None)
    def repair(self):
        self.collector = asyncio.create_task(super().collect_outputs())
        self.waiting.popitem()[1].set_result(None)
asyncio.run(Engine(bool).serve("one"))
"""


@pytest.fixture
def start(jobs, workdir, programs):
    pythons.install_jobs(workdir, programs)
    return lambda python, *arguments: jobs.start(python, "tasks.py", *arguments).ready()


def test_a_dump_says_who_waits_for_whom(start, mlmon):
    job = start(bed.PYTHON)

    for options in ([], ["--python"]):
        text = mlmon("dump", *options, job.pid).stdout
        assert re.search(r'2 tasks .*: the first wants a lock that task "(ab|ba)" holds, in a dead',
                         text)
        assert 'Task "failed": ended with KeyError\n' in text
        assert 'Task "joiner": awaits task "stream"\n' in text
        assert text.index('2 tasks') < text.index('Task "stream"') < text.index("which --full")


@pytest.mark.needs("frameworks")
def test_uvloop_has_the_same_tasks(start, mlmon, workdir):
    job = start(bed.PYTHONS["frameworks"], "uvloop")

    pythons.assert_matches_all_tasks(pythons.dump(mlmon, job.pid), workdir)


def test_equal_tasks_take_one_block(jobs, mlmon):
    job = jobs.start(bed.PYTHON, "-c", MANY, 10_000).ready()

    text = mlmon("dump", job.pid).stdout
    assert "10000 tasks (" in text and len(text.splitlines()) < 100


def test_tasks_past_the_limit_are_remarked(jobs, mlmon):
    job = jobs.start(bed.PYTHON, "-c", MANY, 100_500).ready()

    process = pythons.dump(mlmon, job.pid)
    assert sum(group["count"] for group in process["tasks"]) == 100_000
    assert "too many" in process["remarks"][0]


def test_a_report_on_a_loop_leads_with_its_task(daemon, journal, jobs, mlmon):
    job = jobs.start(bed.PYTHON, "-c", STUCK, env={"MLMON_JOB": "8841"}).ready()

    hang = journal.wait_for("hang", job.pid)
    assert hang.report["look"].startswith("a task at fetch_shard (<string>:8) > ")
    assert 'Task "Task-1"\n' in mlmon("show", hang["MLMON_ID"]).stdout


def test_health_checks_do_not_close_an_alarm_on_tasks(daemon, journal, jobs, workdir):
    (workdir / "job.py").write_text(FEEDER_DIES)
    job = jobs.start(bed.PYTHON, "-B", "job.py",
                     env={"PYTHONPATH": str(bed.TESTS / "cases/support")})
    hang = journal.wait_for("hang", job.pid)

    daemon.settle(rounds=2)
    assert hang["MLMON_CAUSE"] == "task-died" and journal.incidents("recovered") == []
    job.signal(signal.SIGUSR1)
    assert journal.wait_for("recovered", job.pid)["MLMON_HANG_ID"] == hang["MLMON_ID"]
