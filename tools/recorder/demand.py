"""Seeded load."""

from random import Random


def demand(rng: Random, top: float, steps: int) -> list[float]:
    """Replicas' worth of load at `steps` syncs or more: plateaus, jumps, ramps, spikes and idle spells."""
    series: list[float] = []
    level = rng.uniform(0.1, 0.7) * top
    while len(series) < steps:
        shape = rng.choice(["hold", "jump", "jump", "ramp", "spike", "saw", "idle"])
        span = rng.randint(3, 26)
        goal = rng.uniform(0.03, 1.15) * top
        spike_span = rng.randint(1, 3)
        series += {
            "hold": [level] * span,
            "jump": [goal] * span,
            "ramp": [level + (goal - level) * i / span for i in range(span)],
            "spike": [goal * 1.6] * spike_span,
            "saw": [level if i // 2 % 2 else goal for i in range(span)],
            "idle": [0.0] * span,
        }[shape]
        if shape in ("jump", "ramp"):
            level = goal
    return series
