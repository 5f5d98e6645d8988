# The harness. Unit tests link all of it but main.

HARNESS_OBJECTS := $(call objects,$(filter-out %/main.c,$(shell find bench -name '*.c' | sort)))
HARNESS_OBJECTS += $(patsubst %,$(BUILD)/obj/%.text.o,$(sort $(shell find bench -name '*.css' -o -name '*.js' -o -name '*.bash')))
HARNESS_ARCHIVE := $(BUILD)/obj/harness.a
HARNESS_LIBRARIES := -Wl,--as-needed -lcsv -ljansson -lzstd -lm
HARNESS := $(BUILD)/bin/memsys-harness

all: $(HARNESS)

# -fno-builtin, or the compiler could remove an allocation whose contents are never read. -fPIE, so
# that memsys is inlined as it is in any program.
$(BUILD)/obj/bench/workloads/%.o: OBJECT_FLAGS += -fno-builtin-malloc -fno-builtin-free -fPIE $(BRANCH_FLAGS)

# NAME.css becomes the string NAME_style, and NAME.js or NAME.bash the string NAME_script.
$(BUILD)/obj/%.text.o: % $(BUILD)/flags
	mkdir -p $(@D)
	{ echo 'const char $(basename $(<F))_$(if $(filter %.css,$<),style,script)[] ='; \
		od -An -v -to1 $< | sed 's/ /\\/g; s/.*/"&"/'; echo ';'; } | $(COMPILE) -x c -c -o $@ -

$(HARNESS_ARCHIVE): $(HARNESS_OBJECTS)
	rm -f $@
	$(AR) qcs $@ $^

# A workload in a shared library calls the harness's own memsys, so all of that is exported.
$(HARNESS): $(call objects,bench/harness/cli/main.c) $(HARNESS_OBJECTS) $(STATIC_LIBRARY)
	mkdir -p $(@D)
	$(LINK) -rdynamic -o $@.new -Wl,--whole-archive $^ -Wl,--no-whole-archive $(HARNESS_LIBRARIES)
	mv $@.new $@

$(HARNESS_OBJECTS) $(call objects,bench/harness/cli/main.c): | $(BUILD)/headers-found
$(BUILD)/headers-found:
	$(call need_headers,csv.h jansson.h zstd.h valgrind/callgrind.h)
