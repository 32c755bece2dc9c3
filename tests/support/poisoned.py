"""The `runwell` command with a node that kills its worker, and a short grace period."""

import os
import signal
from dataclasses import replace

from app import main
from jobs.engine import shift
from jobs.nodes.catalogue import CATALOGUE

CATALOGUE["fail"] = replace(CATALOGUE["fail"], run=lambda *_: os.kill(os.getpid(), signal.SIGKILL))
shift.GRACE_SECONDS = 1
main()
