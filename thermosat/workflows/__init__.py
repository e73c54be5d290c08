"""The commands that measure and compare, each composed of the packages before this one."""
