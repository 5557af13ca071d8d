"""The healthy programs, in the order of their starts: servers come before their clients."""
from dataclasses import dataclass

from harness import bed

FRAMEWORKS, SERVICES, TOOLS = (bed.PYTHONS[name] for name in ("frameworks", "services", "tools"))


@dataclass
class Program:
    name: str
    command: list
    is_batch: bool
    # A service must stay up. Any other program must end with status 0.
    is_service: bool
    ready: str = "READY"


def program(name, command, traits="", **options):
    return Program(name, command, "batch" in traits, "service" in traits, **options)


def functions(python, module, **traits_by_name):
    return [program(name, [python, "-m", module, name], traits, ready=READY.get(name, "READY"))
            for name, traits in traits_by_name.items()]


READY = {"postgres_server": "ready to accept", "redis_server": "Ready to accept",
         "celery_idle": " ready.", "uvicorn_idle": "Uvicorn running"}
# These work in rounds, and are stopped for longer than stall-after.
PAUSED = ["train", "boost"]

# No batch job may wait, with no timeout, for what shows no activity: that is rightly an alarm.
PROGRAMS = [
    *functions(FRAMEWORKS, "clusters", ray_idle="service", dask_idle="", jupyter_idle="",
               joblib_idle="batch"),
    *functions(FRAMEWORKS, "servers", uvicorn_idle="batch service", aiohttp_idle="service",
               grpc_idle="service", websocket_idle="service", zmq_worker="service",
               zmq_results="batch", watch_folder="service"),
    *functions(FRAMEWORKS, "clusters", ray_train="batch", ray_light="batch", ray_heavy="batch"),
    *functions(FRAMEWORKS, "loads", inference_idle="batch", inference_light="batch",
               inference_heavy="", inference_parallel="batch", aiohttp_subscribers=""),
    *functions(FRAMEWORKS, "training", lightning_stream="batch"),
    program("ddp_checkpoint", [FRAMEWORKS, "-m", "torch.distributed.run", "--nproc-per-node=2",
                               "--master-addr=127.0.0.1", "-m", "training", "ddp_checkpoint"],
            "batch"),
    *functions(FRAMEWORKS, "clusters", ray_task="batch", ray_actor="batch", dask_result="batch",
               jupyter_cell="batch"),
    *functions(FRAMEWORKS, "training", slow_loader="batch"),
    *functions(SERVICES, "stores", postgres_server="service", postgres_query="batch",
               postgres_sleep="", postgres_listen="", redis_server="service",
               redis_consumer="service", celery_idle="service", celery_result="batch"),
    program("pytest", [TOOLS, "-m", "pytest", "-n2", "-pno:cacheprovider", "--pyargs", "suite"],
            "batch", ready="items]"),
    *functions(bed.PYTHON, "plain", http_busy="service", http_quiet="service", http_files="service",
               asyncio_parked="batch service", asyncio_timeout="", pool_map="batch",
               executor_idle="batch", manager_queue="batch", thread_queue="", file_lock="batch",
               sqlite_writers="", archive="batch", child_sleeps="", event_timeout="",
               one_sleep="batch", sleep_loop="batch", scheduled="", prompt="service",
               http_client="batch", long_poll="batch", download="batch"),
    program("train", [bed.ML_PYTHON, "-m", "train"], "batch service"),
    program("boost", [bed.ML_PYTHON, "-m", "boost"], "service"),
    program("build", ["../sources/tests/soak/work/build", "../sources"], "batch service"),
]
