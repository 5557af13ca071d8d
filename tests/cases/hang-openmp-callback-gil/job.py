import ctypes

# PyDLL keeps the GIL during a call, as an extension does unless it releases it.
booster = ctypes.PyDLL("./libbooster.so")


@ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int)
def custom_objective(shard):
    return 1 / (1 + shard)


def fit_booster():
    booster.boost_one_round(custom_objective)


print("READY", flush=True)
fit_booster()
