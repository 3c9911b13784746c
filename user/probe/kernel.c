#include "probe/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "model/array.h"
#include "model/failure.h"
#include "probe/program.h"
#include "target/files.h"

int kernel_check_version(void)
{
	struct utsname system;
	long major, minor;
	char *rest;

	uname(&system);
	major = strtol(system.release, &rest, 10);
	minor = strtol(rest + (*rest == '.'), nullptr, 10);
	if (major > 6 || (major == 6 && minor >= 1))
		return 0;
	return fail(-ENOTSUP, "Linux %s is too old: boot 6.1 or later", system.release);
}

int kernel_check_btf(void)
{
	if (!access("/sys/kernel/btf/vmlinux", F_OK))
		return 0;
	return fail(-ENOTSUP,
		    "the kernel has no BTF (/sys/kernel/btf/vmlinux): mount /sys, or boot "
		    "a kernel built with CONFIG_DEBUG_INFO_BTF=y");
}

int kernel_check_uprobes(void)
{
	if (!access(UPROBE_SOURCE "/type", F_OK))
		return 0;
	return fail(-ENOTSUP,
		    "the kernel has no uprobes: boot one built with CONFIG_UPROBE_EVENTS=y");
}

int kernel_check_lockdown(void)
{
	char *modes = slurp_at(AT_FDCWD, "/sys/kernel/security/lockdown", nullptr);
	bool locked = modes && strstr(modes, "[confidentiality]");

	free(modes);
	if (!locked)
		return 0;
	return fail(-EPERM, "the kernel is locked down for confidentiality, which restricts BPF "
			    "tracing: boot with lockdown=integrity");
}

int kernel_check_capabilities(void)
{
	static const struct {
		int capability;
		const char *name;
	} needs[] = {
		{CAP_BPF, "CAP_BPF"},
		{CAP_PERFMON, "CAP_PERFMON"},
		{CAP_CHECKPOINT_RESTORE, "CAP_CHECKPOINT_RESTORE"},
	};
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[2] = {};
	uint64_t effective;

	syscall(SYS_capget, &header, sets);
	effective = sets[0].effective | (uint64_t)sets[1].effective << 32;
	if (effective >> CAP_SYS_ADMIN & 1)
		return 0;
	if (!effective && geteuid())
		return fail(-EPERM, "tracing needs root: run it with sudo");
	for (size_t i = 0; i < COUNT_OF(needs); i++)
		if (!(effective >> needs[i].capability & 1))
			return fail(-EPERM, "%s is missing: grant it, or run as root",
				    needs[i].name);
	if (!kernel_has_multi_links())
		return fail(-EPERM,
			    "CAP_SYS_ADMIN is missing, which this kernel's uprobes need: grant "
			    "it, or run as root");
	return 0;
}

int kernel_check_proc(void)
{
	char self[16] = "";

	if (readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	    strtol(self, nullptr, 10) == getpid())
		return 0;
	return fail(-ENOENT, "/proc is not that of our pid namespace: mount a new one, as "
			     "`unshare --mount-proc` does");
}

int kernel_check(void)
{
	static int (*const checks[])(void) = {
		kernel_check_version, kernel_check_capabilities, kernel_check_btf,
		kernel_check_uprobes, kernel_check_proc,
	};
	int error = 0;

	for (size_t i = 0; i < COUNT_OF(checks) && !error; i++)
		error = checks[i]();
	return error;
}

/*
 * A kernel that has the link finds fault with the path. The first ones ran the program for one
 * thread of the process alone; the fix for that also began to refuse a negative pid.
 */
static bool try_multi_link(void)
{
	int program = program_load_empty(LINK_MULTI);
	uint64_t zero = 0;
	struct probes one = {.count = 1, .offsets = &zero, .semaphores = &zero, .cookies = &zero};
	bool works;

	if (program < 0)
		return false;
	works = multi_link_create(program, "/", 0, &one) == -EBADF &&
		multi_link_create(program, "/", -1, &one) == -EINVAL;
	close(program);
	return works;
}

bool kernel_has_multi_links(void)
{
	static int known = -1;

	if (known < 0)
		known = try_multi_link();
	return known;
}

int kernel_explain(int error, const char *action)
{
	if (kernel_check_lockdown())
		return fail(error, "cannot %s: %s", action, failure());
	if (error == -EPERM || error == -EACCES)
		return fail(error,
			    "cannot %s: not permitted; run as the host's root, in a container with "
			    "--privileged",
			    action);
	if (error == -EMFILE)
		return fail(error, "cannot %s: too many open files; raise `ulimit -n`", action);
	return fail(error, "cannot %s: %s; `jitsnoop doctor` checks this machine", action,
		    strerror(-error));
}
