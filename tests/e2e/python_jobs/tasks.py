"""usage: tasks.py [uvloop|python]. Tasks in many shapes, and what asyncio itself says of them."""
import asyncio
import contextlib
import gc
import json
import sys
import types

CROWD = 50


async def sleep():
    await asyncio.sleep(3600)


async def tokens():
    yield 1
    await asyncio.Queue().get()


async def stream():
    async for _ in tokens():
        pass


@contextlib.asynccontextmanager
async def session():
    await sleep()
    yield


async def connect():
    async with session():
        pass


@types.coroutine
def old_style():
    yield from sleep().__await__()


async def call_old_style():
    await old_style()


async def take(first, second):
    async with first:
        await asyncio.sleep(0)
        async with second:
            pass


async def take_for_an_hour(first, second):
    async with first:
        await asyncio.sleep(0)
        await asyncio.wait_for(second.acquire(), 3600)


async def take_both_for_an_hour():
    async def child(first, second):
        await take(first, second)

    one, other = asyncio.Lock(), asyncio.Lock()
    await asyncio.wait_for(asyncio.gather(child(one, other), child(other, one)), 3600)


@contextlib.asynccontextmanager
async def reading(lock):
    async with lock:
        yield


async def read_twice(lock):
    async with reading(lock):
        async with reading(lock):
            pass


async def let_go_inside(lock):
    async with lock:
        lock.release()
        await asyncio.create_task(lock.acquire())
        await lock.acquire()


async def return_error():
    return KeyError("label")


class Job(asyncio.Task):
    pass


async def wait_on(condition):
    async with condition:
        await condition.wait()


async def hold(lock):
    async with lock:
        await sleep()


async def join(task):
    await task


async def fail():
    raise KeyError("label")


def chain_of(task):
    """Innermost first."""
    found, each = [], task.get_coro()
    while each is not None:
        kind = next((kind for kind in ("cr", "ag", "gi") if hasattr(each, kind + "_frame")), None)
        if kind:
            frame = getattr(each, kind + "_frame")
            found.insert(0, [frame.f_code.co_name, frame.f_lineno])
            each = getattr(each, "gi_yieldfrom" if kind == "gi" else kind + "_await")
        elif "asend" in type(each).__name__ or "wrapper" in type(each).__name__:
            each = gc.get_referents(each)[0]
        else:
            break
    return found


def write_down():
    with open("tasks.json", "w") as file:
        json.dump([[task.get_name(), chain_of(task)] for task in asyncio.all_tasks()], file)
    print("READY", flush=True)


async def main():
    loop = asyncio.get_running_loop()
    if "python" in sys.argv:
        loop.set_task_factory(lambda loop, coroutine, **options: asyncio.tasks._PyTask(
            coroutine, loop=loop, **options))
    a, b, c, d = (asyncio.Lock() for _ in range(4))
    condition = asyncio.Condition()
    named = {"stream": stream(), "connect": connect(), "old": call_old_style(), "failed": fail(),
             "ab": take(a, b), "ba": take(b, a), "cd": take_for_an_hour(c, d), "dc": take(d, c),
             "waiter": wait_on(condition), "holder": hold(condition), "late": wait_on(condition)}
    named.update(timed=take_both_for_an_hour(), twice=read_twice(asyncio.Lock()),
                 let_go=let_go_inside(asyncio.Lock()), returned=return_error())
    tasks = {"subclass": Job(hold(asyncio.Lock()), name="subclass")}
    tasks.update((name, asyncio.create_task(each, name=name)) for name, each in named.items())
    tasks["joiner"] = asyncio.create_task(join(tasks["stream"]), name="joiner")
    crowd = [asyncio.create_task(sleep()) for _ in range(CROWD)]
    await asyncio.gather(*(asyncio.sleep(0) for _ in range(CROWD)))
    for _ in range(10):
        await asyncio.sleep(0)
    loop.call_soon(write_down)
    await asyncio.gather(*crowd)


if "uvloop" in sys.argv:
    import uvloop
    uvloop.run(main())
else:
    asyncio.run(main())
