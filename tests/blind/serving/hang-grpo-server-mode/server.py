# Modelled on https://github.com/huggingface/trl/pull/6628
# and https://github.com/huggingface/trl/pull/5165
import multiprocessing
import time

import uvicorn
from fastapi import FastAPI

app = FastAPI()
pipes = []


def llm_worker(connection):
    while True:
        prompts = connection.recv()
        if any(len(prompt) > 512 for prompt in prompts):
            raise ValueError("a prompt is longer than max_model_len")
        time.sleep(0.3)
        connection.send([prompt[::-1] for prompt in prompts])


def gather_outputs():
    outputs = []
    for ours, _ in pipes:
        outputs.extend(ours.recv())
    return outputs


@app.post("/generate")
async def generate_batch(prompts: list[str]):
    for rank, (ours, _) in enumerate(pipes):
        ours.send(prompts[rank::len(pipes)])
    return gather_outputs()


def main():
    for _ in range(2):
        ours, theirs = multiprocessing.Pipe()
        multiprocessing.Process(target=llm_worker, args=(theirs,)).start()
        pipes.append((ours, theirs))
    uvicorn.run(app, host="127.0.0.1", port=29105, log_level="warning")


if __name__ == "__main__":
    main()
