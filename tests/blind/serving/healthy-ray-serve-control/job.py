# Modelled on https://github.com/ray-project/ray/pull/11905
import asyncio
import time

import ray


@ray.remote(num_cpus=0)
class Controller:
    def __init__(self):
        self.version = 0
        self.changed = asyncio.Event()

    async def deploy(self):
        self.version += 1
        self.changed.set()
        self.changed = asyncio.Event()

    async def listen_for_change(self, known):
        if known == self.version:
            try:
                await asyncio.wait_for(self.changed.wait(), 24)
            except TimeoutError:
                pass
        return self.version


@ray.remote(num_cpus=0)
class Router:
    def __init__(self, controller):
        self.controller = controller
        self.version = 0

    async def watch_routes(self):
        while True:
            self.version = await self.controller.listen_for_change.remote(self.version)
            print(f"route table {self.version}")

    async def route(self, prompt):
        return f"replica {self.version}: {prompt}"


def serve():
    controller = Controller.remote()
    router = Router.remote(controller)
    watching = router.watch_routes.remote()
    for _ in range(3):
        ray.get(controller.deploy.remote())
        print(ray.get(router.route.remote("hello")))
        time.sleep(0.3)
    print("READY")
    ray.get(watching)


ray.init(num_cpus=1, include_dashboard=False, object_store_memory=100 * 2**20)
serve()
