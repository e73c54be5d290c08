"""Solve Thermometers puzzles, and compare encodings of them.

Only the names in `__all__`, `thermosat.plugin` and `thermosat.compat` are public.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from thermosat.analysis.comparison import Difference
    from thermosat.analysis.luck import PuzzleWin
    from thermosat.analysis.profiles import ProfiledFunction
    from thermosat.analysis.ratios import Ratio
    from thermosat.measuring.commands import replay
    from thermosat.measuring.merging import Results, load_results
    from thermosat.play.diagnosing.diagnosis import Diagnosis, diagnose
    from thermosat.play.diagnosing.hints import Hint, hint
    from thermosat.play.diagnosing.repairs import Repair
    from thermosat.play.drawing import draw
    from thermosat.play.generation.requests import generate
    from thermosat.proofs.checker.checker import CertificateCheck, check_certificate
    from thermosat.proofs.exporting import DratExport, export
    from thermosat.proofs.solving import CertifiedResult, solve
    from thermosat.proofs.verifying import verify
    from thermosat.puzzle import Puzzle
    from thermosat.puzzle.formats import convert, load
    from thermosat.puzzle.logic.explanation import Explanation, explain, summarise
    from thermosat.puzzle.logic.steps import Step
    from thermosat.rendering.data import RankingRow, RankingTable
    from thermosat.rendering.findings import Finding, Ruling
    from thermosat.rendering.histories import Commit, History, Move
    from thermosat.solving.catalogue import catalogue
    from thermosat.solving.result import Result
    from thermosat.support.errors import InputError, SolverError
    from thermosat.workflows.benchmark import bench
    from thermosat.workflows.comparing import Comparison, compare
    from thermosat.workflows.conformance.checking import Check, check
    from thermosat.workflows.exporting import ManifestEntry, export_all
    from thermosat.workflows.gating.gate import gate
    from thermosat.workflows.gating.history import history
    from thermosat.workflows.gating.profiling import Profile, profile
    from thermosat.workflows.reporting import ReportText, figure, rank, report
    from thermosat.workflows.tuning import Tuning, tune

__version__ = "0.4.0"
__all__ = [
    "CertificateCheck",
    "CertifiedResult",
    "Check",
    "Commit",
    "Comparison",
    "Diagnosis",
    "Difference",
    "DratExport",
    "Explanation",
    "Finding",
    "Hint",
    "History",
    "InputError",
    "ManifestEntry",
    "Move",
    "Profile",
    "ProfiledFunction",
    "Puzzle",
    "PuzzleWin",
    "RankingRow",
    "RankingTable",
    "Ratio",
    "Repair",
    "ReportText",
    "Result",
    "Results",
    "Ruling",
    "SolverError",
    "Step",
    "Tuning",
    "bench",
    "catalogue",
    "check",
    "check_certificate",
    "compare",
    "convert",
    "diagnose",
    "draw",
    "explain",
    "export",
    "export_all",
    "figure",
    "gate",
    "generate",
    "hint",
    "history",
    "load",
    "load_results",
    "profile",
    "rank",
    "replay",
    "report",
    "solve",
    "summarise",
    "tune",
    "verify",
]
# The names that each module defines. It is imported on first use, to keep start-up fast.
_NAMES = {
    "thermosat.analysis.comparison": ["Difference"],
    "thermosat.analysis.luck": ["PuzzleWin"],
    "thermosat.analysis.ratios": ["Ratio"],
    "thermosat.analysis.profiles": ["ProfiledFunction"],
    "thermosat.measuring.commands": ["replay"],
    "thermosat.measuring.merging": ["Results", "load_results"],
    "thermosat.play.diagnosing.diagnosis": ["Diagnosis", "diagnose"],
    "thermosat.play.diagnosing.hints": ["Hint", "hint"],
    "thermosat.play.diagnosing.repairs": ["Repair"],
    "thermosat.play.drawing": ["draw"],
    "thermosat.play.generation.requests": ["generate"],
    "thermosat.proofs.checker.checker": ["CertificateCheck", "check_certificate"],
    "thermosat.proofs.exporting": ["DratExport", "export"],
    "thermosat.proofs.solving": ["CertifiedResult", "solve"],
    "thermosat.proofs.verifying": ["verify"],
    "thermosat.puzzle": ["Puzzle"],
    "thermosat.puzzle.formats": ["convert", "load"],
    "thermosat.puzzle.logic.explanation": ["Explanation", "explain", "summarise"],
    "thermosat.puzzle.logic.steps": ["Step"],
    "thermosat.rendering.data": ["RankingRow", "RankingTable"],
    "thermosat.rendering.findings": ["Finding", "Ruling"],
    "thermosat.rendering.histories": ["Commit", "History", "Move"],
    "thermosat.solving.catalogue": ["catalogue"],
    "thermosat.solving.result": ["Result"],
    "thermosat.support.errors": ["InputError", "SolverError"],
    "thermosat.workflows.benchmark": ["bench"],
    "thermosat.workflows.comparing": ["Comparison", "compare"],
    "thermosat.workflows.conformance.checking": ["Check", "check"],
    "thermosat.workflows.exporting": ["ManifestEntry", "export_all"],
    "thermosat.workflows.gating.gate": ["gate"],
    "thermosat.workflows.gating.history": ["history"],
    "thermosat.workflows.gating.profiling": ["Profile", "profile"],
    "thermosat.workflows.reporting": ["ReportText", "figure", "rank", "report"],
    "thermosat.workflows.tuning": ["Tuning", "tune"],
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(_MODULES[name]), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
