# `make` builds build/jitsnoop and build/example-jit. V=1 shows commands, DEBUG=1 turns
# optimisation off. The other targets are in tools/make/.
CLANG ?= clang-22
BPFTOOL ?= $(firstword $(wildcard /usr/sbin/bpftool) bpftool)
PKG_CONFIG ?= pkg-config
BUILD ?= build
CFLAGS ?= $(if $(DEBUG),-O0,-O2) -g
VERSION := 0.1.0

LIBRARIES := libbpf libelf capstone jansson yajl ncursesw libevent_core libevent_extra libprotobuf-c zlib
WARNINGS := -Wall -Wextra -Werror
STANDARD := -std=gnu23
USER_FLAGS := $(STANDARD) -D_GNU_SOURCE -DJITSNOOP_RELEASE='"$(VERSION)"' -pthread -I. -Iuser \
	-isystem $(BUILD)/generated
# The kernel and libbpf refuse a structure with stray bytes, and gcc leaves padding as it finds it.
GCC = $(CC) -fzero-init-padding-bits=all
USER_LIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -pthread -lm
BPF_FLAGS := $(STANDARD) -target bpf -mcpu=v3 -O2 -g -D__TARGET_ARCH_x86 -I. \
	-idirafter /usr/include/x86_64-linux-gnu

Q := $(if $(V),,@)
step = $(if $(V),,@printf '  %-6s %s\n' $(1) $(patsubst $(BUILD)/%,%,$@);) mkdir -p $(@D)

USER_SOURCES := $(sort $(shell find user -name '*.c'))
USER_OBJECTS := $(USER_SOURCES:%.c=$(BUILD)/%.o)
BPF_SOURCES := $(wildcard bpf/*.bpf.c)
BPF_OBJECTS := $(BPF_SOURCES:%.c=$(BUILD)/%.o)
GENERATED := $(BPF_SOURCES:bpf/%.bpf.c=$(BUILD)/generated/%.skel.h)

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean compiler
all: $(BUILD)/jitsnoop

compiler:
	@[ "$$(echo __GNUC__ | $(CC) -E -P -)" -ge 16 ] || { \
		echo "jitsnoop needs GCC 16 or later, and '$(CC)' is not: set CC" >&2; exit 1; }

# Each may add to `all`, GENERATED and USER_OBJECTS.
include $(sort $(wildcard tools/make/*.mk))

$(BUILD)/jitsnoop: $(USER_OBJECTS)
	$(call step,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(USER_LIBS)

# -MD, since the generated headers count as system headers.
$(BUILD)/user/%.o: user/%.c | $(GENERATED)
	$(call step,CC)
	$(Q)$(GCC) $(USER_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

$(BUILD)/%.bpf.o: %.bpf.c | compiler
	$(call step,BPF)
	$(Q)$(CLANG) $(BPF_FLAGS) $(WARNINGS) -MD -MP -MT $@ -MF $(@:.o=.d) -c -o $@.full $<
	$(Q)$(BPFTOOL) gen object $@ $@.full

$(BUILD)/generated/%.skel.h: $(BUILD)/bpf/%.bpf.o
	$(call step,SKEL)
	$(Q)$(BPFTOOL) gen skeleton $< name $*_bpf > $@

clean:
	rm -rf $(BUILD)

-include $(USER_OBJECTS:.o=.d) $(BPF_OBJECTS:.o=.d)
