# Modelled on https://github.com/vllm-project/vllm/issues/34479
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np

model_lock = threading.Lock()
weights = np.random.default_rng(0).standard_normal((300, 300))


def prefill(seconds):
    cache = []
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        cache.append(np.tanh(weights @ weights).mean(axis=0))
        time.sleep(0.03)  # The device's share of the chunk.
    return cache


def generate(prompt, context):
    with model_lock:
        prefill(len(prompt) / 10_000)
        for token in range(10):
            time.sleep(0.03)
            yield str(token).encode()


handlers = {"Generate": grpc.unary_stream_rpc_method_handler(generate)}
server = grpc.server(ThreadPoolExecutor(4))
server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("llm.Engine", handlers)])
server.add_insecure_port("127.0.0.1:29208")
server.start()
server.wait_for_termination()
