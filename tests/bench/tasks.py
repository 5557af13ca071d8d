"""A dump of a server with many asyncio tasks, beside the tool that Python 3.14 has for that, and
what idle servers cost the daemon."""
import subprocess

import figures
import idle
import stage
from harness import bed

TASKS = 10_000
ROUNDS = 5
IDLE_SERVERS = 10
SERVER = f"""
import asyncio
async def tokens(queue):
    yield await queue.get()
async def generate():
    async for _ in tokens(asyncio.Queue()):
        pass
async def serve():
    await generate()
async def main():
    tasks = [asyncio.create_task(serve()) for _ in range({TASKS})]
    asyncio.get_running_loop().call_soon(print, "READY")
    await asyncio.gather(*tasks)
asyncio.run(main())
"""


def measure_idle_servers():
    code = "import asyncio, serving; print('READY'); asyncio.run(serving.Engine(bool).serve('one'))"
    for _ in range(IDLE_SERVERS):
        stage.start_ready(bed.PYTHON, "-uc", code, cwd=bed.TESTS / "cases/support",
                          start_new_session=True)
    with stage.daemon("--hang-after", idle.HANG_AFTER) as daemon:
        idle.wait_for_first_looks(daemon)
        share = stage.cpu_share([daemon.pid], 4 * idle.HANG_AFTER)
    figures.row(f"Share of a core, {IDLE_SERVERS} idle servers with health checks",
                figures.show([share], "%"), "", "0.1%", share <= 0.001)


def measure_dump():
    python = subprocess.check_output([bed.TESTS / "pythons/find", "3.14"],
                                     text=True).strip().partition("=")[2]
    if not python:
        raise stage.Lack("Python 3.14 was not to be had")
    server = stage.start_ready(python, "-c", SERVER)
    pid = server.pid
    lines = len(stage.run(bed.MLMON, "dump", pid).splitlines())
    ours, peer = figures.interleave(ROUNDS, {
        "mlmon": lambda: stage.seconds_of(bed.MLMON, "dump", pid, saying=f"{TASKS} tasks"),
        "pstree": lambda: stage.seconds_of(python, "-m", "asyncio", "pstree", pid,
                                           saying="serve")}).values()
    figures.row("`dump` of 10,000 asyncio tasks, no service",
                f"{figures.show(ours, 'ms')}, in {lines} lines",
                f"`python -m asyncio pstree` {figures.show(peer, 'ms')}",
                "0.3 s; 100 lines; half of pstree",
                figures.median(ours) < min(0.3, figures.median(peer) / 2) and lines < 100)
    stage.end(server)


def measure():
    measure_dump()
    measure_idle_servers()
