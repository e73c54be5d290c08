"""Certificates: producing, checking and exporting them. Only `checker` is trusted."""
