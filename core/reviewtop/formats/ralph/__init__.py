"""Spec runs: a folder of tasks that an executor works through, and perhaps a reviewer checks."""
