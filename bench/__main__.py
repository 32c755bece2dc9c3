import click

from bench.loops import loops
from bench.mail import mail
from bench.records import records
from bench.steps import steps
from bench.waits import waits
from bench.webhooks import webhooks

click.Group(commands=[steps, waits, loops, webhooks, records, mail])(prog_name="bin/bench")
