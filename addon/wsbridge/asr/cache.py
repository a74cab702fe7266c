"""The model cache: downloads a model, converts it once, and verifies it at every start."""

import hashlib
import logging
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from string import digits

from filelock import FileLock
from platformdirs import user_cache_path

from wsbridge.core.errors import ModelError

log = logging.getLogger(__name__)


def get_cache_directory() -> Path:
    return Path(os.environ.get("WSBRIDGE_MODELS") or user_cache_path("wsbridge") / "models")


def get_converted_model(
    location: str,
    format_name: str,
    convert: Callable[[Path, Path], None],
    on_download: Callable[[float], None],
    file_patterns: Sequence[str] = (),
    config_key: str = "model.name",
) -> Path:
    """Return the cache directory that holds `location` in `format_name`, building it if needed.

    `location` is a Hub id or an absolute path. `convert(source_directory, output_directory)` fills
    an empty directory; `format_name` ends in a version, which must rise if its output changes.
    `on_download` is called for each downloaded chunk, with the completed fraction of its file.
    `file_patterns` selects the files of a model that is not a recognizer. Errors name `config_key`.
    """
    local = Path(location) if Path(location).is_absolute() else None
    name = _get_cache_name(location, file_patterns)
    directory = get_cache_directory() / f"{name}.{format_name}"
    if _is_intact(directory):
        return directory
    from wsbridge.asr.download import download_model  # Slow to import, and rarely needed

    download_directory = directory.with_name(f"{name}.download")
    staging_directory = directory.with_name(f"{directory.name}.partial")
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(directory.with_name(f"{name}.lock")):
            if not _is_intact(directory):
                if directory.exists():
                    log.warning("The cached model %s is damaged, so it is built again", location)
                    shutil.rmtree(directory)
                shutil.rmtree(staging_directory, ignore_errors=True)
                source = local or download_model(
                    location, download_directory, on_download, file_patterns, config_key
                )
                staging_directory.mkdir()
                convert(source, staging_directory)
                (staging_directory / "checksum").write_text(_compute_checksum(staging_directory))
                staging_directory.rename(directory)
                shutil.rmtree(download_directory, ignore_errors=True)
                _delete_earlier_versions(directory)
    except OSError as error:
        raise ModelError(
            f"The model {location} cannot be prepared in {directory.parent}: {error}. "
            "Set WSBRIDGE_MODELS to use another directory."
        ) from None
    return directory


def is_converted(location: str, format_name: str) -> bool:
    """Return whether the cache holds `location` in `format_name`, without verifying it."""
    return (get_cache_directory() / f"{_get_cache_name(location)}.{format_name}").exists()


def get_downloaded_bytes(location: str) -> int:
    """Return the size of an unfinished download of `location`."""
    paths = get_cache_directory().glob(f"{_get_cache_name(location)}.download/*")
    return sum(path.stat().st_size for path in paths)


def _get_cache_name(location: str, file_patterns: Sequence[str] = ()) -> str:
    path = Path(location)
    if path.is_absolute():
        return f"{path.name}-{_compute_fingerprint(path, file_patterns or ['*.safetensors'])}"
    return location.replace("/", "--")


def _delete_earlier_versions(directory: Path) -> None:
    stem = directory.name.rstrip(digits)
    for version in range(int(directory.name.removeprefix(stem))):
        shutil.rmtree(directory.with_name(f"{stem}{version}"), ignore_errors=True)


def _is_intact(directory: Path) -> bool:
    """Verify the checksum, since corrupt weights load without an error but produce no text."""
    try:
        return (directory / "checksum").read_bytes() == _compute_checksum(directory).encode()
    except OSError:  # A file is missing or unreadable
        return False


def _compute_checksum(directory: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(directory.iterdir()):
        if path.is_file() and path.name != "checksum":
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _compute_fingerprint(directory: Path, patterns: Sequence[str]) -> str:
    """Return a hash of the paths and modification times of the weights in `directory`."""
    paths = sorted(path for pattern in patterns for path in directory.glob(pattern))
    files = [(str(path), path.stat().st_mtime_ns) for path in paths]
    return hashlib.sha256(repr(files).encode()).hexdigest()[:12]
