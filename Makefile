VERSION := 0.2.0

.PHONY: all clean
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:

# Starts a recipe: one short line for the file, or with V=1 the commands.
say = $(if $(V),,@printf '  %-6s %s\n' $1 $(patsubst $(abspath $(BUILD))/%,%,$(abspath $@));)
quietly = $(if $(V),,@)

include packaging/toolchain.mk

WARNINGS := -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
	-Wwrite-strings -Wvla -Wno-missing-field-initializers

HARDENING := -fstack-protector-strong $(BRANCH_PROTECTION_$(ARCH)) -U_FORTIFY_SOURCE \
	$(if $(SANITIZE),,-D_FORTIFY_SOURCE=2)

CFLAGS ?= -O2 -g $(HARDENING)
override CFLAGS += -std=gnu11 -pthread -fsigned-char $(WARNINGS)
override CPPFLAGS += -D_GNU_SOURCE -DMLMON_VERSION='"$(VERSION)"' -Idaemon -Iinclude \
	-Iinclude/$(ARCH) -isystem $(BUILD)/bpf $(OWN_INCLUDES)
override LDFLAGS += -Wl,-z,relro,-z,now,--as-needed
# Linux 5.10 refuses the newer instructions that clang 20 would choose.
BPF_CFLAGS = -target bpf -mcpu=v1 -O2 -g -std=gnu11 -ffreestanding -Wall -Wextra -Werror \
	-Wno-unused-parameter -Wno-missing-field-initializers -Ibpf -Ibpf/$(ARCH) -Iinclude \
	-Iinclude/$(ARCH) $(OWN_INCLUDES) -idirafter /usr/include/$(HOST_MACHINE)-linux-gnu

# One build serves the sanitized unit tests and the fuzzers. Before clang 18, ASan can fail to start
# in a position-independent program if the kernel randomizes 32 bits of its address.
ifdef SANITIZE
override CC := $(CLANG)
override CFLAGS += -O1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
override CPPFLAGS += -DMLMON_SANITIZED
override LDFLAGS += -no-pie -fuse-ld=lld
endif

OTHER_ARCHS := $(filter-out $(ARCH),x86_64 arm64)
SOURCES := $(filter-out $(OTHER_ARCHS:%=\%/%.c),$(sort $(shell find daemon -name '*.c')))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/daemon/main.o
BPF_SOURCES := $(wildcard bpf/*.bpf.c)
SKELETONS := $(BPF_SOURCES:%.bpf.c=$(BUILD)/%.skel.h)

all: $(BUILD)/mlmon

$(BUILD)/mlmon: $(MAIN) $(BUILD)/libmlmon.a $(filter %.done,$(TOOLCHAIN))
	$(call say,LINK) $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter-out %.done,$^) $(LDLIBS)

$(BUILD)/libmlmon.a: $(filter-out $(MAIN),$(OBJECTS))
	$(quietly)$(RM) $@
	$(call say,AR) $(AR) qcs $@ $^

$(BUILD)/daemon/%.o: daemon/%.c | $(TOOLCHAIN)
	@mkdir -p $(@D)
	$(call say,CC) $(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(patsubst %.c,$(BUILD)/%.o,$(shell grep -l MLMON_VERSION $(SOURCES))): Makefile
$(BUILD)/daemon/config/rules_file.o: daemon/config/builtin.rules
$(filter $(BUILD)/daemon/probe/%,$(OBJECTS)): $(SKELETONS)

# Linking drops the DWARF, which would be embedded in the program. Debian 11's bpftool cannot.
link_bpf = $(if $(shell $(BPFTOOL) gen help 2>&1 | grep 'gen object'),$(BPFTOOL) gen object $1 $2,cp $2 $1)

$(BUILD)/%.skel.h: %.bpf.c | $(TOOLCHAIN)
	@mkdir -p $(@D)
	$(call say,BPF) $(CLANG) $(BPF_CFLAGS) -MMD -MP -MT $@ -c -o $(BUILD)/$*.debug.o $<
	$(quietly)$(call link_bpf,$(BUILD)/$*.bpf.o,$(BUILD)/$*.debug.o)
	$(quietly)$(BPFTOOL) gen skeleton $(BUILD)/$*.bpf.o >$@

clean:
	$(RM) -r $(BUILD)

-include $(OBJECTS:.o=.d) $(SKELETONS:.skel.h=.debug.d)

include packaging/install.mk
include tests/tests.mk
