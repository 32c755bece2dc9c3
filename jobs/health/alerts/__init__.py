"""Alerts. Each round compares what is wrong now with what was, and tells the difference."""
