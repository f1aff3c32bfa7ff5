"""How long a training run lasts."""

import math
from typing import NamedTuple


class Budget(NamedTuple):
    """A run ends at whichever comes first. Time fits any machine; steps give the same run on every machine."""

    seconds: float = math.inf
    steps: float = math.inf

    def share_spent(self, seconds: float, steps: int) -> float:
        """
        >>> Budget(steps=200).share_spent(seconds=9, steps=50)
        0.25
        """
        return min(max(seconds / self.seconds, steps / self.steps), 1.0)

    def times(self, share: float) -> Budget:
        return Budget(self.seconds * share, self.steps * share)
