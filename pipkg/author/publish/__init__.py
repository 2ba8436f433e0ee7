"""Changing a registry by pull request.

A change is first planned, which only reads, and then submitted. Each step of submitting looks at
what GitHub already has, so running it again finishes the same work and repeats none of it.
"""
