"""The one-step secant method (Battiti 1992): BFGS restarted from the identity at every step."""

from collections.abc import Callable, Iterator

from woodlens.core import Array

# The error at a point, and a function that gives the gradient there, which a rejected trial never needs.
Objective = Callable[[Array], tuple[float, Callable[[], Array]]]

# Armijo's share of the promised decrease that a step must deliver.
_SUFFICIENT = 1e-3
_MOST_HALVINGS = 40


def secant_direction(gradient: Array, step: Array, change: Array) -> Array:
    """From the last step, and the change in the gradient over it. Steepest descent where that shows no curvature."""
    curvature = step @ change
    if curvature <= 0:
        return -gradient
    along_change = step @ gradient / curvature
    along_step = change @ gradient / curvature - (1 + change @ change / curvature) * along_change
    return -gradient + along_step * step + along_change * change


def descend(objective: Objective, point: Array) -> Iterator[tuple[Array, float]]:
    """Each new point and its error, until no step lowers it."""
    error, gradient_here = objective(point)
    gradient = gradient_here()
    direction, length = -gradient, 1.0
    while (slope := float(gradient @ direction)) < 0:
        for _ in range(_MOST_HALVINGS):
            trial_error, gradient_there = objective(trial := point + length * direction)
            if trial_error < error + _SUFFICIENT * length * slope:
                break
            length /= 2
        else:
            return
        following = gradient_there()
        direction = secant_direction(following, trial - point, following - gradient)
        direction = direction if direction @ following < 0 else -following
        point, error, gradient, length = trial, trial_error, following, 1.5 * length
        yield point, error
