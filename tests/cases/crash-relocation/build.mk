test-programs: $(BUILD)/tests/cases/crash-relocation/libbroken.so

# Aims the first relocation far outside the library, as a damaged download can.
%/crash-relocation/libbroken.so: %/crash-relocation/libdriver.so
	@cp $< $@
	@table=$$($(JOB_TOOLS)objdump -h $< | awk '$$2 == ".rela.dyn" { print $$6 }'); \
	printf '\0\0\0\0\0\100\0\0' | dd of=$@ bs=1 seek=$$((0x$$table)) conv=notrunc status=none
