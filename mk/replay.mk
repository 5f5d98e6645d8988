# The traces of the replay workload. The harness finds them in PREFIX/share/memsys/traces.

INSTALL_TRACES := $(patsubst %,$(BUILD)/share/memsys/%,$(wildcard traces/*.trace))

all: $(INSTALL_TRACES)

$(INSTALL_TRACES): $(BUILD)/share/memsys/%: %
	mkdir -p $(@D)
	cp $< $@.new
	mv $@.new $@

$(BUILD)/tests/unit/record_test: $(call objects,allocators/preload/record.c)
