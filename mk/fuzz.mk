# make fuzz   runs each libFuzzer target in tests/fuzz/ for FUZZ_SECONDS, under ASan and UBSan
#
# FUZZ='results trace' chooses targets. What they learn, and any input that fails, is in build/fuzz/.

FUZZ_NAMES := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ ?= $(FUZZ_NAMES)
FUZZ_SECONDS ?= 300
FUZZERS := $(FUZZ_NAMES:%=$(BUILD)/fuzzers/%)

# The registry of commands alone would not draw them from the archive.
$(BUILD)/fuzzers/options: $(filter $(BUILD)/obj/bench/harness/commands/% $(BUILD)/obj/bench/workloads/%, \
	$(HARNESS_OBJECTS))
$(FUZZERS): $(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%.o $(HARNESS_ARCHIVE) $(STATIC_LIBRARY)
	mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer -o $@ $(filter %.o,$^) $(filter %.a,$^) $(HARNESS_LIBRARIES)

.PHONY: fuzz fuzz-build
fuzz-build:
	$(call set_up,build bench fuzz)
	+$(SUBMAKE) BUILD=$(BUILD)/fuzz CC=clang SANITIZE=address,undefined,fuzzer-no-link \
		CFLAGS='-O1 -g' $(FUZZ:%=$(BUILD)/fuzz/fuzzers/%)

fuzz: fuzz-build
	for name in $(FUZZ); do \
		BUILD=$(BUILD) scripts/fuzz.sh $$name $(BUILD)/fuzz/found/$$name \
			-max_total_time=$(FUZZ_SECONDS) || exit; \
	done

test-interop: fuzz-build
