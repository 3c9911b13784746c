"""A cap on the collector's memory and time, which the command that it starts is free of.

    record([*UNCAPPED, "java", ...], preexec_fn=cap_collector)
"""
import resource

UNCAPPED = ["prlimit", "--data=unlimited", "--cpu=unlimited"]


def cap_collector() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, resource.RLIM_INFINITY))
    resource.setrlimit(resource.RLIMIT_CPU, (10, resource.RLIM_INFINITY))
