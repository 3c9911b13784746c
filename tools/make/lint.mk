# make lint        every linter on every file; FILES='a.c b.py' limits it to those
FILES ?= $(shell find .ci bpf tests tools usdt user -type f -not -path '*/seeds/*' 2>/dev/null)
LINT_C = $(filter %.c %.h %.cc %.cpp,$(FILES))
LINT_PYTHON = $(sort $(filter %.py,$(FILES)) $(shell grep -l "^#!/usr/bin/python" /dev/null $(FILES)))
LINT_SHELL = $(shell grep -lE '^(\#!.*sh$$|\# shellcheck shell)' /dev/null $(FILES))

.PHONY: lint lint-text
lint:
	$(Q)tools/install-packages build lint
	+$(Q)$(SUBMAKE) -k lint-text $(addsuffix .tidy,$(filter-out %.h,$(LINT_C)))

# $(1): a linter; $(2): its files, which may be none.
check = $(if $(strip $(2)),$(1) $(2))

lint-text:
	$(Q)$(call check,clang-format-22 --dry-run --Werror,$(LINT_C))
	$(Q)$(call check,shellcheck,$(LINT_SHELL))
	$(Q)$(call check,/usr/bin/flake8,$(LINT_PYTHON))
	$(Q)$(call check,/usr/bin/mypy --no-error-summary,$(filter tools/%,$(LINT_PYTHON)))

tidy_flags = $(if $(filter %.bpf.c,$(1)),$(BPF_FLAGS), \
	$(if $(filter %.c,$(1)),$(USER_FLAGS),-std=c++11 -I.) -Iusdt)

.SECONDEXPANSION:
%.tidy: % | $$(GENERATED)
	$(Q)clang-tidy-22 --quiet $< -- $(call tidy_flags,$<) -fno-caret-diagnostics
