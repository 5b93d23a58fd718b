"""reviewtop's own light and dark themes. The stylesheet uses theme variables only, so any other works too."""

from textual.theme import Theme

DARK = Theme(
    name="reviewtop-dark",
    primary="#6aa6f8",
    secondary="#a98ff0",
    accent="#6aa6f8",
    success="#59c48b",
    warning="#e5b454",
    error="#f2707a",
    foreground="#d5dae3",
    background="#12151b",
    surface="#1a1e26",
    panel="#232935",
    variables={
        "text-success": "#59c48b",
        "text-warning": "#e5b454",
        "text-error": "#f2707a",
        "text-primary": "#6aa6f8",
        "text-secondary": "#b9a5f2",
    },
)
LIGHT = Theme(
    name="reviewtop-light",
    primary="#1d62c9",
    secondary="#6b46c1",
    accent="#1d62c9",
    success="#17794a",
    warning="#9a6200",
    error="#c4283a",
    foreground="#23272f",
    background="#fbfbf9",
    surface="#f3f3ef",
    panel="#e5e7ea",
    dark=False,
    variables={
        "text-success": "#17794a",
        "text-warning": "#9a6200",
        "text-error": "#c4283a",
        "text-primary": "#1d62c9",
        "text-secondary": "#6b46c1",
    },
)
