# Each C file is linted by a rule of its own, so that lint runs in parallel and only on what changed.

CODE_FOLDERS := $(wildcard allocators bench examples tests)
C_SOURCES := $(shell find $(CODE_FOLDERS) -name '*.c')
FORMATTED := $(shell find $(CODE_FOLDERS) -name '*.[ch]' -o -name '*.cpp')
SHELL_SCRIPTS := $(wildcard harness .ci/run) \
	$(shell find scripts tests -name '*.sh' -o -name '*.bash' -o -name '*.bats')
LINT_FLAGS := $(PROJECT_FLAGS) $(WARNINGS) -Itests -DBUILD_FOLDER='"build"'
$(BUILD)/obj/lint/examples/%: LINT_FLAGS += $(patsubst -I%,-isystem %,$(shell pkg-config --cflags lua5.4 python3-embed))

# A user's workload finds these headers under memsys/, where they are installed.
$(BUILD)/obj/lint/examples/workload.linted: LINT_FLAGS += -I$(BUILD)/obj/lint/include
$(BUILD)/obj/lint/examples/workload.linted: | $(BUILD)/obj/lint/include/memsys
$(BUILD)/obj/lint/include/memsys:
	mkdir -p $(@D)
	ln -sfnr bench/workloads $@

$(BUILD)/obj/lint/%.linted: %.c .clang-tidy
	mkdir -p $(@D)
	gcc $(LINT_FLAGS) -Werror -O2 -fno-builtin-malloc -MMD -MP -MT $@ -MF $(@:.linted=.d) -S -o /dev/null $<
	clang $(LINT_FLAGS) -Werror -fsyntax-only $<
	clang-tidy --quiet $< -- $(LINT_FLAGS) >$@.log 2>&1 || { cat $@.log; exit 1; }
	mv $@.log $@

.PHONY: lint lint-layers lint-format lint-shell lint-c format
lint:
	$(call set_up,build test lint)
	+$(SUBMAKE) -k lint-layers lint-format lint-shell lint-c
	echo 'lint: clean'

lint-layers:
	scripts/check-layers.sh
lint-format:
	clang-format --dry-run --Werror $(FORMATTED)
lint-shell:
	shellcheck -x $(SHELL_SCRIPTS)
lint-c: $(patsubst %.c,$(BUILD)/obj/lint/%.linted,$(C_SOURCES))

format:
	clang-format -i $(FORMATTED)
