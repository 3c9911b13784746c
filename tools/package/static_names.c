/*
 * Linked into the static binary only. glibc would load the host's name service modules, which are
 * built for another glibc and can crash ours. "files" and "dns" are built in.
 */
#include <nss.h>

__attribute__((constructor)) static void use_built_in_name_services(void)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("initgroups", "files");
	__nss_configure_lookup("hosts", "files dns");
}
