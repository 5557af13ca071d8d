import asyncio

from serving import serve

kept = []


async def finetune(news, number):
    await news.put(1 / number)


async def subscribe(request, writer):
    writer.write(b"hello")
    kept.append(asyncio.create_task(finetune(news, 0)))
    print("READY", flush=True)
    while True:
        writer.write(b"%f" % await news.get())


async def main():
    global news
    news = asyncio.Queue()
    await serve(subscribe, "events")


asyncio.run(main())
