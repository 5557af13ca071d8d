# Modelled on https://github.com/vllm-project/vllm/issues/39734
import collections
import dataclasses
import time

import numpy as np
from tqdm import tqdm

BLOCK_SIZE = 16
MAX_MODEL_LEN = 8192


@dataclasses.dataclass
class Request:
    prompt_tokens: int
    tokens_left: int = 30

    @property
    def blocks(self):
        return self.prompt_tokens // BLOCK_SIZE + 3


class Engine:
    def __init__(self):
        self.free_blocks = 256
        self.waiting = collections.deque()
        self.running = []
        self.weights = np.random.default_rng(0).random((200, 200))

    def add_request(self, request):
        if request.prompt_tokens > MAX_MODEL_LEN:
            raise ValueError("the prompt is too long")
        self.waiting.append(request)

    def schedule(self):
        while self.waiting and self.waiting[0].blocks <= self.free_blocks:
            request = self.waiting.popleft()
            self.free_blocks -= request.blocks
            self.running.append(request)
        return self.running

    def engine_step(self):
        batch = self.schedule()
        for request in batch:
            np.tanh(self.weights @ self.weights)
            request.tokens_left -= 1
        finished = [request for request in batch if not request.tokens_left]
        self.running = [request for request in batch if request.tokens_left]
        self.free_blocks += sum(request.blocks for request in finished)
        time.sleep(0.001)  # Lets the background threads have the GIL.
        return finished


def run_engine(engine, total):
    with tqdm(total=total, desc="Processed prompts") as bar:
        while engine.waiting or engine.running:
            for _ in engine.engine_step():
                bar.update()
                if bar.n == 40:
                    print("\nREADY")


def main():
    engine = Engine()
    lengths = [900] * 40 + [6000] + [900] * 23
    for length in lengths:
        engine.add_request(Request(length))
    run_engine(engine, len(lengths))


main()
