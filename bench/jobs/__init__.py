"""A module for each group of jobs. bench/job.py says how to write one."""
