"""Backtests: what a draft would have done with past inputs, beside what really happened.

They run in memory and create no runs, so they take no worker's slot and show in no list.
"""
