"""`history`: makes the gate's comparison at each commit of a range."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack

from thermosat.analysis.rule import DEFAULT_THRESHOLD
from thermosat.measuring.checkout import Checkout
from thermosat.measuring.plan import Configs, Plan, make_plan
from thermosat.measuring.repository import Repository
from thermosat.measuring.revision import Subject
from thermosat.measuring.scheduler import Scheduler
from thermosat.rendering.findings import Finding
from thermosat.rendering.histories import History
from thermosat.rendering.writing import need_plots
from thermosat.support.errors import InputError, SolverError
from thermosat.support.files import PathLike, check_outputs, protecting_inputs, write_file
from thermosat.workflows.experiment import plan_header
from thermosat.workflows.gating.comparing import Policy, RevisionComparison
from thermosat.workflows.gating.trend import UnmeasurableError, follow_trend
from thermosat.workflows.sides import Side, matching_side, working_side


@protecting_inputs()
def history(
    revisions: str,
    suite: PathLike = "ci",
    configs: Configs = (),
    *,
    out: PathLike | None = None,
    page: PathLike | None = None,
    build: str | None = None,
    measure: str = "auto",
    threshold: float = DEFAULT_THRESHOLD,
    timeout: float | None = None,
    format: str | None = None,
    plugins: Iterable[PathLike] = (),
    solvers: Mapping[str, str] | None = None,
    progress: Callable[[str], None] = lambda message: None,
) -> History:
    """Measure each commit of a range such as `v1..main`, on the working tree's puzzles.

    The arguments that are not listed here are those of `gate`.

    Args:
        revisions: The range of commits, which is followed along first parents.
        out: A results file that keeps the runs, so that they are not done again.
        page: An HTML file to draw the trend in.

    Returns:
        The cost at each commit, the steps in it, and the creep between the steps.

    Raises:
        InputError: If the range, the suite or an output is at fault.
    """
    plan = make_plan(suite, configs, locals())
    policy, repository = Policy(threshold, measure), Repository()
    commits = repository.revisions(revisions)
    check_outputs(out, page)
    if page is not None:
        need_plots()
    with Scheduler(out) as scheduler:
        scheduler.header = plan_header(plan)
        # The working tree is not measured. It only says what the configurations are.
        working_tree = working_side(scheduler, plan, repository)
        scheduler.release(working_tree.revision)
        wanted = working_tree.subjects
        sides = _Commits(scheduler, plan, repository, wanted.values(), policy, progress)
        result = follow_trend(commits, list(wanted), sides.compare)
    if page is not None:
        from thermosat.rendering.history_page import html

        write_file(page, html(result))
    return result


class _Commits:
    """Compares any two commits, and keeps the copies of only the last two."""

    def __init__(
        self,
        scheduler: Scheduler,
        plan: Plan,
        repository: Repository,
        wanted: Collection[Subject],
        policy: Policy,
        progress: Callable[[str], None],
    ) -> None:
        self._scheduler, self._plan, self._repository = scheduler, plan, repository
        self._wanted, self._policy, self._progress = wanted, policy, progress
        # By the commit, its side and the stack that removes its copy when it is closed.
        self._open: dict[str, tuple[Side, ExitStack]] = {}

    def compare(self, base: str, head: str, labels: Sequence[str]) -> list[Finding]:
        """Return the findings on two commits, or raise `UnmeasurableError` for one of them."""
        self._progress(f"comparing {head[:10]} with {base[:10]}")
        for commit in self._open.keys() - {base, head}:
            self._open.pop(commit)[1].close()
        old, new = self._side(base), self._side(head)
        occasion = f"{base} {head}"
        comparison = RevisionComparison(
            self._scheduler, self._plan, old, new, self._policy, occasion
        )
        try:
            findings = comparison.findings(labels)
        except (InputError, SolverError) as error:
            raise UnmeasurableError(head, str(error)) from None
        if not comparison.runs_its_own_files and new.subjects:
            raise UnmeasurableError(head, "nothing that runs comes from it")
        return findings

    def _side(self, commit: str) -> Side:
        if commit not in self._open:
            stack = self._scheduler.copies.enter_context(ExitStack())
            try:
                checkout = Checkout(stack, self._plan, self._repository, commit)
                stack.callback(self._scheduler.release, checkout)
                self._open[commit] = matching_side(self._scheduler, checkout, self._wanted), stack
            except InputError as error:
                stack.close()
                raise UnmeasurableError(commit, str(error)) from None
        return self._open[commit][0]
