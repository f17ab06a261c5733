"""The `lgcompat` program: what concerns the whole process, and then the command line."""

import atexit
import gc
import sys

_READING = {"check", "fix", "graph", "threads"}


def main() -> None:
    # Modules and batches of threads are many objects with few cycles, so collecting finds little.
    gc.set_threshold(200_000, 20, 20)
    atexit.register(gc.freeze)
    # A database idles whenever its driver waits for the interpreter behind the judging of threads.
    sys.setswitchinterval(0.001)
    if _READING.intersection(sys.argv[1:2]):
        gc.set_threshold(2_000_000)  # and a reading is a million objects that all stay
        from lgcompat.reader.processes import warm_up

        warm_up()

    from lgcompat import cli

    cli.main()


if __name__ == "__main__":
    main()
