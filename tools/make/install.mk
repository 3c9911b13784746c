# make install     the binary, header, pkg-config file, man page, bash completion, systemd unit and
#                  deployment examples, under PREFIX (/usr/local) and DESTDIR; `uninstall` undoes it
# make deb         build/jitsnoop_VERSION_amd64.deb
# make static      build/static/jitsnoop, which needs no library
prefix ?= /usr/local
PREFIX ?= $(prefix)

# Each is SOURCE:DESTINATION.
INSTALLED = $(BUILD)/jitsnoop:bin/jitsnoop usdt/jitsnoop.h:include/jitsnoop.h \
	$(BUILD)/jitsnoop.pc:share/pkgconfig/jitsnoop.pc docs/jitsnoop.8:share/man/man8/jitsnoop.8 \
	tools/package/completion.bash:share/bash-completion/completions/jitsnoop \
	tools/deploy/jitsnoop.service:lib/systemd/system/jitsnoop.service \
	$(foreach file,alerts.yml dashboard.json,tools/deploy/$(file):share/jitsnoop/$(file))

.PHONY: install uninstall deb static
install: $(BUILD)/jitsnoop
	$(Q)printf '%s\n' 'prefix=$(PREFIX)' 'includedir=$${prefix}/include' '' 'Name: jitsnoop' \
		'Description: USDT probes for a JIT compiler' 'Version: $(VERSION)' \
		'Cflags: -I$${includedir}' >$(BUILD)/jitsnoop.pc
	$(Q)set -e; for pair in $(INSTALLED); do \
		case $$pair in *:bin/*) mode=755;; *) mode=644;; esac; \
		install -D -m $$mode "$${pair%:*}" "$(DESTDIR)$(PREFIX)/$${pair#*:}"; done

uninstall:
	$(Q)for pair in $(INSTALLED); do rm -f "$(DESTDIR)$(PREFIX)/$${pair#*:}"; done

deb: $(BUILD)/jitsnoop
	$(Q)rm -rf $(BUILD)/deb
	$(Q)$(MAKE) --no-print-directory install PREFIX=/usr DESTDIR=$(BUILD)/deb/debian/jitsnoop
	$(Q)tools/package/build-deb $(BUILD)/deb $(VERSION)

static: $(BUILD)/static/jitsnoop

# The linker warns about glibc's name service; static_names.c takes care of that.
.SECONDEXPANSION:
$(BUILD)/static/jitsnoop: tools/package/static_names.c $$(USER_OBJECTS)
	$(call step,LINK)
	$(Q)$(CC) $(STANDARD) $(CFLAGS) $(LDFLAGS) -static -s -o $@ $^ -Wl,--start-group \
		$(patsubst -lyajl,-lyajl_s,$(shell $(PKG_CONFIG) --static --libs $(LIBRARIES))) \
		-Wl,--end-group -pthread -lm
