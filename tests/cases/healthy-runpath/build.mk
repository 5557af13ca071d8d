$(BUILD)/tests/cases/healthy-runpath/libhost.so: JOB_LDLIBS = -Wl,-rpath,'$$ORIGIN/plugins'
