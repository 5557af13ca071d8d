"""usage: shapes.py announce_and_park|crash_when_told [fork]

Stops a thread in each shape of stack, and writes what `traceback` sees there to TID.stack.
Runs on every supported version, 2.7 included.
"""
import ctypes
import json
import os
import sys
import threading
import traceback

DEPTH = 300
stops = ctypes.CDLL("./libstops.so")


def record():
    stack, frame = [], sys._getframe(1)
    for file, line, name, _ in reversed(traceback.extract_stack(frame)):
        stack.append([getattr(frame.f_code, "co_qualname", name), file, line])
        frame = frame.f_back
    with open("%d.stack" % stops.gettid(), "w") as output:
        json.dump(stack, output)


def stop_in(native):
    # On one line, so that record sees the line that mlmon will.
    return lambda: native(record())


class Model(object):
    def __call__(self, then):
        return self.forward(then)

    def forward(self, then):
        return [then() for _ in range(1)]


def method(then):
    Model()(then)


def generator(then):
    def batches():
        yield 0
        yield then()

    for _ in batches():
        pass


def handler(then):
    try:
        raise KeyError()
    except KeyError:
        then()


def callback(then):
    stops.call_back(ctypes.CFUNCTYPE(None)(then))


def recursion(then, depth=DEPTH):
    if depth == 0:
        then()
    elif depth % 2:
        recursion(then, depth - 1)
    else:
        recursion(then, depth=depth - 1)


def far_line(then):
    """Line tables have special forms for long jumps, in lines and in bytecode."""
    source = "x = 0\n" * 200 + "\n" * 700 + "for _ in [0]:\n    then()\nx = 1\n"
    eval(compile(source, "generated.py", "exec"), {"then": then})


SHAPES = [method, generator, handler, callback, far_line]
if sys.version_info >= (3, 5):
    from coroutines import coroutine
    SHAPES.append(coroutine)


def nest(shapes, then):
    return shapes[0](lambda: nest(shapes[1:], then)) if shapes else then()


def main():
    if sys.argv[2:] == ["fork"] and os.fork():
        os.wait()
        return
    for shape in SHAPES:
        thread = threading.Thread(target=shape, args=[stop_in(stops.park)], name=shape.__name__)
        thread.daemon = True
        thread.start()
    stops.wait_for_parked(len(SHAPES))
    with open("about.json", "w") as output:
        json.dump({"pid": os.getpid(), "version": "%d.%d.%d" % sys.version_info[:3],
                   "threads": [thread.name for thread in threading.enumerate()]}, output)
    nest([recursion] + SHAPES, stop_in(getattr(stops, sys.argv[1])))


main()
