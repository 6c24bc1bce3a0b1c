"""The one line that explains why a first run is slow."""

from sengi.kernels.codegen import cache

_MANY = 8  # routines: more than a new formula needs, and enough for the wait to be felt
_compiled, _has_spoken = 0, False


def announce_compiling() -> None:
    """Call this before each routine is compiled. A worker process, which is one of many, says nothing.

    It speaks once for a cache: when that is empty. Only a cache that cannot grow is mentioned in every run.
    """
    import logging
    import multiprocessing

    global _compiled, _has_spoken
    _compiled += 1
    if _has_spoken or multiprocessing.current_process().name != "MainProcess":
        return
    if (_compiled == 1 and cache.is_cold()) or (_compiled == _MANY and not cache.is_writable()):
        _has_spoken = True
        logging.getLogger("sengi").warning(_notice())


def _notice() -> str:
    if cache.is_writable():
        return (
            "sengi is compiling for this processor, so each kind of job is slower the first time. "
            f"It keeps the result in {cache.folder()}"
        )
    return (
        "sengi is compiling for this processor, and cannot keep the result. "
        "To compile only once, set SENGI_CACHE_DIR to a folder that it can write."
    )
