import ctypes


def free_graph():
    ctypes.CDLL("./libgraph.so").build_and_drop_graph()


free_graph()
