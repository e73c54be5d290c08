"""Calls in a warm worker process, under hard limits on time and memory."""

from thermosat.limits.worker import Call, Failure, Worker

__all__ = ["Call", "Failure", "Worker"]
