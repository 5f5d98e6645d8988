# make reader-cost   what reading the stats from another thread costs a worker

COST := $(BUILD)/tests/cost
PAIRS := $(COST)/pairs-inlined.so $(COST)/pairs-called.so
COST_FLAGS = -std=gnu11 -D_GNU_SOURCE -Iallocators/include $(WARNINGS) $(CPPFLAGS)

$(COST)/reader-static: tests/cost/reader.c $(STATIC_LIBRARY)
	mkdir -p $(@D)
	$(LINK) $(COST_FLAGS) -DMEMSYS_STATIC -o $@ $^

# Workloads for tests/interop/instructions.bats.
$(COST)/pairs-called.so: COST_FLAGS += -DMEMSYS_NO_INLINE
$(PAIRS): tests/cost/pairs.c $(HARNESS)
	mkdir -p $(@D)
	$(LINK) $(COST_FLAGS) -Ibench -fPIC -shared -o $@ $<

ifndef SANITIZE
test-build: $(PAIRS) $(COST)/reader-static
endif

.PHONY: reader-cost
reader-cost: $(COST)/reader-static
	$<
