"""The live map, which works in any notebook, and the Solara page around it."""

from importlib.util import find_spec

from stsepr_mesa.core.messages import InputError

if not all(map(find_spec, ("anywidget", "solara", "tomli_w"))):
    raise InputError('The app and the live map need the app extra. In a clone, run: pip install ".[app]"')

from stsepr_mesa.app.live_map import LiveMap

__all__ = ["LiveMap"]
