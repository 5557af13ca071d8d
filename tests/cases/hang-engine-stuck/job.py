import asyncio
import threading

from serving import Engine


def execute_model(request):
    if request == "long":
        print("READY", flush=True)
        threading.Event().wait()
    return True


asyncio.run(Engine(execute_model).serve("short", "long"))
