# `make bench`: see docs/performance.md.

.PHONY: bench run-bench
BENCH ?=
STOPWATCH := $(BUILD)/tests/bench/stopwatch
INSTALL_PEERS := tests/conda-environment peers python=3.13 pystack py-spy

bench:
	@$(INSTALL_PACKAGES) build test bench
	@$(MAKE) $(SUBMAKE_FLAGS) run-bench

$(STOPWATCH): tests/bench/stopwatch.c $(STOPWATCH).skel.h
	$(call say,LINK) $(CC) $(CFLAGS) -Itests/programs -isystem $(@D) -o $@ $< $(LDFLAGS) -lbpf -lelf -lz

run-bench: $(BUILD)/mlmon $(STOPWATCH) test-programs
	-@tests/fetch-journal-remote
	@tests/pythons/find 3.14 >/dev/null
	@ML_PYTHON="$$(tests/find-ml-python)" NCCL_PYTHON="$$(tests/find-python nccl)" \
		PATH="$$PATH:$$($(INSTALL_PEERS))/bin" BUILD=$(abspath $(BUILD)) tests/sandbox tests/bench/run $(BENCH)
