"""The page that Solara serves."""

import os
from collections.abc import Callable
from typing import Any

import solara

from stsepr_mesa.app import assets
from stsepr_mesa.app.controls import Button, box
from stsepr_mesa.app.sidebar import sidebar
from stsepr_mesa.app.tab import Tab
from stsepr_mesa.app.wording import explain
from stsepr_mesa.app.workspace import Workspace
from stsepr_mesa.core.messages import InputError


@solara.component
def Layout(children: list[Any] = []) -> Any:  # noqa: B006 (Solara's own convention)
    """In place of Solara's bar and margins."""
    return box("", *children)


@solara.component
def Page() -> Any:
    """Solara's entry point: each tab gets a workspace of its own."""

    def read() -> Workspace | str:
        try:
            return Workspace(os.environ["STSEPR_APP_SCENARIO"])
        except InputError as error:  # the file was edited after the app started
            return str(error)

    workspace = solara.use_memo(read, [])
    return solara.Error(workspace) if isinstance(workspace, str) else Workbench(workspace)


@solara.component
def Workbench(workspace: Workspace) -> Any:
    """The sidebar and the map, drawn again whenever the tab asks."""
    version, set_version = solara.use_state(0)

    def open_tab() -> Tab:
        basemap = os.environ["STSEPR_APP_BASEMAP"]
        return Tab(workspace, basemap, lambda: set_version(lambda version: version + 1))

    tab = solara.use_memo(open_tab, [])

    def begin() -> Callable[[], None]:
        tab.reset()
        return tab.close

    solara.use_effect(begin, [])
    error = tab.error and box(
        "problem", box("", tab.error, role="alert"), Button("×", tab.dismiss, "undo", "Dismiss")
    )
    brand = box("brand", box("", "stsepr-mesa", tag="h1"), box("help", "Synthetic human mobility"))
    controls = Contained(tab, version) if tab.workspace.models else None
    return box(
        "stsepr-page",
        solara.Title("stsepr-mesa"),
        solara.Style(assets.read("page.css")),
        box("sidebar", brand, controls, tab.saver, tag="aside"),
        box("stage", tab.map, tag="main"),
        box("", error),
    )


@solara.component
def Contained(tab: Tab, version: int) -> Any:
    """The sidebar. Solara would put an error in drawing it in place of the whole page."""
    error, retry = solara.use_exception()
    message = solara.use_memo(lambda: error and explain(error), [error])
    if message:
        return box("group", box("help", message, role="alert"), Button("Show the settings again", retry))
    return Sidebar(tab, version)


@solara.component
def Sidebar(tab: Tab, _version: int) -> Any:
    """Drawn again for each version, as the tab is always the same object."""
    return box("", *sidebar(tab))
