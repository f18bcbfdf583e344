"""Dates in TensorFlow ops. The day counts are those of Hinnant's date algorithms."""

from __future__ import annotations

import numpy as np

from ..core.lazy import Tensor, tf
from ..readers.cells import MISSING_NUMBER

DAY = 86_400

_MONTHS = (
    *("jan(?:uary)?", "feb(?:ruary)?", "mar(?:ch)?", "apr(?:il)?", "may", "june?", "july?"),
    *("aug(?:ust)?", "sep(?:t|tember)?", "oct(?:ober)?", "nov(?:ember)?", "dec(?:ember)?"),
)
_MONTH = f"(?i:{'|'.join(_MONTHS)})"
_DATES = {
    "ymd": rf"(\d{{4}})[-/.](\d\d?|{_MONTH})[-/.](\d\d?)",
    "dmy": r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)",
    "mdy": r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)",
}
_TIME = r"(\d\d?):([0-5]\d)(?::([0-6]\d(?:\.\d+)?))?\pZ?(?:([AaPp])(?:\.?[Mm]\.?)?)?"
_ZONE = r" ?(?:Z|UTC|GMT|([-+]\d\d):?(\d\d)?)"

_WEEKDAY = r"(?i:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\pZ+)?"
_DAY, _NAME, _GAP = r"(\d\d?)(?i:st|nd|rd|th)?", rf"({_MONTH})", r"[-/.,\pZ]"
RESPELLINGS = (
    (rf"^{_WEEKDAY}{_NAME}{_GAP}*{_DAY}{_GAP}+(\d\d)", r"\2 \1 \3"),
    (rf"^{_WEEKDAY}{_DAY}{_GAP}*{_NAME}{_GAP}*(\d{{4}})($|[,\pZ])", r"\3-\2-\1\4"),
    (rf"^{_WEEKDAY}{_DAY}{_GAP}*{_NAME}{_GAP}*(\d\d)($|[,\pZ])", r"00\3-\2-\1\4"),
    (r"^(\d\S+(?: at)? \d\d?)(\pZ?[AaPp]\.?[Mm])", r"\1:00\2"),
)
"""Patterns and replacements, for Arrow and TensorFlow alike, to apply before `pattern`.

They give a date with a month's name the order `ymd`, and `3 PM` its minutes.
"""


def pattern(order: str) -> str:
    """A date with its fields in this order, and an optional time and offset."""
    return f"{_DATES[order]}(?:(?:T|,? (?:at )?){_TIME}(?:{_ZONE})?)?"


def parse(cells: Tensor, order: str) -> Tensor:
    """Seconds since 1970 in UTC. NaN where a cell is missing, and infinity where it is no date."""
    flat = tf.reshape(cells, [-1])
    for spelling, replacement in RESPELLINGS:
        flat = tf.strings.regex_replace(flat, spelling, replacement)
    matches = tf.strings.regex_full_match(flat, pattern(order))
    listed = tf.strings.regex_replace(
        flat, f"^{pattern(order)}$", r"\1,\2,\3,0\4,0\5,0\6,\8.0,0\9,\7"
    )
    pieces = tf.raw_ops.StringSplitV2(input=tf.where(matches, listed, "1," * 8), sep=",").values
    fields = tf.reshape(pieces, [-1, 9])
    # A month's name becomes its number. No other field can start like one.
    names = tf.strings.lower(tf.strings.substr(fields[:, 1:2], 0, 3))
    is_month = tf.cast(names == [month[:3] for month in _MONTHS], tf.float64)  # [cells, 12]
    named = tf.reduce_sum(is_month * np.arange(1.0, 13.0), axis=1)
    digits = tf.where((named > 0)[:, None] & (np.arange(8) == 1), "0", fields[:, :8])
    *date, hour, minute, second, zone_hours, zone_minutes = tf.unstack(
        tf.strings.to_number(digits, tf.float64), axis=1
    )
    year, month, day = (date[order.index(letter)] for letter in "ymd")
    month += named
    century = tf.where(year < 69, np.float64(2000), np.float64(1900))
    year += century * tf.cast((year < 100) & ((named > 0) | (order != "ymd")), tf.float64)
    half = tf.strings.lower(fields[:, 8])
    clock_hour = tf.where(half == "", hour, hour % 12 + 12 * tf.cast(half == "p", tf.float64))
    days = _days_before(year, month) + day - 1
    offset = zone_hours * 60 + tf.where(zone_hours < 0, -zone_minutes, zone_minutes)
    seconds = days * DAY + (clock_hour * 60 + minute - offset) * 60 + second
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (days < _days_before(year, month + 1))
    on_clock = (hour <= 24) & ((half != "a") | (hour <= 12))
    is_missing = tf.strings.regex_full_match(flat, f"{MISSING_NUMBER}|NaT")
    otherwise = tf.where(is_missing, np.float64(np.nan), np.float64(np.inf))
    return tf.reshape(tf.where(matches & exists & on_clock, seconds, otherwise), tf.shape(cells))


def phase(seconds: Tensor, cycle: str) -> Tensor:
    """How far through its day, week (from Monday), month or year each moment is, from 0 to 1."""
    days = seconds / DAY
    whole = tf.floor(days)
    if cycle == "day":
        return days - whole
    if cycle == "week":
        return ((whole + 3) % 7 + 0.5) / 7
    months = tf.floor(whole / (146_097 / 4_800)) - 1  # the month since 1970, or up to two before
    for _ in range(2):
        months += tf.cast(_start_of(months + 1) <= whole, tf.float64)
    first, length = (months, 1) if cycle == "month" else (months // 12 * 12, 12)
    return (whole + 0.5 - _start_of(first)) / (_start_of(first + length) - _start_of(first))


def _start_of(months: Tensor) -> Tensor:
    return _days_before(1970 + months // 12, months % 12 + 1)


def _days_before(year: Tensor, month: Tensor) -> Tensor:
    """Days from 1970 to the first of a month from 1 to 13. Years count from March."""
    year = year - tf.cast(month <= 2, tf.float64)
    leap_days = year // 4 - year // 100 + year // 400
    return year * 365 + leap_days + (153 * ((month + 9) % 12) + 2) // 5 - 719_468
