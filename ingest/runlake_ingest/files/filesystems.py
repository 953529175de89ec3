"""From a URL to an fsspec filesystem, and from its failures to messages. fsspec loads lazily."""

import errno
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

from runlake_ingest.errors import RunlakeError

Storage = Mapping[str, Mapping[str, Any]]

_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://(.*)", re.DOTALL)
_SPELLINGS = {"s3a": "s3", "gcs": "gs", "abfs": "az", "abfss": "az", "local": "file"}
_EXTRAS = {"s3": "s3", "gs": "gcs", "az": "azure", "http": "http", "https": "http"}
# The kinds of bucket, and how to log in to each.
_CREDENTIALS = {
    "s3": "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE",
    "gs": "set GOOGLE_APPLICATION_CREDENTIALS or run `gcloud auth application-default login`",
    "az": "set AZURE_STORAGE_CONNECTION_STRING, or AZURE_STORAGE_ACCOUNT_NAME and its key",
}
_DEFAULTS: Storage = {
    # Parquet readers ask for exact ranges; reading ahead multiplies the bytes of a query.
    "s3": {"default_cache_type": "none", "default_fill_cache": False},
    "gs": {"cache_type": "none"},
    "az": {"default_cache_type": "none", "default_fill_cache": False},
}
_SIGNING_PARAMETER = (
    r"(?i)(x-(amz|goog)-[\w-]*|[\w-]*(token|key|key-?(pair-)?id|secret|password|signature)"
    r"|auth|expires|policy|googleaccessid|sig|s[eprstv]|spr|srt|sk(oid|tid|[estv]))="
)
_NO_BUCKET = r"(?i)NoSuchBucket|ContainerNotFound|(bucket|container) does not exist"
_BAD_CREDENTIALS = (
    r"(?i)credential|InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|InvalidToken"
    r"|Authenticat|ProfileNotFound|RefreshError|Unauthorized|unable to connect to account"
)
_UNREACHABLE = (
    r"(?i)Connect|Timeout|ServiceRequestError|ServiceResponseError|HTTPClientError|Payload"
    r"|ResponseStreamingError|IncompleteRead"
)
_FULL = r"StorageFull|QuotaExceeded"
# Libraries whose exceptions are about storage, whatever they derive from.
_CLIENTS = {"aiobotocore", "aiohttp", "azure", "botocore", "fsspec", "gcsfs", "google", "requests"}


def protocol_of(url: str) -> str:
    """The URL's protocol in one spelling; `file` for a plain path."""
    match = _URL.match(url)
    scheme = match[1].lower() if match else "file"
    return _SPELLINGS.get(scheme, scheme)


def is_local(url: str) -> bool:
    return protocol_of(url) == "file"


def is_server(url: str) -> bool:
    """Whether it names a tracker's server, which holds runs and no files."""
    return protocol_of(url) in ("mlflow+http", "mlflow+https", "wandb")


def public_url(url: str) -> str:
    """The one spelling of a location that may be stored or shown: absolute, without credentials."""
    protocol, match = protocol_of(url), _URL.match(url)
    if protocol == "file" or match is None:
        return _absolute(match[2] if match else url)
    if protocol in _CREDENTIALS:
        # A bucket's name holds no colon, a secret may hold a slash, and Azure's
        # `container@account` is no login.
        rest = re.sub(r"^[^/:@]*:[^@]*@", "", match[2])
    else:
        rest = re.sub(r"^[^/?#]*@", "", match[2])
    path, _, query = rest.partition("?")
    if query:
        kept = "&".join(part for part in query.split("&") if not re.match(_SIGNING_PARAMETER, part))
        rest = f"{path}?{kept}" if kept else path
    return f"{protocol}://{rest.rstrip('/')}"


def _absolute(path: str) -> str:
    path = os.path.expanduser(path)
    if os.path.isfile(path):
        # A linked file keeps its own name, which may say what it is.
        folder, name = os.path.split(path)
        return os.path.join(os.path.realpath(folder), name).replace(os.sep, "/")
    return os.path.realpath(path).replace(os.sep, "/")


def open_filesystem(url: str, storage: Storage) -> tuple[Any, str]:
    """The filesystem that serves `url`, and the path within it. Listings are never cached."""
    import logging

    import fsspec

    protocol, label = protocol_of(url), public_url(url)
    if protocol == "file":
        return fsspec.filesystem("file"), label
    if protocol in _CREDENTIALS:
        if label.partition("://")[2] != url.partition("://")[2].rstrip("/"):
            raise RunlakeError(
                f"{label}: credentials do not belong in the URL; {_CREDENTIALS[protocol]}"
            )
        url = label
    if protocol == "gs" and not logging.getLogger("gcsfs").handlers:
        # Or gcsfs may open gRPC channels, which do not survive the fork of a worker.
        os.environ.setdefault("GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT", "false")
        # It logs a traceback for each error that it also raises.
        logging.getLogger("gcsfs").addHandler(logging.NullHandler())
    options = {**_DEFAULTS.get(protocol, {}), "use_listings_cache": False}
    for name, given in storage.items():
        if protocol_of(f"{name}://") == protocol:
            options.update(given)
    with storage_errors(url):
        try:
            fsspec.get_filesystem_class(protocol)
        except ImportError as error:
            extra = _EXTRAS.get(protocol)
            remedy = f"pip install 'runlake[{extra}]'" if extra else _first_line(error)
            raise RunlakeError(f"{label}: {protocol}:// needs another package: {remedy}") from error
        except ValueError as error:
            raise RunlakeError(
                f"{label}: unknown protocol; use a path, s3://, gs:// or az://"
            ) from error
        try:
            fs, path = fsspec.core.url_to_fs(url, **options)
        except (TypeError, ValueError, KeyError) as error:
            problem = _explain(error, url) or f"check [storage.{protocol}] in runlake.toml"
            raise RunlakeError(f"{label}: cannot open this storage: {problem}") from error
    return fs, path


@contextmanager
def storage_errors(url: str) -> Iterator[None]:
    """Turn a failure of the storage at `url` into one line with the cause and the remedy."""
    try:
        yield
    except RunlakeError:
        raise
    except Exception as error:
        problem = _explain(error, url)
        if problem is None:
            raise
        raise RunlakeError(f"{public_url(url)}: {problem}") from error


def is_missing_bucket(error: BaseException) -> bool:
    """Clients raise FileNotFoundError for a missing bucket as for a missing file."""
    return any(re.search(_NO_BUCKET, str(cause)) for cause in _causes(error))


def _explain(error: BaseException, url: str) -> str | None:
    protocol = protocol_of(url)
    causes = list(_causes(error))
    from_client = type(error).__module__.partition(".")[0] in _CLIENTS
    if protocol != "file" and (from_client or isinstance(error, OSError | ValueError)):
        kinds = " ".join(type(cause).__name__ for cause in causes)
        # Without URLs and paths, where a word such as "credential" says nothing of the failure.
        words = " ".join(word for cause in causes for word in str(cause).split() if "/" not in word)
        login = _CREDENTIALS.get(protocol, f"check [storage.{protocol}] in runlake.toml")
        if is_missing_bucket(error):
            return "no such bucket; check its name and the endpoint, or create it"
        if re.search(_FULL, words):
            return "the storage is full; free some space and run again"
        if re.search(_BAD_CREDENTIALS, f"{kinds} {words}"):
            return f"the credentials are missing or were refused; {login}"
        if re.search(_UNREACHABLE, kinds):
            return "cannot reach the server; check the network and the endpoint, then run again"
        if isinstance(error, PermissionError) or "Forbidden" in words:
            return f"access denied; check what the credentials may do, or {login}"
    if isinstance(error, OSError):
        return _explain_os_error(error, url)
    if protocol != "file" and isinstance(error, TypeError) and "keyword argument" in str(error):
        # s3fs looks at its options only when it first connects.
        return f"{_first_line(error)}; check [storage.{protocol}] in runlake.toml"
    if protocol != "file" and from_client:
        return _without_secrets(_first_line(error), url)
    return None


def _explain_os_error(error: OSError, url: str) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "the disk is full; free some space and run again"
    if error.errno == errno.EROFS:
        return "the disk is read-only; choose another folder"
    if isinstance(error, PermissionError):
        return "permission denied; change the folder's permissions or choose another"
    if isinstance(error, FileNotFoundError):
        # gcsfs does not say which of these it is.
        in_bucket = protocol_of(url) in _CREDENTIALS
        return f"no such {'bucket, ' * in_bucket}file or folder; check the name"
    if isinstance(error, NotADirectoryError):
        return "a file is in the place of a folder; choose another path"
    return _without_secrets(error.strerror or _first_line(error), url)


def _without_secrets(text: str, url: str) -> str:
    text = text.replace(url, public_url(url)).replace(unquote(url), public_url(url))
    return re.sub(r"[a-z][a-z0-9]+://[^\s'\"]+", lambda found: public_url(found[0]), text)


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(8):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__
