"""Fetching the public Foursquare files of the STS-EPR paper."""

from collections.abc import Callable, Mapping
from pathlib import Path

import pooch

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.files import expanded
from stsepr_mesa.data.output import digest, output_file, writing

BASE_URL = (
    "https://raw.githubusercontent.com/kdd-lab/2019_Cornacchia/40ae60e1a7042839f44b77b86c302430b4ad7861/data/"
)
CHECKSUMS = {
    "trajectories_nyc.csv": "755871ae55075fe636f221a497d0ec25246f58adf519a38bf7d8cc65250fbf86",
    "social_graph_nyc.csv": "ea8c711e92b15acc6e052cb6d183dcbc2841de695d022da313639c6f361156a3",
    "trajectories_london.csv": "d76b76eebf325fc1b26e3fef3362bc29c5f212ecfeecb9e4a951ec316a3a7bc0",
    "social_graph_london.csv": "c6f88557db83e9b0d4d14cb15d73ac9e8d0d4b60b05f327cddc35b5cfa955117",
}
CREDIT = (
    "Foursquare check-ins collected by Yang, Qu, Yang & Cudré-Mauroux (WWW 2019), "
    "prepared by Cornacchia, Rossetti & Pappalardo."
)


def download(
    folder: str | Path = "data",
    *,
    base_url: str = BASE_URL,
    overwrite: bool = False,
    checksums: Mapping[str, str] = CHECKSUMS,
    progress: Callable[[Path], None] = lambda path: None,
) -> list[Path]:
    """The files in `folder/foursquare`. `progress` hears of each when it is there.

    Those that are there already are fetched only with `overwrite`. A file that differs is never replaced.
    """

    def is_published(path: Path) -> bool:
        return path.is_file() and digest(path) == checksums[path.name]

    paths = [expanded(folder) / "foursquare" / name for name in checksums]
    for path in paths:
        with writing(path):
            if path.exists() and not is_published(path):
                raise InputError(f"{path} is not the published file. Move it away, or name another folder.")
    for path in paths:
        if overwrite or not path.exists():
            with output_file(path, overwrite=overwrite, is_ours=is_published) as draft:
                _fetch(f"{base_url.rstrip('/')}/{path.name}", checksums[path.name], draft)
        progress(path)
    return paths


def _fetch(url: str, checksum: str, path: Path) -> None:
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel("WARNING")  # it would announce the draft's name
    try:
        pooch.retrieve(
            url, f"sha256:{checksum}", path.name, path.parent, downloader=pooch.HTTPDownloader(timeout=30)
        )
    except OSError as error:
        raise InputError(f"{url} could not be fetched: {error}") from error
    except ValueError as error:
        raise InputError(
            f"{url} is not the published file: its checksum differs. It was not kept."
        ) from error
    finally:
        logger.setLevel(level)
