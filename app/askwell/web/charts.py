"""The axes of templates/_charts.html."""

import math

_MOST_STEPS = 5


def round_ticks(highest: float) -> list[tuple[int, str]]:
    """Numbers with their texts, from 0 to the highest or just past it. A step is 1, 2 or 5 times a power of ten."""
    power = 10 ** math.floor(math.log10(max(highest / _MOST_STEPS, 1)))
    step = next(power * size for size in (1, 2, 5, 10) if _MOST_STEPS * power * size >= highest)
    return [(tick, f"{tick:,}") for tick in range(0, math.ceil(max(highest, 1) / step) * step + 1, step)]
