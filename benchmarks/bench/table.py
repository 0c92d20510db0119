"""Figures beside their targets, as a Markdown table."""


def print_table(rows, columns):
    """`rows` has (figure, description, the most that meets the target). Returns 1 if a target is missed."""
    print(f"| Measure | {' | '.join(columns)} | Target |\n|---|{'---|' * len(columns)}---|")
    missed = False
    for figure, description, most in rows:
        values = [figures.get(figure) for figures in columns.values()]
        if all(value is None for value in values):
            continue
        over = most is not None and any(value is not None and value > most for value in values)
        missed |= over
        cells = ["" if value is None else f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}" for value in values]
        print(f"| {description} | {' | '.join(cells)} | {'' if most is None else most}{' **missed**' * over} |")
    return int(missed)
