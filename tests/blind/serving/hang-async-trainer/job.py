# Modelled on https://github.com/NovaSky-AI/SkyRL/issues/1173
import asyncio
import itertools

import uvloop

BATCH = 8


class Trainer:
    def __init__(self):
        self.slots = asyncio.Semaphore(BATCH)
        self.buffer = asyncio.Queue()
        self.problems = itertools.count()
        self.batch = []
        self.step = 0

    async def run_episode(self, problem):
        await asyncio.sleep(0.15)
        return {"error": "sandbox lost"} if problem == 45 else {"reward": problem % 2}

    async def generation_worker(self):
        while True:
            await self.slots.acquire()
            episode = await self.run_episode(next(self.problems))
            await self.buffer.put(episode["reward"])

    async def report_status(self):
        while True:
            await asyncio.sleep(10)
            print(f"step {self.step}: buffer {len(self.batch)}/{BATCH}")

    async def collect_batch(self):
        self.batch = []
        while len(self.batch) < BATCH:
            self.batch.append(await self.buffer.get())
            if self.step == 5 and len(self.batch) == BATCH - 1:
                print("READY")

    async def fit(self):
        self.tasks = [asyncio.create_task(self.generation_worker()) for _ in range(4)]
        self.tasks.append(asyncio.create_task(self.report_status()))
        for self.step in range(1000):
            await self.collect_batch()
            await asyncio.to_thread(sum, range(500_000))
            print(f"step {self.step}: reward {sum(self.batch) / BATCH}")
            for _ in range(BATCH):
                self.slots.release()


uvloop.run(Trainer().fit())
