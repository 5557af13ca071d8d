BACKEND := $(BUILD)/tests/cases/load-missing-library/libbackend.so
CUDNN_STUB := $(BUILD)/tests/cases/load-missing-library/stub/libcudnn.so

# The stub is there to link against, and nowhere that the loader looks.
$(CUDNN_STUB): private JOB_LDLIBS = -Wl,-soname,libcudnn.so.1
$(BACKEND): private JOB_LDLIBS = $(CUDNN_STUB)
$(BACKEND): $(CUDNN_STUB)
