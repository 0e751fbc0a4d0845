"""What `stsepr export` can write: a file for each export, which has the file's name. See `base.py`.

Files whose names start with an underscore hold what several exports share.
"""

import pkgutil

# From the files' names, so that `stsepr export --help` lists them without importing the numeric stack.
NAMES = tuple(
    file.name for file in pkgutil.iter_modules(__path__) if file.name != "base" and file.name[0] != "_"
)
