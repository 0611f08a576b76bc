"""Times are Unix seconds, in UTC."""

import datetime

UNIX = "seconds since 1970-01-01 00:00:00 UTC"  # As CF writes it.


def utc(seconds: float) -> datetime.datetime:
    return datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=seconds)
