import asyncio


class Tokenizer:
    def __init__(self, loop):
        self.loop = loop

    async def encode(self, text):
        await asyncio.sleep(0.01)
        return text.split()

    def count_tokens(self, text):
        return len(asyncio.run_coroutine_threadsafe(self.encode(text), self.loop).result())


async def handle_prompt(tokenizer, text):
    print("READY", flush=True)
    return tokenizer.count_tokens(text)


async def serve():
    tokenizer = Tokenizer(asyncio.get_running_loop())
    await asyncio.to_thread(tokenizer.count_tokens, "warm up")
    await asyncio.create_task(handle_prompt(tokenizer, "a first prompt"))


asyncio.run(serve())
