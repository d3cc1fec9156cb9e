"""The colors that painters draw with, as small numbers, and the styles they stand for in a theme."""

from __future__ import annotations

from functools import cache

from rich.style import Style
from textual.color import Color
from textual.theme import BUILTIN_THEMES, Theme

DEFAULT_THEME = Theme(
    name="meshwright",
    primary="#5aa9ff",
    secondary="#4a86c8",
    accent="#ffc857",
    warning="#ffb454",
    error="#ff6b6b",
    success="#7bd88f",
    foreground="#d9dee7",
    background="#11151c",
    surface="#161b24",
    panel="#222a38",
)
THEMES = {DEFAULT_THEME.name: DEFAULT_THEME, **BUILTIN_THEMES}

GROUND, TEXT, MUTED, FAINT, ACCENT, PRIMARY, ERROR, WARNING, SUCCESS, SELECTED, TROUBLED = range(11)
BOLD, REVERSE = 1, 2
HEAT_STEPS = 10

# Neighbors in each list differ in lightness as well as in hue.
_ROUTE_HUES = (
    *("#56c8ff", "#ffb454", "#7bd88f", "#ff7eb6", "#c9a7ff", "#f5e663"),
    *("#4fe0cf", "#ff8a65", "#8fa8ff", "#b5e853", "#e58cff", "#d7b48a"),
)
_REGION_HUES = ("#6b9bd1", "#69b58f", "#c79a62", "#a88bd0", "#5fb3b8", "#c98598", "#a3ad5f")
_HEAT_STOPS = ("#27305e", "#6a2c80", "#b83779", "#f1705a", "#fcd884")
_CLEAR = 255
_ROUTE = 16
_REGION = _ROUTE + len(_ROUTE_HUES)
_TINT = _REGION + len(_REGION_HUES)
_HEAT = _TINT + len(_REGION_HUES)
HEAT_DARK, HEAT_LIGHT = _HEAT + HEAT_STEPS, _HEAT + HEAT_STEPS + 1


def route(color: int) -> int:
    return _ROUTE + color % len(_ROUTE_HUES)


def region(index: int) -> int:
    return _REGION + index % len(_REGION_HUES)


def tint(index: int) -> int:
    """The background that goes with `region(index)`."""
    return _TINT + index % len(_REGION_HUES)


def heat(step: int) -> int:
    return _HEAT + step


class Palette:
    """Styles are made once: a new one for each cell would cost ten times the rest of a frame."""

    def __init__(self, theme: Theme) -> None:
        self._colors = _mix(theme)
        self._styles: dict[int, Style] = {}

    def style(self, ink: int, ground: int | None = None, flags: int = 0) -> Style:
        """With no `ground`, the style leaves the background as it is."""
        return self.packed(ink | (_CLEAR if ground is None else ground) << 8 | flags << 16)

    def packed(self, key: int) -> Style:
        if key not in self._styles:
            self._styles[key] = Style(
                color=self._colors[key & 255].rich_color,
                bgcolor=None if (ground := key >> 8 & 255) == _CLEAR else self._colors[ground].rich_color,
                bold=bool(key >> 16 & BOLD) or None,
                reverse=bool(key >> 16 & REVERSE) or None,
            )
        return self._styles[key]

    def color(self, ink: int) -> Color:
        return self._colors[ink]


@cache
def palette(theme: str = DEFAULT_THEME.name) -> Palette:
    return Palette(THEMES.get(theme, DEFAULT_THEME))


def _mix(theme: Theme) -> dict[int, Color]:
    variables = theme.to_color_system().generate()

    def named(name: str, dark: str, light: str) -> Color:
        color = Color.parse(variables[name])
        # The terminal's own colors cannot be blended.
        return color if color.ansi is None else Color.parse(dark if theme.dark else light)

    def legible(hue: str) -> Color:
        return Color.parse(hue) if theme.dark else Color.parse(hue).darken(0.33)

    ground, text = named("background", "#000000", "#ffffff"), named("foreground", "#dddddd", "#222222")
    primary, error = named("primary", "#5aa9ff", "#0b5cad"), named("error", "#ff6b6b", "#c62828")
    colors = {
        GROUND: ground,
        TEXT: text,
        MUTED: ground.blend(text, 0.6),
        FAINT: ground.blend(text, 0.3),
        ACCENT: named("accent", "#ffc857", "#9a6700"),
        PRIMARY: primary,
        ERROR: error,
        WARNING: named("warning", "#ffb454", "#9a6700"),
        SUCCESS: named("success", "#7bd88f", "#1a7f37"),
        SELECTED: ground.blend(primary, 0.3),
        TROUBLED: ground.blend(error, 0.3),
        HEAT_DARK: Color(16, 16, 16),
        HEAT_LIGHT: Color(245, 245, 245),
    }
    if not theme.dark:  # these are text, and some light themes make them as bright as the page
        pale = (ink for ink in (ACCENT, WARNING, SUCCESS, ERROR) if colors[ink].brightness > 0.5)
        colors |= {ink: colors[ink].darken(0.28) for ink in pale}
    colors |= {route(index): legible(hue) for index, hue in enumerate(_ROUTE_HUES)}
    colors |= {region(index): legible(hue) for index, hue in enumerate(_REGION_HUES)}
    colors |= {tint(index): ground.blend(Color.parse(hue), 0.14) for index, hue in enumerate(_REGION_HUES)}
    for step in range(HEAT_STEPS):
        place = step / (HEAT_STEPS - 1) * (len(_HEAT_STOPS) - 1)
        below = min(int(place), len(_HEAT_STOPS) - 2)
        colors[heat(step)] = Color.parse(_HEAT_STOPS[below]).blend(Color.parse(_HEAT_STOPS[below + 1]), place - below)
    return colors
