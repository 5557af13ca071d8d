# Installing and packaging: see docs/install.md.

.PHONY: install uninstall deb run-deb dist run-dist

PREFIX ?= /usr/local
# mlmon reads /etc/mlmon wherever it is installed, but a private prefix puts nothing there.
CONFDIR = $(if $(filter /usr /usr/local,$(PREFIX:/=)),/etc/mlmon)
DEB_MAINTAINER ?= The mlmon authors <mlmon@maintainers.invalid>
DEB := $(BUILD)/mlmon_$(VERSION)_$(subst x86_64,amd64,$(ARCH)).deb
DIST := build/mlmon-$(VERSION)-$(ARCH).tar.gz

install uninstall: export PREFIX := $(PREFIX)
install uninstall: export DESTDIR := $(DESTDIR)
install uninstall: export CONFDIR := $(CONFDIR)
install uninstall: export PROGRAM := $(BUILD)/mlmon

install: $(BUILD)/mlmon
install uninstall:
	packaging/install-files $@

deb:
	@$(INSTALL_PACKAGES) build deb $(if $(IS_CROSS),cross)
	@$(MAKE) $(SUBMAKE_FLAGS) run-deb

run-deb: $(DEB)

$(DEB): $(BUILD)/mlmon $(shell find packaging docs)
	packaging/make-deb $(BUILD) $(VERSION) '$(DEB_MAINTAINER)' $(if $(IS_CROSS),$(TRIPLE))

dist:
	@$(INSTALL_PACKAGES) build dist $(if $(IS_CROSS),cross)
	@$(MAKE) $(SUBMAKE_FLAGS) PORTABLE=1 BUILD=build/portable-$(ARCH) run-dist

run-dist: $(BUILD)/mlmon
	@OBJCOPY=$(if $(IS_CROSS),$(TRIPLE)-)objcopy packaging/make-dist $(BUILD) mlmon-$(VERSION) $(ARCH) build
