"""Containers that raise when they are written to, for views on which a write could have no effect."""

from typing import Any, NoReturn


def _refuse(self: Any, *arguments: Any, **options: Any) -> NoReturn:
    raise TypeError(self.advice)


class ReadOnlyDict(dict):
    """A dictionary for reading. Its copies are plain ones."""

    advice = "This is a view of the run, and changing it would change nothing. Work on a copy."
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class ReadOnlyList(list):
    """A list of people for reading. Its copies are plain ones."""

    advice = "Change the people with Person(model) and person.remove(), and friends through model.network.G."
    __setitem__ = __delitem__ = __iadd__ = append = clear = extend = insert = pop = remove = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)
