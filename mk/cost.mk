# make instructions  what an alloc and free pair costs in each mode, by callgrind
# make reader-cost   what reading the stats from another thread costs a worker

COST := $(BUILD)/tests/cost
COST_FLAGS = -std=gnu11 -D_GNU_SOURCE -Iallocators/include $(WARNINGS) $(CPPFLAGS)

$(COST)/pairs-static $(COST)/reader-static: $(COST)/%-static: tests/cost/%.c $(STATIC_LIBRARY)
	mkdir -p $(@D)
	$(LINK) $(COST_FLAGS) -DMEMSYS_STATIC -o $@ $^

$(COST)/pairs-shared: tests/cost/pairs.c $(SHARED_LIBRARY)
	mkdir -p $(@D)
	$(LINK) $(COST_FLAGS) -o $@ $< -L$(BUILD)/lib -lmemsys -Wl,-rpath,'$$ORIGIN/../../lib'

ifndef SANITIZE
test-build: $(COST)/pairs-static $(COST)/pairs-shared $(COST)/reader-static
endif

.PHONY: instructions reader-cost
instructions: $(COST)/pairs-static $(COST)/pairs-shared
	scripts/count-instructions.sh $(COST) off on profile track debug
reader-cost: $(COST)/reader-static
	$<
