"""What is known of one model on one number of threads, and what is wrong with it."""

from dataclasses import dataclass

from .contenders import Contender
from .rounding import Rounding
from .session import Cost
from .shares import Shares
from .speed import Timing


@dataclass(frozen=True)
class Result:
    model: str
    family: str
    weights: str
    input_shapes: dict[str, tuple[int, ...]]
    threads: int
    differences: dict[Contender, float]
    same_top_classes: bool | None
    shares: Shares | None  # None without a profile
    timing: Timing
    costs: dict[Contender, Cost]
    absences: list[str]  # why extra contenders could not start
    rounding: Rounding | None = None  # of a built-in quantised model

    def faults(self, tolerance: float) -> list[str]:
        if self.rounding:
            tolerance = max(tolerance, self.rounding.tolerance)
        baseline = self.differences[Contender.ONNXRUNTIME]
        faults = [
            f"{contender.label}: the outputs differ by {difference:.1e}, over the tolerance of "
            f"{tolerance:.2g} (ONNX Runtime's defaults: {baseline:.1e})"
            for contender, difference in self.differences.items()
            if contender is not Contender.ONNXRUNTIME and difference > tolerance
        ]
        if self.same_top_classes is False:
            faults.append("the top classes differ")
        if self.shares and self.shares.claimed_nodes == 0:
            faults.append("the plugin claimed nothing")
        return faults + self.absences
