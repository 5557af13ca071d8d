import asyncio

import ray

import ray_node


@ray.remote
class Buffer:
    def __init__(self):
        self.filled = asyncio.Event()

    async def sample(self):
        print("READY")
        await self.filled.wait()


ray_node.start_own()
buffer = Buffer.remote()
ray.get(buffer.sample.remote())
