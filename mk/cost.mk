# make instructions  what an alloc and free pair costs in each mode, by callgrind
# make reader-cost   what reading the stats from another thread costs a worker

COST := $(BUILD)/tests/cost
PAIRS := $(addprefix $(COST)/pairs-,static shared called)
COST_FLAGS = -std=gnu11 -D_GNU_SOURCE -Iallocators/include $(WARNINGS) $(CPPFLAGS)

$(COST)/pairs-static $(COST)/reader-static: $(COST)/%-static: tests/cost/%.c $(STATIC_LIBRARY)
	mkdir -p $(@D)
	$(LINK) $(COST_FLAGS) -DMEMSYS_STATIC -o $@ $^

# The second calls the shared library's functions, as a binding in another language does.
$(COST)/pairs-called: COST_FLAGS += -DMEMSYS_NO_INLINE
$(COST)/pairs-shared $(COST)/pairs-called: tests/cost/pairs.c $(SHARED_LIBRARY)
	mkdir -p $(@D)
	$(LINK) $(COST_FLAGS) -o $@ $< -L$(BUILD)/lib -lmemsys -Wl,-rpath,'$$ORIGIN/../../lib'

ifndef SANITIZE
test-build: $(PAIRS) $(COST)/reader-static
endif

.PHONY: instructions reader-cost
instructions: $(PAIRS)
	scripts/count-instructions.sh $(COST) off on profile track debug
reader-cost: $(COST)/reader-static
	$<
