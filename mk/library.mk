# libmemsys, static and shared, from the same objects.

VERSION := $(shell sed -n 's/^.define MEMSYS_VERSION "\(.*\)"/\1/p' allocators/include/memsys/core.h)
# STATS=0 compiles the statistics out. The balance, the guard and what is MEMSYS_ALWAYS remain.
FEATURE_FLAGS := $(if $(filter 0,$(STATS)),-DMEMSYS_NO_STATS)
PROJECT_FLAGS += $(FEATURE_FLAGS)

# Programs hold the inlined hot path, so a change to memsys_hot_state raises this number.
SONAME := libmemsys.so.1
LIBRARY_SOURCES := $(sort $(shell find $(addprefix allocators/,base backends memsys profile) -name '*.c'))
LIBRARY_OBJECTS := $(call objects,$(LIBRARY_SOURCES))
STATIC_LIBRARY := $(BUILD)/lib/libmemsys.a
SHARED_LIBRARY := $(BUILD)/lib/libmemsys.so

# Intel's cores from Skylake to Comet Lake decode a jump slowly if it crosses a 32-byte boundary.
# Without padding, where the linker puts a tight loop moves its time by up to a third.
BRANCH_FLAGS := $(shell for flag in -mbranches-within-32B-boundaries -Wa,-mbranches-within-32B-boundaries; \
	do $(CC) -Werror $$flag -c -x assembler -o /dev/null /dev/null 2>/dev/null && echo $$flag && break; done)

# The library's calls to its own exported functions may then be inlined.
$(LIBRARY_OBJECTS): OBJECT_FLAGS += -fno-semantic-interposition $(BRANCH_FLAGS)

.PHONY: library
all: library
library: $(STATIC_LIBRARY) $(SHARED_LIBRARY)

# The one object that differs in the archive; its source says why.
$(BUILD)/obj/embedding-static.o: allocators/base/embedding.c $(BUILD)/lib/$(SONAME)
	$$($(CC) -print-prog-name=nm) -D --defined-only $(word 2,$^) | \
		sed -n 's/.* T \(memsys_.*\)/X(\1, STT_FUNC)/p; s/.* \(memsys_exported_hot_state\)/X(\1, STT_TLS)/p' \
		>$(@D)/exports.h
	$(COMPILE) -fno-lto -I$(@D) -DMEMSYS_EXPORTS='"exports.h"' -c -o $@ $<

# libiberty is only a static library. Its demanglers go into our object under local names, so that
# users link nothing more and may have a copy of their own. DEMANGLE=0 leaves names mangled.
ifeq ($(DEMANGLE),0)
PROJECT_FLAGS += -DMEMSYS_NO_DEMANGLER
else
$(call objects,allocators/profile/analyse/demangle.c): $(BUILD)/obj/%.o: %.c $(BUILD)/flags
	mkdir -p $(@D)
	$(COMPILE) -fno-lto -MMD -MP -MT $@ -c -o $(@:.o=.alone) $<
	$(CC) -r -nostdlib $(filter -L%,$(LDFLAGS)) -o $@ $(@:.o=.alone) -liberty
	$$($(CC) -print-prog-name=objcopy) -w -G 'memsys_*' $@
endif
# The shim names no frames, so a copy of the library that is built for it alone does without.
$(BUILD)/obj/shim/allocators/profile/analyse/demangle.o: CODE_FLAGS += -DMEMSYS_NO_DEMANGLER

$(LIBRARY_OBJECTS): | $(BUILD)/library-headers-found
$(BUILD)/library-headers-found:
	$(call need_headers,elfutils/libdwfl.h $(if $(filter 0,$(DEMANGLE)),,libiberty/demangle.h))

$(STATIC_LIBRARY): $(filter-out %/embedding.o,$(LIBRARY_OBJECTS)) $(BUILD)/obj/embedding-static.o
	mkdir -p $(@D)
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/lib/$(SONAME): $(LIBRARY_OBJECTS)
	mkdir -p $(@D)
	$(LINK) -shared -Wl,-soname,$(SONAME) -Wl,-z,nodelete -Wl,-Bsymbolic-functions -o $@ $^

$(SHARED_LIBRARY): $(BUILD)/lib/$(SONAME)
	ln -sf $(SONAME) $@
