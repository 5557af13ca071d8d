# Without the C library's debug file, only the caller's inlined frames name this wait.
$(BUILD)/tests/cases/hang-once-cycle/libdevices.so: JOB_FLAGS += -g
