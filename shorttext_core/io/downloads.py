"""The benchmark files: where each was published, and how to get a verified copy."""

import hashlib
import os
from pathlib import Path

from .cache import cache_folder
from .field_files import FIELD_FILES, REDACTED_CHECKSUMS

BASE_URL = "https://raw.githubusercontent.com"

_RAKIB = "rashadulrakib/short-text-clustering-enhancement/f363b66e6fd51f9dd1db679d2a9ce55538ab9868"
_ZENG = "zengjichuan/TMN/7cb0b8491ecc339bfc0e98258300e28f0a9644ac"
_STCKA = "AIRobotZhang/STCKA/f89df1ef44fe7f808ba077b3e9e90c6bd29d39f8"
_POLYAI = "PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b"

# File name: (repository/commit/path, SHA-256).
FILES = {
    "agnews.txt": (
        f"{_RAKIB}/data/agnewsdataraw-8000",
        "9a3ecfb3d5daef1cdef2fa1cc23d1f1c23784220116c39072d6d8422f5781c06",
    ),
    "search_snippets.txt": (
        f"{_RAKIB}/data/search_snippets/search_snippets_true_text",
        "e39dbcb5d956c2a34d1a68727c18b05646dfd4921857f7f61beccf6481e94787",
    ),
    "stackoverflow.txt": (
        f"{_RAKIB}/data/stackoverflow/stackoverflow_true_text",
        "e683a764d1c05828ee13828695fb273c3d61991b853af716da383061356e9ff5",
    ),
    "biomedical.txt": (
        f"{_RAKIB}/data/biomedical/biomedical_true_text",
        "a52cc072e35bfac1a971880ff3222239438cea24571b8910dd549f1831b34a04",
    ),
    "googlenews_ts.txt": (
        f"{_RAKIB}/data/TS",
        "a2bd94663542b849477b0a2a95a23626a7c8af50d50978056159997ddd800065",
    ),
    "googlenews_t.txt": (
        f"{_RAKIB}/data/T",
        "4b4a5feeaa35e7e96e08203fe44f0b5b136c7d1e01eba3a282d25ae4ecae8f8c",
    ),
    "googlenews_s.txt": (
        f"{_RAKIB}/data/S",
        "004e6210fbfcd11414f27b8bb6a83df6051bb8449c063b9d77955e2df0294082",
    ),
    "tweet.txt": (
        f"{_RAKIB}/data/tweet-original-order.txt",
        "bd63058a56d4b2ff35eca50db6fdbdf51d4dbc222e16604cbcaad813c2831479",
    ),
    "tagmynews.txt": (
        f"{_ZENG}/data/tmn/tmn_data.txt",
        "9e00937d25659370bd8f84b83d9def5a0e91773bac5823b39cf4f67a88989384",
    ),
    "web_snippets.txt": (
        f"{_STCKA}/dataset/snippets.txt",
        "39998438b25f501fb8361afbc4f01668f2efc2899ecae843edf5526fb816e093",
    ),
    "banking77_train.csv": (
        f"{_POLYAI}/banking_data/train.csv",
        "b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b",
    ),
    "banking77_test.csv": (
        f"{_POLYAI}/banking_data/test.csv",
        "d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d",
    ),
    **FIELD_FILES,
}


class CorpusUnavailableError(OSError):
    """A benchmark file is neither on this machine nor downloadable."""


def files_of(corpus: str) -> list[str]:
    """The files that a corpus is read from."""
    prefixes = ("banking77",) if corpus == "banking77" else (f"{corpus}.", f"field/{corpus}/")
    return [name for name in FILES if name.startswith(prefixes)]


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
        raise CorpusUnavailableError(
            f"Could not download {url} ({error}). Try again, or save it as {file_name} in a folder and set "
            "SHORTTEXT_DATA to that folder."
            + f" It now names {folder}, which has no such file."
            * bool(folder)
        ) from error
