import asyncio

from serving import Engine


def execute_model(request):
    if request == "long":
        print("READY", flush=True)
        return False
    return True


asyncio.run(Engine(execute_model).serve("short", "long"))
