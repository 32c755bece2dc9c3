"""`runwell`, with the constants in TUNED changed, as in "jobs.watchdog.STUCK_SECONDS=2"."""

import os
from importlib import import_module

from app import main

if __name__ == "__main__":
    for assignment in os.environ["TUNED"].split():
        path, _, value = assignment.partition("=")
        module, _, name = path.rpartition(".")
        getattr(import_module(module), name)
        setattr(import_module(module), name, int(value))
    main()
