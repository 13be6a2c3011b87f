"""Figures that the reader moves. The cell draws every frame, so the page needs no kernel and no network."""

import base64
import io
import json
from collections.abc import Callable, Mapping, Sequence
from html import escape
from itertools import product
from typing import Any

from IPython.display import HTML, display
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from .figures import show_caption

# A panel fits a phone. Its axes have a fixed place, so that nothing but the data moves between frames.
_PANEL_INCHES, _DOTS_PER_INCH, _AXES = (3.5, 3.1), 130, (0.17, 0.15, 0.79, 0.75)
_PANEL_STYLE = "width: 22rem; max-width: 100%; margin: 0; pointer-events: none"
_COLOURS = 128

# An attribute and not a script, so that it runs wherever the output is put, and needs no id to find it.
_ON_INPUT = """
const {frames, images} = this.parsed ??= JSON.parse(this.dataset.frames);
let place = 0;
for (const input of this.querySelectorAll('input')) {
  const labels = JSON.parse(input.dataset.labels);
  input.ariaValueText = input.nextElementSibling.textContent = labels[input.value];
  place = place * labels.length + input.valueAsNumber;
}
this.querySelectorAll('img').forEach((image, panel) => image.src = images[frames[place].panels[panel]]);
this.querySelector('[role=status]').textContent = frames[place].reading;
"""
# JupyterLab must not see these events. It would take the focus at a click, and fold the section at an arrow key.
_OWN_EVENTS = (
    'onmousedown="event.stopPropagation()" '
    'onkeydown="if (/^(Arrow|Page|Home|End)/.test(event.key)) event.stopPropagation()"'
)


def _image_address(figure: Figure) -> str:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    image = Image.frombytes("RGBA", canvas.get_width_height(), bytes(canvas.buffer_rgba())).convert("RGB")
    file = io.BytesIO()
    image.quantize(_COLOURS, Image.Quantize.MAXCOVERAGE).save(file, "webp", lossless=True)
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"


def _slider(name: str, values: Sequence[float], place: int) -> str:
    labels = [f"{value:g}" for value in values]
    # Without autocomplete="off", a reload restores the slider's place but not its frame.
    return f"""<label style="display: flex; gap: 0.6em; align-items: center; margin: 0 0 0.4em">
<span>{escape(name)}</span>
<input type="range" min="0" max="{len(values) - 1}" value="{place}" autocomplete="off"
 aria-label="{escape(name)}" aria-valuetext="{labels[place]}" data-labels="{escape(json.dumps(labels))}"
 {_OWN_EVENTS} style="flex: 1; min-width: 0; height: 2em; cursor: pointer">
<span aria-hidden="true" style="min-width: 3.2em">{labels[place]}</span></label>"""


def slider_html(
    draw: Callable[..., str],
    sliders: Mapping[str, Sequence[float]],
    alts: Sequence[str],
    start: Sequence[float] | None = None,
) -> str:
    """One panel for each of ``alts``, drawn at every combination of the sliders' values.

    ``draw(axes, *values)`` fills the panels and returns a plain sentence that reads the frame aloud.
    ``start`` holds the values shown first; by default, each slider's first.
    """
    settings = list(product(*sliders.values()))
    first = settings[0] if start is None else tuple(start)
    if first not in settings:
        raise ValueError(f"start must hold one of each slider's values, {dict(sliders)}; got {start}.")

    places: dict[str, int] = {}  # a panel that does not change is kept once
    frames: list[dict[str, Any]] = []
    for values in settings:
        figures = [Figure(_PANEL_INCHES, _DOTS_PER_INCH) for _ in alts]
        for figure in figures:
            figure.set_layout_engine("none")
        reading = draw([figure.add_axes(_AXES) for figure in figures], *values)
        panels = [places.setdefault(_image_address(figure), len(places)) for figure in figures]
        frames.append({"panels": panels, "reading": reading})

    images, shown = list(places), frames[settings.index(first)]
    controls = "".join(
        _slider(name, values, list(values).index(value))
        for (name, values), value in zip(sliders.items(), first, strict=True)
    )
    pictures = "".join(
        f'<img src="{images[panel]}" alt="{escape(alt)}" style="{_PANEL_STYLE}">'
        for panel, alt in zip(shown["panels"], alts, strict=True)
    )
    return f"""<div class="slider-figure tex2jax_ignore mathjax_ignore"
 oninput="{escape(_ON_INPUT)}" data-frames="{escape(json.dumps({"frames": frames, "images": images}))}"
 style="max-width: 45rem; margin: 0 auto; padding: 0.25rem">{controls}
<div style="display: flex; flex-wrap: wrap; gap: 0.25rem; justify-content: center">{pictures}</div>
<p role="status" style="min-height: 3em; margin: 0.5em 0 0">{escape(shown["reading"])}</p></div>"""


def show_sliders(
    draw: Callable[..., str],
    sliders: Mapping[str, Sequence[float]],
    caption: str,
    alts: Sequence[str],
    start: Sequence[float] | None = None,
) -> None:
    """Show the figure of ``slider_html`` above its caption."""
    display(HTML(slider_html(draw, sliders, alts, start)))
    show_caption(caption)
