"""Example projects, and the demo that `make demo` plays on one."""
