"""The benchmark files: where each was published, and how to get a verified copy."""

import hashlib
import json
import os
from pathlib import Path

from .cache import cache_folder

BASE_URL = "https://raw.githubusercontent.com"

# For each file, its repository/commit/path and its SHA-256. A local copy may instead be the redacted one, which has
# unused columns dropped or e-mail addresses replaced.
_PUBLISHED = json.loads(Path(__file__).with_name("corpus_files.json").read_text(encoding="utf-8"))
FILES = {name: (file["location"], file["sha256"]) for name, file in _PUBLISHED.items()}
REDACTED_CHECKSUMS = {name: file.get("redacted_sha256") for name, file in _PUBLISHED.items()}


class CorpusUnavailableError(OSError):
    """A benchmark file is neither on this machine nor downloadable."""


def fetch(file_name: str) -> bytes:
    """The file's verified content, from ``SHORTTEXT_DATA``, the cache or the web, in that order."""
    location, checksum = FILES[file_name]
    url, folder = f"{BASE_URL}/{location}", os.environ.get("SHORTTEXT_DATA")
    if folder and (local := Path(folder).expanduser() / file_name).is_file():
        found = hashlib.sha256(content := local.read_bytes()).hexdigest()
        if found not in (checksum, REDACTED_CHECKSUMS.get(file_name)):
            raise ValueError(f"{local} does not match its checksum. Replace it with {url}, or remove it.")
        return content
    import pooch

    cached = cache_folder() / "corpora" / file_name
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(url, checksum, cached.name, cached.parent)).read_bytes()
    except (OSError, ValueError) as error:
        hint = f" It now names {folder}, which has no such file." if folder else ""
        raise CorpusUnavailableError(
            f"Could not download {url} ({error}). Try again, or save it as {file_name} in a folder and set "
            f"SHORTTEXT_DATA to that folder.{hint}"
        ) from error
