"""Random access to a URL through fsspec, with a timeout, retries, and no credentials in errors."""

import io
import os
import re
import time
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from typing import Any

from jetanneal.io.library_errors import RemoteReadError

# A `pathlib.Path` reduces the two slashes to one.
_URL_SCHEME = re.compile(r"([a-zA-Z][\w+.-]+):/{1,2}")
# The second form is a password with an unescaped slash, as in an S3 secret key.
_USER_INFO = re.compile(r"(:/{1,2})([^/?#]*@|[^/?#:]*:(?!\d+([/?#]|$))[^@]*@)")
_DRIVER_PACKAGES = {"http": "aiohttp", "https": "aiohttp", "root": "fsspec-xrootd", "s3": "s3fs"}
_CHANGE_STAMP_KEYS = ("ETag", "etag", "Last-Modified", "LastModified", "mtime", "modified")
_RETRY_DELAYS = (0.1, 0.5, 2.0)
_TRANSIENT_CLIENT_ERRORS = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
# Bounds the transfer that one timeout covers, and that one retry repeats.
_MAX_REQUEST_BYTES = 8 << 20


def parse_url(text: str) -> str | None:
    """`text` as a URL, or None if it has no scheme."""
    match = _URL_SCHEME.match(text)
    return match and f"{match[1].lower()}://{text[match.end() :]}"


def remove_user_info(url: str) -> str:
    return _USER_INFO.sub(r"\1", url)


def remove_credentials(url: str) -> str:
    """`url` without its user, password, query and fragment."""
    return re.split(r"[?#]", remove_user_info(url))[0]


def read_remote_status(url: str, timeout: float) -> tuple[int, str]:
    """The size of the file at `url`, and a stamp that changes with its content, if it has one."""
    file_system, path = _open_file_system(url)
    file_system.invalidate_cache(path)
    status = _send_request(url, timeout, file_system, partial(file_system.info, path))
    if status.get("type") == "directory" or status.get("size") is None:
        raise RemoteReadError(
            f"{remove_credentials(url)} must be a file whose size the server reports"
        )
    return status["size"], next(
        (str(status[key]) for key in _CHANGE_STAMP_KEYS if key in status), ""
    )


class RemoteFile(io.RawIOBase):
    """Retries apply to byte ranges, so a reader never sees a repeated or missing byte."""

    def __init__(self, url: str, size: int, timeout: float) -> None:
        self.name = remove_credentials(url)
        self._url, self._size, self._timeout = url, size, timeout
        self._file_system, self._path = _open_file_system(url)
        self._position = 0
        self._content: bytes | None = None
        """The complete file, if the server ignores ranges."""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        start = self._position
        stop = min(start + min(len(buffer), _MAX_REQUEST_BYTES), self._size)
        if stop <= start:
            return 0
        request = partial(self._read_range, start, stop)
        buffer[: stop - start] = _send_request(self._url, self._timeout, self._file_system, request)
        self._position = stop
        return stop - start

    def _read_range(self, start: int, stop: int, **options: Any) -> bytes:
        if self._content is None:
            data = self._file_system.cat_file(self._path, start=start, end=stop, **options)
            if len(data) == stop - start:
                return data
            if len(data) != self._size:
                raise EOFError
            self._content = data
        return self._content[start:stop]


def _open_file_system(url: str) -> tuple[Any, str]:
    import fsspec

    scheme = url.partition(":")[0]
    if scheme not in fsspec.available_protocols():
        raise ValueError(f"{remove_credentials(url)}: fsspec has no driver for {scheme}://")
    # Each error is raised outside its handler: a chained exception could contain the URL.
    try:
        return fsspec.url_to_fs(url)
    except ImportError:
        package = _DRIVER_PACKAGES.get(scheme, f"the fsspec driver for {scheme}")
        error: Exception = ImportError(
            f"{remove_credentials(url)}: reading {scheme}:// requires a driver: install {package}"
        )
    except Exception as cause:
        error = RemoteReadError(f"{remove_credentials(url)}: invalid URL ({type(cause).__name__})")
    raise error


def _send_request[Result](
    url: str, timeout: float, file_system: Any, request: Callable[..., Result]
) -> Result:
    """Call `request`, and repeat it after each of `_RETRY_DELAYS` unless the failure is final."""
    options = {"timeout": timeout} if file_system.async_impl else {}
    for delay in (*_RETRY_DELAYS, None):
        try:
            return request(**options)
        except Exception as error:
            description, is_final = _describe_failure(error, timeout)
        if is_final or delay is None:
            break
        time.sleep(delay)
    message = f"{remove_credentials(url)}: {description}"
    if description == "no such file":
        raise FileNotFoundError(message)
    raise RemoteReadError(
        message if is_final else f"{message} in {len(_RETRY_DELAYS) + 1} attempts"
    )


def _describe_failure(error: BaseException, timeout: float) -> tuple[str, bool]:
    """A description without the driver's own message, and whether a retry would be useless."""
    # The HTTP driver reports every failure of `info` as the cause of a `FileNotFoundError`.
    if isinstance(error, FileNotFoundError) and error.__cause__ is not None:
        error = error.__cause__
    status = getattr(error, "status", None)
    if isinstance(error, FileNotFoundError) or status == HTTPStatus.NOT_FOUND:
        return "no such file", True
    if isinstance(status, int):
        is_final = (
            status < HTTPStatus.INTERNAL_SERVER_ERROR and status not in _TRANSIENT_CLIENT_ERRORS
        )
        return f"the server answered with status {status}", is_final
    if isinstance(error, PermissionError):
        return "permission denied", True
    if isinstance(error, TimeoutError):
        return f"no complete answer within timeout={timeout:g} seconds", False
    return f"the connection failed ({type(error).__name__})", False
