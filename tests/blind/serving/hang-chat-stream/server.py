# Modelled on https://github.com/modelscope/ms-swift/pull/10133
# and https://github.com/huggingface/transformers/pull/22576
import queue
import threading
import time

import uvicorn
from fastapi import FastAPI
from fastapi.responses import StreamingResponse

app = FastAPI()
model_lock = threading.Lock()


class TextStreamer:
    def __init__(self):
        self.pieces = queue.Queue()

    def __iter__(self):
        return self

    def __next__(self):
        piece = self.pieces.get()
        if piece is None:
            raise StopIteration
        return piece


def run_model(streamer, repetition_penalty):
    streamer.pieces.put("assistant")
    for position in range(10):
        time.sleep(0.03)
        streamer.pieces.put(f"token{int(position / repetition_penalty)}")
    streamer.pieces.put(None)


def stream_reply(repetition_penalty):
    with model_lock:
        streamer = TextStreamer()
        threading.Thread(target=run_model, args=(streamer, repetition_penalty)).start()
        for piece in streamer:
            yield f"data: {piece}\n\n"


@app.post("/v1/chat/completions")
def chat(repetition_penalty: float):
    return StreamingResponse(stream_reply(repetition_penalty), media_type="text/event-stream")


uvicorn.run(app, host="127.0.0.1", port=29102, log_level="warning")
