import asyncio
import multiprocessing
import time

from serving import serve

subscribers = []


async def follow_events(request, writer):
    events = asyncio.Queue()
    subscribers.append(events)
    writer.write(b"welcome\n")
    print("READY", flush=True)
    while True:
        writer.write(await events.get())


download = multiprocessing.get_context("fork").Process(target=time.sleep, args=[2])
download.start()
download.join()
asyncio.run(serve(follow_events, "events"))
