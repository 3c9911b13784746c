# The code that packs pprof's messages.
PROTOC_C ?= protoc-c

GENERATED += $(BUILD)/generated/pprof.pb-c.h
USER_OBJECTS += $(BUILD)/generated/pprof.pb-c.o

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: user/view/%.proto
	$(call step,PROTO)
	$(Q)$(PROTOC_C) -I$(<D) --c_out=$(@D) $<

$(BUILD)/generated/%.pb-c.o: $(BUILD)/generated/%.pb-c.c
	$(call step,CC)
	$(Q)$(CC) $(USER_FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<
