"""A call in a process of its own, forked from a warm one, under hard limits on time and memory."""

from thermosat.limits.messages import Call, Usage
from thermosat.limits.worker import Failure, Launch, Reply, Worker

__all__ = ["Call", "Failure", "Launch", "Reply", "Usage", "Worker"]
