# The preload shim, and the programs that its tests run. None of them is ever sanitized: the shim
# goes into other people's programs, and a sanitizer would bring its own malloc.

SHIM := $(BUILD)/lib/memsys/libmemsys-preload.so
INSTALL_PRIVATE += $(SHIM)
all: $(SHIM)

UNSANITIZED = $(CC) $(filter-out $(FEATURE_FLAGS),$(PROJECT_FLAGS)) $(WARNINGS) $(CODE_FLAGS) \
	$(CPPFLAGS) $(CFLAGS)
shim_objects = $(patsubst %.c,$(BUILD)/obj/shim/%.o,$(1))

$(BUILD)/obj/shim/%.o: %.c $(BUILD)/flags
	mkdir -p $(@D)
	$(UNSANITIZED) -fno-builtin-malloc -fno-builtin-calloc $(SHIM_FLAGS) -MMD -MP -c -o $@ $<

# Their tail calls are part of what they do, whatever CFLAGS says.
$(call shim_objects,$(addprefix allocators/preload/,fibers.c linkage.c operators.c sandbox.c)): \
	SHIM_FLAGS := -O2 -foptimize-sibling-calls

# A stand-in's frame gives the name of the call to a block's stack.
$(call shim_objects,$(wildcard allocators/preload/linked_*.c)): SHIM_FLAGS := -fno-optimize-sibling-calls

# The shim needs the library plain and with its stats.
ifeq ($(SANITIZE)$(FEATURE_FLAGS),)
SHIM_LIBRARY := $(STATIC_LIBRARY)
else
SHIM_LIBRARY := $(BUILD)/obj/shim/libmemsys.a
$(SHIM_LIBRARY): $(call shim_objects,$(LIBRARY_SOURCES))
	rm -f $@
	$(AR) qcs $@ $^
endif

# The library's names stay inside, or they would displace those of a program that uses memsys itself.
$(SHIM): $(call shim_objects,$(wildcard allocators/preload/*.c)) $(SHIM_LIBRARY)
	mkdir -p $(@D)
	$(CC) -pthread $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,now,-z,nodelete,-z,defs,--exclude-libs,ALL \
		-Wl,-z,initfirst,--hash-style=gnu -o $@.new $^
	mv $@.new $@

# tests/preload/NAME_library.* is built as NAME_library.so, and every other file as a program.
PRELOADED := $(BUILD)/tests/preload
PRELOAD_TESTS := $(patsubst tests/preload/%,$(PRELOADED)/%, \
	$(basename $(wildcard tests/preload/*.c tests/preload/*.cpp)))
PRELOAD_TEST_INPUTS := $(wildcard tests/preload/*.h) $(BUILD)/flags
PRELOAD_TEST_C = $(UNSANITIZED) -O1 -g -fno-builtin
PRELOAD_TEST_CXX = $(CXX) -std=c++17 -fsized-deallocation -Wall -Wextra -O1 -g -fPIC -pthread
test-build: $(PRELOAD_TESTS:_library=_library.so) $(PRELOADED)/static

$(PRELOADED)/%_library.so: tests/preload/%_library.c $(PRELOAD_TEST_INPUTS)
	mkdir -p $(@D)
	$(PRELOAD_TEST_C) -shared -Wl,-soname,$(@F) -o $@ $<
$(PRELOADED)/%_library.so: tests/preload/%_library.cpp $(PRELOAD_TEST_INPUTS)
	mkdir -p $(@D)
	$(PRELOAD_TEST_CXX) -shared -o $@ $<
$(PRELOADED)/%: tests/preload/%.c $(PRELOAD_TEST_INPUTS)
	mkdir -p $(@D)
	$(PRELOAD_TEST_C) -o $@ $<
$(PRELOADED)/%: tests/preload/%.cpp $(PRELOAD_TEST_INPUTS)
	mkdir -p $(@D)
	$(PRELOAD_TEST_CXX) -o $@ $<
$(PRELOADED)/early: tests/preload/early.c $(PRELOADED)/early_library.so
	$(PRELOAD_TEST_C) -fno-pic -no-pie -Wl,-rpath,'$$ORIGIN' -o $@ $^
$(PRELOADED)/low_heap: PRELOAD_TEST_C += -fno-pic -no-pie
$(PRELOADED)/on_jemalloc: PRELOAD_TEST_C += -Wl,--no-as-needed -l:libjemalloc.so.2
$(PRELOADED)/on_mimalloc: PRELOAD_TEST_C += -Wl,-z,now,--no-as-needed -lmimalloc
$(PRELOADED)/on_tcmalloc: PRELOAD_TEST_CXX += -Wl,--no-as-needed -l:libtcmalloc_minimal.so.4
# Lazy binding would take kilobytes of their small stacks.
$(PRELOADED)/undisturbed $(PRELOADED)/cramped $(PRELOADED)/sandboxed: \
	PRELOAD_TEST_C += -Wl,-z,now,--enable-new-dtags,-rpath,'$$ORIGIN'
$(PRELOADED)/static: tests/preload/processes.c $(PRELOAD_TEST_INPUTS)
	mkdir -p $(@D)
	$(PRELOAD_TEST_C) -static -o $@ $<
