# One target a linter, and one for each file that clang-tidy reads, so they run in parallel.

CODE_FOLDERS := $(wildcard bpf daemon include packaging tests .ci)
C_FILES := $(shell find $(CODE_FOLDERS) -name '*.[ch]' -o -name '*.cc')
PYTHON_FILES := $(shell find $(CODE_FOLDERS) -name '*.py') \
	$(shell grep -rl '^.!/usr/bin/python3' $(CODE_FOLDERS))
PRODUCT_PYTHON_FILES := $(filter-out tests/%,$(PYTHON_FILES))
SHELL_FILES = $(shell grep -rlE '^.(!/bin/(ba)?sh| shellcheck shell=)' $(CODE_FOLDERS))

TIDY_DAEMON := $(addprefix tidy/,$(SOURCES) $(UNIT_SOURCES) $(wildcard tests/fuzz/*.c))
TIDY_BPF := $(addprefix tidy/,$(BPF_SOURCES) tests/bench/stopwatch.bpf.c)
TIDY_JOBS := $(addprefix tidy/,$(JOB_SOURCES) $(FAKE_GPU_SOURCES) $(wildcard tests/demo/*.c) \
	tests/bench/stopwatch.c)
TIDY := $(TIDY_DAEMON) $(TIDY_BPF) $(TIDY_JOBS)
LINTERS := lint-layering lint-format lint-python lint-shell lint-man

.PHONY: run-lint $(LINTERS) $(TIDY)
run-lint: $(LINTERS) $(TIDY)

lint-layering:
	tests/lint/layering

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-python:
	@flake8 $(PYTHON_FILES)
	$(if $(PRODUCT_PYTHON_FILES),mypy --strict --cache-dir=/dev/null $(PRODUCT_PYTHON_FILES))

lint-shell:
	@shellcheck --external-sources $(SHELL_FILES)

lint-man:
	@mandoc -Tlint -Wwarning packaging/man/*

$(TIDY_DAEMON): TIDY_FLAGS = $(CPPFLAGS) -Itests/unit $(filter -std=% -D% -I%,$(CFLAGS))
$(TIDY_DAEMON): $(SKELETONS)
$(TIDY_BPF): TIDY_FLAGS = $(BPF_CFLAGS)
$(TIDY_JOBS): TIDY_FLAGS = -D_GNU_SOURCE -Itests/programs -Itests/fake-gpu -isystem $(dir $(STOPWATCH))
# g++ builds them as this; clang 14 would assume C++14.
$(filter %.cc,$(TIDY_JOBS)): TIDY_FLAGS += -std=gnu++17
tidy/tests/bench/stopwatch.c: $(STOPWATCH).skel.h
# These programs have their bugs on purpose.
$(TIDY_JOBS): TIDY_OPTIONS = --checks=-clang-analyzer-core.NullDereference,-bugprone-signal-handler

# By default the analyzer follows 225,000 steps a function, which takes it minutes in all.
TIDY_STEPS ?= 40000

# Without carets, clang does not count aloud the warnings it hid in system headers.
$(TIDY): tidy/%:
	@clang-tidy --quiet $(TIDY_OPTIONS) $* -- $(TIDY_FLAGS) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_STEPS)
