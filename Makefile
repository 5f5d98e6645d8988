# make               the library and the harness, in build/; installs nothing
# make bench         the benchmark (mk/bench.mk lists its variables)
# make bench-programs  the same ranking on real programs
# make test          unit and command tests, plain and under the sanitizers
# make test-interop  tests that need a heavy outside tool
# make test-newest   `make test` in a root of Debian sid
# make lint          format, clang-tidy, shellcheck, and strict warnings from gcc and clang
#
# CC, CFLAGS, CPPFLAGS and LDFLAGS are honoured. Targets that need Debian packages install the
# missing ones first; SETUP=0 turns that off.

# Builds in one checkout take turns: make starts itself again under a lock on this folder. These
# goals build only through a make of their own, so they do not hold the lock while they run.
LONG_GOALS := bench bench-quick bench-long bench-programs baseline compare calibrate fuzz fuzz-build test test-interop test-newest
ifneq ($(if $(filter-out $(LONG_GOALS),$(or $(MAKECMDGOALS),all)),$(MEMSYS_TURN),$(CURDIR)),$(CURDIR))
.PHONY: turn $(MAKECMDGOALS)
turn:
	@flock -n . true || echo 'Waiting for another build in this checkout' >&2
	@MEMSYS_TURN="$$(pwd -P)" flock -o . $(MAKE) --no-print-directory $(MAKECMDGOALS)
$(MAKECMDGOALS): turn
	@:
else

BUILD ?= build
ifdef KEEP_SETTINGS
-include $(BUILD)/settings.mk
endif
CFLAGS ?= -O2 -g
# A cross compiler knows its own archiver.
ifeq ($(origin AR),default)
AR = $(or $(shell $(CC) -print-prog-name=ar),ar)
endif
SETUP ?= 1
JOBS ?= $(shell nproc)

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 -Wundef -Wvla -Wwrite-strings -Wpointer-arith
PROJECT_FLAGS := -std=gnu11 -D_GNU_SOURCE -DMEMSYS_STATIC -Iallocators/include -Iallocators \
	-Ibench -Ibench/harness
# -fPIC in programs too: an allocator loaded with RTLD_DEEPBIND would not see a copy of `environ`
# that was relocated into the program, and so would ignore its tuning.
CODE_FLAGS := -fPIC -fvisibility=hidden -pthread
ifdef SANITIZE
SANITIZE_FLAGS := -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer
else
# Only the sanitized builds run assert(), in their shim too. CPPFLAGS=-UNDEBUG turns it on in any.
CODE_FLAGS += -DNDEBUG
endif
COMPILE = $(CC) $(PROJECT_FLAGS) $(WARNINGS) $(CODE_FLAGS) $(SANITIZE_FLAGS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) -pthread $(SANITIZE_FLAGS) $(CFLAGS) $(LDFLAGS)

# A recursive make that uses every core, unless the user chose a number of jobs.
SUBMAKE = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
quote = '$(subst ','\'',$(1))'
set_up = SETUP=$(call quote,$(SETUP)) scripts/setup.sh $(1)
need_headers = mkdir -p $(@D); printf '\043include <%s>\n' $(1) | $(CC) $(CPPFLAGS) $(CFLAGS) -E -x c - >/dev/null && \
	touch $@ || { echo 'The build needs the headers $(strip $(1)). Run: scripts/setup.sh build bench' >&2; exit 2; }
ifneq ($(V),1)
.SILENT:
endif

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean FORCE
all:
	touch $(BUILD)/up-to-date

# The file changes only when the flags do, and everything depends on it. The launcher builds with
# the settings that are kept beside it.
$(BUILD)/flags: FORCE
	mkdir -p $(@D)
	printf '%s\n' $(call quote,$(COMPILE) $(LDFLAGS)) >$@.$$$$; \
	if cmp -s $@.$$$$ $@; then rm $@.$$$$; else mv $@.$$$$ $@; rm -f $(@D)/up-to-date; printf '%s\n' \
		$(foreach name,CC CFLAGS CPPFLAGS LDFLAGS STATS DEMANGLE,$(if $($(name)),$(call quote,$(name) := $($(name))))) \
		>$(@D)/settings.mk; fi

$(BUILD)/obj/%.o: %.c $(BUILD)/flags
	mkdir -p $(@D)
	$(COMPILE) $(OBJECT_FLAGS) -MMD -MP -c -o $@ $<

clean:
	rm -rf $(BUILD)

# The first three define what the others build on.
FIRST_PARTS := mk/library.mk mk/harness.mk mk/test.mk
include $(FIRST_PARTS) $(filter-out $(FIRST_PARTS),$(sort $(wildcard mk/*.mk)))
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

endif
