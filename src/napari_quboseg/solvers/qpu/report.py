"""What a user is told before and after QPU jobs."""

from collections.abc import Callable
from dataclasses import dataclass, field

from napari_quboseg.energy.potts import gap_between
from napari_quboseg.errors import InputError


@dataclass(frozen=True)
class Estimate:
    """The likely cost of one action if it runs to its end, known before its first job."""

    chip: str
    jobs: int
    seconds: float
    budget: float

    def question(self) -> str:
        """Return the sentences that a front end shows when it asks for approval."""
        jobs = "1 job" if self.jobs == 1 else f"{self.jobs:,} jobs"
        limit = (
            f"It will never use more than the budget of {self.budget:g} s."
            if self.seconds <= self.budget
            else f"That is over the budget: it will use at most {self.budget:g} s, and is likely to stop early."
        )
        return (
            f"This needs about {jobs} on {self.chip}, or about {self.seconds:,.2f} s of QPU time. {limit} "
            "Numbers derived from the image will leave this machine. Continue?"
        )


Approve = Callable[[Estimate], bool]


class Declined(InputError):
    """The user said no to an `Estimate`."""

    def __init__(self, message: str = "The QPU jobs were declined, so nothing was sent.") -> None:
        super().__init__(message)


@dataclass(frozen=True)
class QPUReport:
    """The totals of one action."""

    simulated: bool
    chip: str = ""
    """Empty until a problem has needed the chip."""
    jobs: int = 0
    qubits: int = 0
    """The most that one job used."""
    longest_chain: int = 0
    chains_read: int = 0
    """The chains of two or more qubits in each job, times its reads."""
    broken_chains: int = 0
    """How many of `chains_read` had qubits that disagreed."""
    one_hot_samples: int = 0
    invalid_samples: int = 0
    """How many of `one_hot_samples` gave some node no class or several, and were repaired."""
    one_hot_nodes: int = 0
    invalid_nodes: int = 0
    """The same two counts, node by node."""
    qpu_seconds: float = 0.0
    """The access time that counts against the budget. When simulated, what a real chip would have taken."""
    stopped_early: bool = False
    energy: float | None = None
    """Of the last solve."""
    bound: float | None = None
    """A lower bound on `energy`, computed locally for comparison only. With two classes it is the exact optimum."""
    read_energies: tuple[float, ...] = field(default=(), repr=False)
    """The energy of the whole problem under each read of one job: the largest of the last solve that sent any."""

    @property
    def billed_seconds(self) -> float:
        return 0.0 if self.simulated else self.qpu_seconds

    @property
    def gap(self) -> float | None:
        """How far `energy` is above `bound`, as a fraction of the larger of their sizes."""
        return None if self.energy is None or self.bound is None else gap_between(self.energy, self.bound)

    def facts(self) -> dict[str, str]:
        """Return the figures as a front end lists them."""
        time = f"{self.qpu_seconds:.3f} s"
        facts = {
            "Jobs": f"{self.jobs:,}",
            "Billed time": f"None: a simulation of {time}" if self.simulated else time,
            "Gap to optimum or bound": "No bound is known" if self.gap is None else f"{self.gap:.4%}",
            "Chip": self.chip or ("A simulation, not needed" if self.simulated else "Not contacted"),
            "Qubits used": f"{self.qubits:,} at most",
            "Longest chain": str(self.longest_chain),
            "Broken chains": _share(self.broken_chains, self.chains_read, "No chains"),
            "Invalid one-hot samples": _share(self.invalid_samples, self.one_hot_samples, "Not used"),
        }
        return facts | ({"Stopped early": "At the budget"} if self.stopped_early else {})


def _share(part: int, whole: int, if_none: str) -> str:
    return f"{part:,} of {whole:,} ({part / whole:.1%})" if whole else if_none
