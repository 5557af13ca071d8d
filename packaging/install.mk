# Installing and packaging: see docs/install.md.

.PHONY: install uninstall deb run-deb

PREFIX ?= /usr/local
# mlmon reads /etc/mlmon wherever it is installed, but a private prefix puts nothing there.
CONFDIR = $(if $(filter /usr /usr/local,$(PREFIX:/=)),/etc/mlmon)
DEB_MAINTAINER ?= The mlmon authors <mlmon@maintainers.invalid>
DEB := $(BUILD)/mlmon_$(VERSION)_amd64.deb

install uninstall: export PREFIX := $(PREFIX)
install uninstall: export DESTDIR := $(DESTDIR)
install uninstall: export CONFDIR := $(CONFDIR)
install uninstall: export PROGRAM := $(BUILD)/mlmon

install: $(BUILD)/mlmon
install uninstall:
	packaging/install-files $@

deb:
	@$(INSTALL_PACKAGES) build deb
	@$(MAKE) $(SUBMAKE_FLAGS) run-deb

run-deb: $(DEB)

$(DEB): $(BUILD)/mlmon $(shell find packaging docs)
	packaging/make-deb $(BUILD) $(VERSION) '$(DEB_MAINTAINER)'
