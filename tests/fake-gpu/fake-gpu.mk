# The fake GPU: see docs/testing.md. It builds without CUDA's headers or libraries.

FAKE_GPU := $(BUILD)/tests/fake-gpu
FAKE_GPU_SOURCES := $(shell find tests/fake-gpu -name '*.c')
FAKE_GPU_LIBRARIES := $(addprefix $(FAKE_GPU)/, \
	libcuda.so.1 libcudart.so.12 libnvidia-ml.so.1 libfake-blas.so libtap.so)
FAKE_GPU_PARTS := $(FAKE_GPU_LIBRARIES) $(FAKE_GPU)/endless_kernel

# Stripped, as NVIDIA's are, and with the tail calls that keep tap.c out of a stack.
FAKE_GPU_FLAGS = $(JOB_FLAGS) -foptimize-sibling-calls -Wno-missing-field-initializers -s \
	-Itests/fake-gpu -Wl,-rpath,'$$ORIGIN'
$(FAKE_GPU_LIBRARIES): private FAKE_GPU_FLAGS += -shared -fPIC -Wl,-soname,$(@F)
$(FAKE_GPU)/libcudart.so.12: private FAKE_GPU_FLAGS += \
	-Wl,--version-script=tests/fake-gpu/runtime/versions

$(FAKE_GPU)/libcuda.so.1: $(wildcard tests/fake-gpu/driver/*)
$(FAKE_GPU)/libcudart.so.12: $(wildcard tests/fake-gpu/runtime/*)
$(FAKE_GPU)/libnvidia-ml.so.1: tests/fake-gpu/nvml.c
$(FAKE_GPU)/libfake-blas.so: tests/fake-gpu/blas.c
$(FAKE_GPU)/libtap.so: tests/fake-gpu/tap.c
$(FAKE_GPU)/endless_kernel: tests/fake-gpu/endless_kernel.c $(FAKE_GPU)/libcudart.so.12
$(filter-out %/libcuda.so.1,$(FAKE_GPU_PARTS)): $(FAKE_GPU)/libcuda.so.1

$(FAKE_GPU_PARTS): $(wildcard tests/fake-gpu/*.h)
	@mkdir -p $(@D)
	$(quietly)$(JOB_TOOLS)gcc $(FAKE_GPU_FLAGS) -o $@ $(filter %.c,$^) \
		$(filter $(FAKE_GPU)/%,$^) -ldl

test-programs: $(FAKE_GPU_PARTS)
