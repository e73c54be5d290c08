"""The code that measures inside a worker, whichever revision of thermosat that worker runs.

These files are loaded by path, and use only a revision's entry point and public functions. So both
sides of a comparison are measured by the same code.
"""
