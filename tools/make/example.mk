# Programs that include jitsnoop.h: the example JIT, and the toy that tests count against.
all: $(BUILD)/example-jit

$(BUILD)/example-jit: $(wildcard usdt/example/*) usdt/jitsnoop.h | compiler
	$(call step,CC)
	$(Q)$(CC) $(STANDARD) -Iusdt $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^)

TOY := tests/workloads/toy
TOY_HEADERS := $(TOY)/work.h usdt/jitsnoop.h
TOY_CC = $(CC) $(STANDARD) -D_GNU_SOURCE -pthread -I. $(WARNINGS) $(CFLAGS) -o $@ $(filter %.c,$^)

# toy-bare has no probes until it loads libtoy.so.
$(BUILD)/toy $(BUILD)/toy-bare: $(TOY)/toy.c $(TOY)/work.c $(TOY_HEADERS)
	$(call step,CC)
	$(Q)$(TOY_CC) $(if $(filter %-bare,$@),-DJITSNOOP_DISABLE)

$(BUILD)/libtoy.so: $(TOY)/work.c $(TOY_HEADERS)
	$(call step,CC)
	$(Q)$(TOY_CC) -shared -fPIC

$(BUILD)/header-cases: tests/workloads/header/cases.c usdt/jitsnoop.h
	$(call step,CC)
	$(Q)$(TOY_CC) -Iusdt -O2

.PHONY: toys
toys: $(BUILD)/toy $(BUILD)/toy-bare $(BUILD)/libtoy.so $(BUILD)/header-cases
