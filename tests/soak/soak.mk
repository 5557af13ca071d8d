SOAK_MINUTES ?= 30
HEALTHY_SECONDS ?= 480
HEALTHY_PROGRAMS ?=
SLOW_SEED ?= 1
SLOW_JOBS ?= 50
SOAK_PROGRAMS := crash crash_among_threads caught_fault deadlock idle_pools load libfault.so

.PHONY: soak run-soak soak-healthy run-soak-healthy soak-slow run-soak-slow

soak:
	@$(INSTALL_PACKAGES) build test
	@$(MAKE) $(SUBMAKE_FLAGS) run-soak

run-soak: $(BUILD)/mlmon $(addprefix $(BUILD)/tests/programs/,$(SOAK_PROGRAMS))
	@BUILD=$(abspath $(BUILD)) BPFTOOL=$(BPFTOOL) PYTHONPATH=tests/e2e \
		tests/sandbox /usr/bin/python3 -Bu tests/soak/soak.py $(SOAK_MINUTES)

soak-healthy:
	@$(INSTALL_PACKAGES) build test
	@$(MAKE) $(SUBMAKE_FLAGS) run-soak-healthy

run-soak-healthy: $(BUILD)/mlmon $(BUILD)/tests/programs/deadlock
	@ML_PYTHON="$$(tests/find-ml-python)" FRAMEWORKS_PYTHON="$$(tests/find-python frameworks)" \
		SERVICES_PYTHON="$$(tests/find-python services)" TOOLS_PYTHON="$$(tests/find-python tools)" \
		BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/e2e \
		tests/sandbox /usr/bin/python3 -Bu tests/soak/healthy.py $(HEALTHY_SECONDS) $(HEALTHY_PROGRAMS)

soak-slow:
	@$(INSTALL_PACKAGES) build test
	@$(MAKE) $(SUBMAKE_FLAGS) run-soak-slow

run-soak-slow: $(BUILD)/mlmon
	@ML_PYTHON="$$(tests/find-ml-python)" BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/e2e \
		tests/sandbox /usr/bin/python3 -Bu tests/soak/slow_jobs.py $(SLOW_SEED) $(SLOW_JOBS)
