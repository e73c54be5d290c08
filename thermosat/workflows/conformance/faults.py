"""What `check` can find wrong with a configuration."""

from typing import NamedTuple

from thermosat.puzzle import Filling


class Fault(NamedTuple):
    """One fault of a configuration.

    Attributes:
        kind: `lost` (a solution is missed), `allowed` (an illegal filling is given), `repeated`,
            `excluded` (a reason clause rules out a solution), `assumptions`, `hang`, `crash`
            or `memout`.
        message: The fault in words.
        filling: The filling that is lost, allowed, repeated or excluded.
        traceback: Python's traceback of a crash, if there is one.
    """

    kind: str
    message: str
    filling: Filling | None = None
    traceback: str = ""
