# Tests, lint and the demo: see docs/testing.md.
#
# Each public target installs what it lacks and then starts make again, because the first make
# asked pkg-config and looked for tools before they were there.

.PHONY: test test-unit test-e2e test-pythons test-vm test-package test-dist test-vm-briefly
.PHONY: test-slow test-fake-gpu test-gpu test-blind test-slurm lint format demo
.PHONY: run-unit run-e2e run-pythons run-vm run-package run-slurm run-dist-in-guest run-demo
.PHONY: run-gpu

INSTALL_PACKAGES := packaging/install-packages
SUBMAKE_FLAGS = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
SANITIZED = BUILD=$(BUILD)/sanitized SANITIZE=1
KERNELS ?= $(if $(IS_CROSS),6.1,5.10 6.1 6.12)
GUEST_PACKAGES := build test vm $(if $(IS_CROSS),cross vm-$(ARCH))
PYTHON_VERSIONS ?= 2.7 3.5 3.6 3.7 3.8 3.9 3.10 3.11 3.12 3.13 3.13t 3.14 3.14t 3.15 3.15t
GLIBC_VERSIONS ?= 2.17
PYTEST_ARGS ?=

test: test-unit
	@$(MAKE) --no-print-directory test-e2e

test-unit:
	@$(INSTALL_PACKAGES) build test
	@$(MAKE) $(SUBMAKE_FLAGS) run-unit
	@$(MAKE) $(SUBMAKE_FLAGS) $(SANITIZED) all run-unit run-fuzz-briefly

test-e2e:
	@$(INSTALL_PACKAGES) build test
	@$(MAKE) $(SUBMAKE_FLAGS) run-e2e $(if $(PYTEST_ARGS),,PYTEST_ARGS="-m 'not slow'")

test-slow:
	@ML_PYTHON="$$(tests/find-ml-python)" $(MAKE) --no-print-directory test-e2e \
		PYTEST_ARGS="-m 'slow and not gpu'"
	@$(MAKE) --no-print-directory test-fake-gpu

# One case at a time, since each has several ranks that spin.
test-fake-gpu:
	@NCCL_PYTHON="$$(tests/find-python nccl)" CUDA_PYTHON= SANDBOXES=1 \
		$(MAKE) --no-print-directory test-e2e PYTEST_ARGS="-m gpu $(PYTEST_ARGS)"

# Without the test packages it can still try the readers.
test-gpu:
	@$(INSTALL_PACKAGES) build
	-@$(INSTALL_PACKAGES) test
	@$(MAKE) $(SUBMAKE_FLAGS) run-gpu

test-blind:
	@ML_PYTHON="$$(tests/find-ml-python)" FRAMEWORKS_PYTHON="$$(tests/find-python frameworks)" \
		CASES=blind SANDBOXES=$${SANDBOXES:-2} $(MAKE) --no-print-directory test-e2e \
		PYTEST_ARGS="test_cases.py::test_case $(PYTEST_ARGS)"

test-pythons:
	@$(INSTALL_PACKAGES) build test
	@$(MAKE) $(SUBMAKE_FLAGS) run-pythons

test-vm:
	@$(INSTALL_PACKAGES) $(GUEST_PACKAGES)
	@$(MAKE) $(SUBMAKE_FLAGS) run-vm
	$(if $(PYTEST_ARGS)$(IS_CROSS),,@$(MAKE) --no-print-directory test-package)

test-package:
	@$(INSTALL_PACKAGES) $(GUEST_PACKAGES) deb
	@$(MAKE) $(SUBMAKE_FLAGS) run-package

test-slurm:
	@$(INSTALL_PACKAGES) $(GUEST_PACKAGES) deb
	@$(MAKE) $(SUBMAKE_FLAGS) run-slurm

test-dist:
	@$(INSTALL_PACKAGES) build test vm
	@$(MAKE) --no-print-directory dist
	@$(MAKE) $(SUBMAKE_FLAGS) PORTABLE=1 BUILD=build/portable-$(ARCH) run-dist-in-guest

test-vm-briefly:
	@$(MAKE) --no-print-directory test-vm PYTEST_ARGS="-m 'brief and not package'"
	$(if $(IS_CROSS),,@$(MAKE) --no-print-directory test-package PYTEST_ARGS="-m brief")

lint:
	@$(INSTALL_PACKAGES) build lint
	@$(MAKE) $(SUBMAKE_FLAGS) --keep-going --output-sync run-lint

format:
	@$(INSTALL_PACKAGES) lint
	clang-format -i $(C_FILES)

demo:
	@mkdir -p $(BUILD)
	@echo "Installing what is missing, and building: a few minutes at first. See $(BUILD)/demo.log."
	@{ $(INSTALL_PACKAGES) build demo && $(MAKE) $(SUBMAKE_FLAGS) all; } >$(BUILD)/demo.log 2>&1 || \
		{ tail -n 20 $(BUILD)/demo.log >&2; exit 1; }
	@$(MAKE) $(SUBMAKE_FLAGS) run-demo

UNIT_SOURCES := $(sort $(shell find tests/unit -name '*.c'))
UNIT_SUPPORT := $(wildcard tests/unit/*.c)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(filter-out $(UNIT_SUPPORT),$(UNIT_SOURCES)))
UNIT_OBJECTS := $(UNIT_SOURCES:%.c=$(BUILD)/%.o)

$(UNIT_OBJECTS): $(BUILD)/%.o: %.c | $(SKELETONS)
	@mkdir -p $(@D)
	$(call say,CC) $(CC) $(CPPFLAGS) -Itests/unit $(CFLAGS) -MMD -MP -c -o $@ $<

$(UNIT_TESTS): %: %.o $(UNIT_SUPPORT:%.c=$(BUILD)/%.o) $(BUILD)/libmlmon.a
	$(call say,LINK) $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcmocka

-include $(UNIT_OBJECTS:.o=.d)

run-unit: $(UNIT_TESTS)
	@status=0; for test in $^; do $$test || status=1; done; exit $$status

run-e2e: $(BUILD)/mlmon test-programs
	-@tests/fetch-journal-remote
	OTHER_GLIBCS="$$(for version in $(GLIBC_VERSIONS); do \
		tests/conda-environment glibc-$$version sysroot_linux-64=$$version; done)" \
		PROMETHEUS="$$(tests/find-prometheus)" BUILD=$(BUILD) tests/e2e/run $(PYTEST_ARGS)

run-gpu: $(BUILD)/mlmon $(BUILD)/tests/programs/deadlock $(if $(filter fake,$(GPU)),test-programs)
	@BUILD=$(BUILD) tests/gpu/run $(PYTEST_ARGS)

run-pythons: $(BUILD)/mlmon test-programs
	PYTHONS="$$(tests/pythons/find $(PYTHON_VERSIONS))" BUILD=$(BUILD) \
		tests/e2e/run test_python_versions.py $(PYTEST_ARGS)

run-vm: $(BUILD)/mlmon test-programs
	@for kernel in $(KERNELS); do \
		ARCH=$(ARCH) BUILD=$(BUILD) tests/vm/run $$kernel $(PYTEST_ARGS) || exit; done

run-package: $(DEB) test-programs
	lintian --fail-on error $(DEB)
	@for kernel in $(KERNELS); do \
		RELEASED_PACKAGE=$(if $(findstring brief,$(PYTEST_ARGS)),,"$$(tests/vm/make-released-package)") \
		BUILD=$(BUILD) PACKAGE=$(DEB) tests/vm/run $$kernel $(PYTEST_ARGS) || exit; done

run-slurm: $(DEB) $(BUILD)/mlmon
	SLURM=yes BUILD=$(BUILD) PACKAGE=$(DEB) tests/vm/run 6.1 $(PYTEST_ARGS)

run-dist-in-guest: $(addprefix $(BUILD)/tests/programs/,deadlock crash)
	RELEASE=bullseye BUILD=$(BUILD) PACKAGE=$(DIST) tests/vm/run 5.10 $(PYTEST_ARGS)

run-demo: $(BUILD)/mlmon
	@BUILD=$(BUILD) tests/demo/run

include tests/programs.mk
include tests/fake-gpu/fake-gpu.mk
include tests/fuzz/fuzz.mk
include tests/soak/soak.mk
include tests/bench/bench.mk
include tests/lint/lint.mk
