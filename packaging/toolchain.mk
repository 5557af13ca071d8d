# Which compiler and libraries a build uses: see docs/install.md.
#
# The host's, unless ARCH is another machine's or PORTABLE is set. Then clang builds against the
# libraries of a Debian release, which are fetched into the build folder.

HOST_MACHINE := $(shell uname -m)
ARCH := $(HOST_MACHINE)
override ARCH := $(subst amd64,x86_64,$(subst aarch64,arm64,$(ARCH)))
ifeq ($(wildcard include/$(ARCH)/architecture.h),)
$(error mlmon runs on x86_64 and arm64, and not on ARCH=$(ARCH))
endif
TRIPLE := $(subst arm64,aarch64,$(ARCH))-linux-gnu
IS_CROSS := $(filter-out $(HOST_MACHINE)-linux-gnu,$(TRIPLE))
BUILD ?= build$(if $(IS_CROSS),/$(ARCH))

# Debian 11's own clang is too old for the BPF programs, but it has a newer one too.
CLANG ?= $(if $(wildcard /usr/lib/llvm-11),$(firstword $(wildcard /usr/bin/clang-1[3-9]) clang),clang)
# Ubuntu's /usr/sbin/bpftool is a wrapper that insists on the running kernel's own package.
BPFTOOL ?= $(firstword $(wildcard /usr/lib/linux-tools*/bpftool /usr/lib/linux-tools/*/bpftool \
	/usr/sbin/bpftool) bpftool)

BRANCH_PROTECTION_x86_64 := -fcf-protection -fstack-clash-protection
BRANCH_PROTECTION_arm64 := -mbranch-protection=standard

BUNDLED_LIBRARIES = -lbpf -ldw -lelf -lz -llzma -ljson-c -linih -lncursesw -ltinfo -liberty
SYSTEM_LIBRARIES := -lsystemd -lseccomp -ldl -lm
LDLIBS = $(BUNDLED_LIBRARIES) $(SYSTEM_LIBRARIES)
# What must be there before anything is compiled.
TOOLCHAIN :=

ifneq ($(IS_CROSS)$(PORTABLE),)
SYSROOT := $(abspath $(BUILD))/sysroot
TOOLCHAIN += $(SYSROOT)
override CC := $(CLANG) --target=$(TRIPLE) --sysroot=$(SYSROOT)
override LDFLAGS += -fuse-ld=lld

$(SYSROOT):
	$(call say,FETCH) packaging/fetch-sysroot $@ $(if $(PORTABLE),bullseye,bookworm) $(ARCH)
endif

# The libraries that are built from source. Debian 11 and Ubuntu 22.04 have a libbpf from before 1.0.
ifdef PORTABLE
OWN_LIBRARIES := elfutils libbpf libiberty
LDLIBS = -Wl,-Bstatic $(BUNDLED_LIBRARIES) -Wl,-Bdynamic $(SYSTEM_LIBRARIES)
else ifndef IS_CROSS
OWN_LIBRARIES := $(shell pkg-config --max-version=0.99 libbpf 2>/dev/null && echo libbpf)
endif

ifneq ($(OWN_LIBRARIES),)
OWN := $(abspath $(BUILD))/libraries
OWN_INCLUDES := -isystem $(OWN)/include
TOOLCHAIN += $(OWN_LIBRARIES:%=$(OWN)/%.done)
override LDFLAGS += -L$(OWN)/lib

$(OWN)/libbpf.done: | $(filter %/elfutils.done,$(TOOLCHAIN))
$(OWN)/%.done: | $(SYSROOT)
	$(call say,MAKE) CC='$(CC) $(if $(SYSROOT),-fuse-ld=lld -Qunused-arguments)' packaging/build-library $* $(OWN) $(TRIPLE)
endif
