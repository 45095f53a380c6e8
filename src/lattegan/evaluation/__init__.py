"""Metrics, roll-outs and reports."""
