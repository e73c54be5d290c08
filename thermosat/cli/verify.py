"""`thermosat verify`: check a solution, a board or a certificate against the rules."""

from argparse import Namespace

from thermosat.cli import common, flags
from thermosat.cli.flags import Flag
from thermosat.proofs.checker.checker import CertificateCheck
from thermosat.proofs.producer import CLAIMS, describe_count
from thermosat.proofs.verifying import examine, verify
from thermosat.solving.exchange import NoModelError
from thermosat.support.errors import InputError, plural

MAX_RULES_SHOWN = 50  # About one screen.


FLAGS = [
    Flag("file", metavar="FILE", help="the puzzle, or a formula that export wrote"),
    Flag(
        "solution",
        nargs="?",
        metavar="SOLUTION",
        help="rows of x and ., a solver's output, or a certificate",
    ),
    Flag("--expect", choices=CLAIMS, help="fail unless the certificate proves this claim"),
    flags.BOARD,
    Flag("--config", metavar="C", help="what FILE was exported with, to read a solver's model"),
    flags.FORMAT,
    *flags.EXTENSIONS,
]


def run(options: Namespace) -> int:
    if [options.file, options.solution, options.board].count("-") > 1:
        raise InputError("only one of FILE, SOLUTION and the board can be standard input")
    try:
        with common.diverted():
            outcome = examine(options.file, options.solution, **flags.keywords(options, verify))
    except NoModelError as error:
        common.complain(error)
        return common.NEGATIVE if error.claims_unsolvable else common.NO_ANSWER
    if isinstance(outcome, CertificateCheck):
        return _report_certificate(outcome)
    return _report_broken_rules(outcome, has_solution=bool(options.solution))


def _report_certificate(check: CertificateCheck) -> int:
    if check.solution_count is None:
        print(f"the certificate does not hold: {check.failure}")
        return common.NEGATIVE
    print(f"certified: {describe_count(check.solution_count)}")
    return common.DONE


def _report_broken_rules(broken: list[str], has_solution: bool) -> int:
    if not broken:
        print("valid: every rule holds" if has_solution else "valid: the board is right so far")
        return common.DONE
    print(
        "not a solution:" if has_solution else "not right:", *broken[:MAX_RULES_SHOWN], sep="\n- "
    )
    if len(broken) > MAX_RULES_SHOWN:
        print(f"and {plural(len(broken) - MAX_RULES_SHOWN, 'more broken rule')}")
    return common.NEGATIVE
