"""usage: damaged.py DAMAGE STOP    Stops with an interpreter that is not as a decoder hopes."""
import ctypes
import sys

stops = ctypes.CDLL("./libstops.so")
stop = getattr(stops, sys.argv[2])


def words_of(frame):
    """From 3.11 the chain is of lighter structs, which the frame object points to."""
    address = id(frame)
    if sys.version_info >= (3, 11):
        address = (ctypes.c_size_t * 4).from_address(address)[3]
    return (ctypes.c_size_t * 8).from_address(address)


def close_the_ring():
    inner, outer = words_of(sys._getframe()), words_of(sys._getframe(1))
    outer[list(inner).index(ctypes.addressof(outer))] = link(inner)
    stop()


def link(inner):
    return ctypes.addressof(inner) if sys.argv[1] == "cycle" else 0xdead000


def cycle():
    close_the_ring()


def wild_pointer():
    close_the_ring()


def names():
    code = compile("stop()", "bad\udcff\x1b[2J.py", "exec")
    huge = {key: "x" * 10_000_000 for key in ("co_name", "co_qualname") if hasattr(code, key)}
    exec(code.replace(**huge))


def finalized():
    stops.park_at_exit()


globals()[sys.argv[1]]()
