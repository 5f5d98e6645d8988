# Tests. Files are found by their folder:
#   tests/unit/*_test.c     cmocka programs, run plain, under ASan with UBSan and, unless tagged
#                           `one-thread`, under TSan
#   tests/command/*.bats    run on the plain build and, unless tagged `plain`, on the ASan build.
#                           Tag a test `plain,alone` if it needs an idle machine, or if its hundreds
#                           of threads would starve other tests.
#   tests/interop/*.bats    need a heavy outside tool
#   tests/allocators/*.c    small allocators, each built as a shared library
#   tests/programs/*.c      programs that command tests run, linked with libmemsys.a

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
TEST_ALLOCATORS := $(patsubst %.c,$(BUILD)/%.so,$(wildcard tests/allocators/*.c))
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/programs/*.c))
TEST_SUPPORT := $(call objects,$(wildcard tests/support/*.c))

# cmocka 2 deprecates assert_in_range, and cmocka 1 has nothing in its place.
$(BUILD)/obj/tests/%.o: OBJECT_FLAGS += -Itests -fno-builtin -DBUILD_FOLDER='"$(BUILD)"' \
	-DCMOCKA_DISABLE_DEPRECATION_WARNINGS

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(TEST_SUPPORT) $(HARNESS_ARCHIVE) $(STATIC_LIBRARY)
	mkdir -p $(@D)
	$(LINK) -o $@ $^ -lcmocka $(HARNESS_LIBRARIES) -lm

$(TEST_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(STATIC_LIBRARY)
	mkdir -p $(@D)
	$(LINK) -o $@ $^ -lm

# Never sanitized: they stand for other people's libraries.
ALLOCATOR_LINK_FLAGS := -Wl,-Bsymbolic
$(BUILD)/tests/allocators/own_calls.so: ALLOCATOR_LINK_FLAGS :=
$(TEST_ALLOCATORS): $(BUILD)/%.so: %.c $(wildcard tests/allocators/*.h) $(BUILD)/flags
	mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(WARNINGS) $(CFLAGS) -fPIC -fno-builtin -pthread -shared \
		$(ALLOCATOR_LINK_FLAGS) -o $@ $<

.PHONY: test test-interop test-newest test-build test-build-unit test-build-asan test-build-tsan
test-build-unit: $(UNIT_TESTS) $(TEST_ALLOCATORS)
test-build: all test-build-unit $(TEST_PROGRAMS)

# -O1 halves the time that the sanitized builds take to compile.
test-build-asan:
	+$(SUBMAKE) BUILD=$(BUILD)/asan SANITIZE=address,undefined CFLAGS='-O1 -g' test-build
test-build-tsan:
	+$(SUBMAKE) BUILD=$(BUILD)/tsan SANITIZE=thread CFLAGS='-O1 -g' test-build-unit $(TSAN_TARGETS)

# One more than the cores, since many tests spend their time waiting.
TEST_JOBS = $$(($(JOBS) + 1))
test:
	$(call set_up,build bench test)
	+$(SUBMAKE) test-build test-build-asan test-build-tsan
	BUILD=$(BUILD) JOBS=$(TEST_JOBS) scripts/run-tests.sh unit command

test-interop:
	$(call set_up,build bench test interop programs)
	+$(SUBMAKE) test-build
	BUILD=$(BUILD) JOBS=$(JOBS) scripts/run-tests.sh interop

test-newest:
	$(call set_up,newest)
	scripts/test-newest.sh
