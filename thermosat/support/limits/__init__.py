"""Runs a call in a process that is forked from a warm one, under limits on time and memory."""

from thermosat.support.limits.messages import Call, Launch, Usage
from thermosat.support.limits.worker import Failure, Reply, StartError, Worker

__all__ = ["Call", "Failure", "Launch", "Reply", "StartError", "Usage", "Worker"]
