"""Sizes and channel counts for the variants of a network."""


def scaled(size: int, factor: float, multiple: int = 8) -> int:
    return max(round(size * factor / multiple), 1) * multiple
