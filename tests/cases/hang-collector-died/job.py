import asyncio

from serving import Engine


class Forgetful(Engine):
    async def collect_outputs(self):
        while True:
            number, text = (await self.reader.readline()).split()
            self.hand_out(int(number), text.decode("ascii"))

    def hand_out(self, number, text):
        self.waiting.pop(number).set_result(text)
        print("READY", flush=True)


asyncio.run(Forgetful(lambda request: True).serve("short", "caf\xe9"))
