"""Example workflows and a small business, with real runs, so that a new instance is not empty."""

from jobs.workflows.demo.files import EXAMPLES
from jobs.workflows.demo.loading import load_demo
from jobs.workflows.demo.removing import demo_workflows, remove_demo

__all__ = ["EXAMPLES", "demo_workflows", "load_demo", "remove_demo"]
