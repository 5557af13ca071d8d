# Modelled on https://github.com/huggingface/OpenEnv/pull/239
# and https://github.com/huggingface/OpenEnv/pull/362
import uvicorn
from fastapi import FastAPI, WebSocket

app = FastAPI()


@app.websocket("/ws")
async def environment_session(socket: WebSocket):
    await socket.accept()
    position = 0
    async for message in socket.iter_json():
        position += message["action"]
        await socket.send_json({"observation": position, "reward": position % 2})


uvicorn.run(app, host="127.0.0.1", port=29205, log_level="warning", ws_ping_interval=None)
