"""Downloads a model from the Hugging Face Hub.

The Hub's own client retries silently for a minute or more, then restarts from byte 0. This one
reports a failure within seconds, and the next call resumes the partial file.
"""

import hashlib
import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from http import HTTPStatus
from pathlib import Path

from huggingface_hub import get_session, hf_hub_url, model_info
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError, RepositoryNotFoundError
from huggingface_hub.hf_api import RepoSibling
from huggingface_hub.utils import (  # type: ignore[attr-defined]
    build_hf_headers,
    hf_raise_for_status,
    tqdm,
)

from wsbridge.core.errors import DownloadError, ModelError

log = logging.getLogger(__name__)

_FILE_PATTERNS = (
    *("config.json", "generation_config.json", "tokenizer.json", "vocabulary.*"),
    *("model.bin", "model.safetensors", "model-*.safetensors"),
)
_TIMEOUT_SECONDS = float(os.environ.get("HF_HUB_DOWNLOAD_TIMEOUT") or 4)


class _ChecksumError(Exception):
    pass


def download_model(
    repository: str,
    directory: Path,
    on_progress: Callable[[float], None],
    file_patterns: Sequence[str] = (),
    config_key: str = "model.name",
) -> Path:
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # Suppresses its login warning
    patterns = file_patterns or _FILE_PATTERNS
    try:
        info = model_info(repository, timeout=_TIMEOUT_SECONDS, files_metadata=True)
        if not directory.exists():
            log.info("Downloading the model %s; this happens once", repository)
            directory.mkdir()
        for file in info.siblings or ():
            name = file.rfilename
            if any(
                fnmatchcase(name, item) and name.count("/") == item.count("/") for item in patterns
            ):
                # A partial file is resumed only within its revision.
                part = directory / f"{Path(name).name}.{info.sha}.part"
                url = hf_hub_url(repository, name, revision=info.sha)
                _download_verified_file(file, part, url, on_progress)
    except GatedRepoError:
        raise ModelError(
            f"The model {repository} is gated. Accept its terms at "
            f"https://huggingface.co/{repository}, and set HF_TOKEN to that account's access token."
        ) from None
    except _ChecksumError as error:
        raise DownloadError(f"{error} of {repository} does not match the Hub's checksum.") from None
    except RepositoryNotFoundError:
        raise ModelError(f"Hugging Face has no public model named {repository}.") from None
    except Exception as error:  # The Hub's client propagates its HTTP library's exceptions.
        cause = getattr(error, "strerror", None) or type(error).__name__
        if isinstance(error, HfHubHTTPError):
            cause = f"HTTP status {error.response.status_code}"
        raise DownloadError(
            f"The model {repository} could not be downloaded ({cause}). "
            "The first start needs huggingface.co and free disk space. "
            f"Or copy the model into a directory, and set {config_key} to its path."
        ) from None
    return directory


def _download_verified_file(
    file: RepoSibling, part: Path, url: str, on_progress: Callable[[float], None]
) -> None:
    """Download `file` through `part`, restarting from byte 0 if the partial file is corrupt."""
    path = part.with_name(Path(file.rfilename).name)
    for _ in range(2):
        if not path.exists():
            _download_file(part, url, on_progress)
            part.rename(path)
        if _matches_checksum(path, file):
            return
        path.unlink()
    raise _ChecksumError(f"The downloaded {file.rfilename}")


def _matches_checksum(path: Path, file: RepoSibling) -> bool:
    """Compare with the SHA-256 of a large file, or the Git blob id of a small one, if listed."""
    expected = file.lfs.sha256 if file.lfs else file.blob_id
    digest = hashlib.sha256() if file.lfs else hashlib.sha1(b"blob %d\0" % path.stat().st_size)
    with path.open("rb") as stream:
        return not expected or hashlib.file_digest(stream, lambda: digest).hexdigest() == expected


def _download_file(part: Path, url: str, on_progress: Callable[[float], None]) -> None:
    """Download `url` into `part`, reconnecting as long as each connection makes progress."""
    part.touch()
    bar_options = {
        "unit": "B",
        "unit_scale": True,
        "leave": False,
        "disable": not sys.stderr.isatty(),
    }
    with tqdm(**bar_options) as bar:  # type: ignore[no-untyped-call]
        while True:
            initial_size = part.stat().st_size
            try:
                for size, total in _resume_download(part, url):
                    bar.total = total
                    bar.update(size - bar.n)
                    if size > initial_size:
                        on_progress(size / total if total else 0.0)
                return
            except Exception:
                if part.stat().st_size <= initial_size:
                    raise


def _resume_download(part: Path, url: str) -> Iterator[tuple[int, int | None]]:
    """Append to `part`, and yield its current and expected sizes in bytes."""
    size = part.stat().st_size
    headers = build_hf_headers() | {"Range": f"bytes={size}-", "Accept-Encoding": "identity"}
    with get_session().stream("GET", url, headers=headers, timeout=_TIMEOUT_SECONDS) as response:
        if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # The file is already complete.
        hf_raise_for_status(response)
        with part.open(
            "ab" if response.status_code == HTTPStatus.PARTIAL_CONTENT else "wb"
        ) as file:
            length = response.headers.get("Content-Length")
            total = file.tell() + int(length) if length else None
            for chunk in response.iter_bytes():
                file.write(chunk)
                yield file.tell(), total
