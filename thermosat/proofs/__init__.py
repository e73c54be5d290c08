"""Produce certificates, and export them as DRAT. Nothing here is trusted by the checker."""

from thermosat.proofs.producer import Certification, certify

__all__ = ["Certification", "certify"]
