# make demo        live histograms of the example JIT
# make test        units and end-to-end tests, on GCC 16 and Debian's packages only
# make test-all    also every runtime and kernel; needs micromamba and npm; a skip is a failure
# make stress      the long runs
# make fuzz        every fuzz target for FUZZ_RUNS inputs, or for FUZZ_SECONDS if that is set
#
# Each first installs the Debian packages that it lacks, and only then starts a make that builds.
PYTHON ?= /usr/bin/python3
FUZZ_RUNS ?= 20000
PYTEST = JITSNOOP_BUILD=$(BUILD) $(PYTHON) -m pytest $(PYTEST_FLAGS)
SUBMAKE = $(MAKE) --no-print-directory $(if $(findstring -j,$(MAKEFLAGS)),,-j$(shell nproc))
SANITIZE := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all

UNITS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))

.PHONY: demo test test-all test-unit stress fuzz
demo:
	$(Q)tools/install-packages build
	+$(Q)$(SUBMAKE) all
	$(Q)if [ -t 0 ] && [ -t 1 ]; then $(BUILD)/jitsnoop top -- $(BUILD)/example-jit; \
	else $(BUILD)/jitsnoop stat -d 3 -- $(BUILD)/example-jit; fi

test:
	$(Q)tools/install-packages build test
	$(Q)tools/install-runtimes --debian
	+$(Q)$(SUBMAKE) all toys test-unit
	$(Q)$(PYTEST) -m 'not full'

test-all: override PYTEST_FLAGS += --no-skips
test-all: test
	$(Q)tools/install-packages matrix
	$(Q)tools/install-runtimes --all
	$(Q)$(PYTEST) -m full

stress:
	$(Q)tools/install-packages build test matrix
	+$(Q)$(SUBMAKE) all toys
	$(Q)$(PYTEST) --no-skips -s tests/stress

fuzz:
	$(Q)tools/install-packages build fuzz
	+$(Q)$(SUBMAKE) $(FUZZERS:=.run)

test-unit: $(UNITS:=.run) $(BUILD)/unit/jitsnoop

# $(1): a folder of objects; $(2): its compiler. A test takes from the archive only what it calls.
# The other .c files beside the tests are their helpers.
define instrumented
$(1)_OBJECTS = $$(patsubst $(BUILD)/%,$(BUILD)/$(1)/%,$$(filter-out %/main.o,$$(USER_OBJECTS)) \
	$$(patsubst %.c,$(BUILD)/%.o,$$(filter-out tests/unit/test_% tests/fuzz/fuzz_%, \
		$$(wildcard tests/$(1)/*.c))))
$(1)_COMPILE = $(2) $$(USER_FLAGS) $$(WARNINGS) $$(SANITIZE) -MD -MP

$(BUILD)/$(1)/%.o: %.c | $$$$(GENERATED)
	$$(call step,CC)
	$$(Q)$$($(1)_COMPILE) -c -o $$@ $$<

$(BUILD)/$(1)/generated/%.o: $(BUILD)/generated/%.c
	$$(call step,CC)
	$$(Q)$$($(1)_COMPILE) -c -o $$@ $$<

$(BUILD)/$(1)/all.a: $$$$($(1)_OBJECTS)
	$$(Q)rm -f $$@ && $$(AR) rcsT $$@ $$^
endef

.SECONDEXPANSION:
$(eval $(call instrumented,unit,$$(GCC)))
$(eval $(call instrumented,fuzz,$$(CLANG) -fsanitize=fuzzer-no-link))
-include $(shell find $(BUILD)/unit $(BUILD)/fuzz -name '*.d' 2>/dev/null)

$(UNITS): $(BUILD)/%: $(BUILD)/unit/%.o $(BUILD)/unit/all.a
	$(call step,LINK)
	$(Q)$(CC) $(SANITIZE) -o $@ $^ $(USER_LIBS) -lcmocka

# The whole program under the sanitizers, for the end-to-end tests of bad input.
$(BUILD)/unit/jitsnoop: $(BUILD)/unit/user/cli/main.o $(BUILD)/unit/all.a
	$(call step,LINK)
	$(Q)$(CC) $(SANITIZE) -o $@ $^ $(USER_LIBS)

$(FUZZERS): $(BUILD)/%: $(BUILD)/fuzz/%.o $(BUILD)/fuzz/all.a
	$(call step,LINK)
	$(Q)$(CLANG) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(USER_LIBS)

# $(1): a command. Prints its lines that match $(2), or all of them if it fails.
quietly = $(1) >$<.log 2>&1 || { cat $<.log; exit 1; }; echo "$(<F): $$(grep -h $(2) $<.log | xargs)"

.PHONY: $(UNITS:=.run) $(FUZZERS:=.run)
$(UNITS:=.run): %.run: %
	$(Q)$(call quietly,$<,PASSED)

# The seeds of fuzz_X are in tests/fuzz/seeds/X/. What a run finds stays in the build folder.
$(FUZZERS:=.run): $(BUILD)/tests/fuzz/fuzz_%.run: $(BUILD)/tests/fuzz/fuzz_%
	$(Q)$(if $(FUZZ_SECONDS),,rm -rf $<.corpus;) mkdir -p $<.corpus
	$(Q)$(call quietly,$< $(if $(FUZZ_SECONDS),-max_total_time=$(FUZZ_SECONDS), \
		-seed=1 -runs=$(FUZZ_RUNS) -max_total_time=30) -timeout=20 -artifact_prefix=$<. \
		$<.corpus $(wildcard tests/fuzz/seeds/$*),^Done)
