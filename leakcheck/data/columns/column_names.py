"""What a column's name suggests. A name only ever supports evidence from the values."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import pairwise

_LAST_PART = re.compile(r"(?<=\d)[-_/. ][A-Za-z]{0,10}_?\d{1,3}(\.[A-Za-z]\w{1,3})?$")
_DATE_OR_DECIMAL = re.compile(r"\d+[-/.]\d+[-/.]\d+|\d+\.\d+|(19|20)\d\d-\d\d")


def key_prefix(text: str) -> str | None:
    """`S01` for `S01_take3`: a numbered part that follows another number is cut off."""
    found = _LAST_PART.search(text)
    return text[: found.start()] if found and not _DATE_OR_DECIMAL.fullmatch(text) else None


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_WORD = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+|[A-Z]|\d+|#|[^\W\d_]+")
_SAVED_INDEX = re.compile(r"(Unnamed: 0(\.\d+)*|__index_level_\d+__|level_0|row\.?names|)", re.I)
_ID = _set("id uuid guid uid identifier")
_AMOUNTS = _set("at count in n no num number of per rating size total years")
_RANKS = _set("place position rank ranking")
_NUMBERING = _set("# no nr nbr num number code key serial ref idx")
_ROW = _set("index idx row rowid rowname rownum recordid sno srno slno obs")
_ACTORS = _set(
    """account animal applicant athlete author borrower cardholder child client customer cust
    device donor driver employee engine household individual learner machine member participant
    pat patient person player pupil respondent sensor speaker student subj subject unit user
    vehicle visitor volunteer worker writer"""
)
_THINGS = _set(
    """booking case claim doc image invoice item listing loan movie order passenger policy post
    product record sample session ticket transaction trip tweet"""
)
_CATEGORIES = _set(
    """airline airport area branch brand campaign category channel city class cluster company
    country county course department dept destination district format genre group hotel item job
    language level location make manufacturer market model movie neighborhood neighbourhood
    occupation origin postal postcode product province region route segment shop sku source species
    state station status store team town type zip zipcode zone"""
)
_UNORDERED = (_CATEGORIES - {"class", "group", "level", "status", "zone"}) | _set(
    "color colour ethnicity method nationality race religion sector"
)
_WRITTEN = _set(
    """asof corrected crawled downloaded edited entered etl exported extracted fetched imported
    ingested ingestion inserted load loaded logged modified posted published recorded refreshed
    reported restated retrieved revised revision scraped snapshot synced update updated written"""
)
_PREDICTED = _set("asof cutoff observation prediction reference scored scoring snapshot")
_START_OR_END = _set(
    """activated activation began begin birth born created creation dob enrolled first hire hired
    joined last latest opened registered registration signed signup since start started"""
)
_PERIODS = _set("day days hour hours month months quarter week weeks year years")
_TIMES = (
    _PERIODS
    | {period[0] + re.sub("[aeiou]", "", period[1:]) for period in _PERIODS}  # as abbreviated
    | _set("age date datetime epoch minute minutes period sec second seconds t time timestamp ts")
)


@lru_cache(maxsize=16_384)
def words(name: str) -> tuple[str, ...]:
    """`customerID`, `customer_id` and `customerid` all give `customer` and `id`."""
    found: list[str] = []
    for word in map(str.lower, _WORD.findall(name)):
        glued = word.endswith("id") and (word[:-2] in _ACTORS or word[:-2] in _THINGS)
        leads = word.startswith("id") and word[2:] in _NUMBERING | _THINGS | _ACTORS
        found += [word[:-2], "id"] if glued else ["id", word[2:]] if leads else [word]
    return tuple(found)


def is_saved_index(name: str) -> bool:
    return bool(_SAVED_INDEX.fullmatch(name))


def says_row_number(name: str) -> bool:
    return is_saved_index(name) or words(name) == ("#",) or "".join(words(name)) in _ROW


def says_id(name: str) -> bool:
    """Whether it starts or ends with an ID token."""
    parts = words(name)
    return bool(parts) and (parts[-1] in _ID or (parts[0] in _ID and not parts[-1].isdigit()))


def says_key(name: str) -> bool:
    """Whether a column of distinct values by this name labels rows, rather than describes them."""
    unnamed = name.startswith("Unnamed: ")
    return says_id(name) or says_row_number(name) or unnamed or words(name)[-1:] == ("key",)


def says_numbering(name: str) -> bool:
    """Weaker than `says_id`: `Serial No.`, `policy_number`."""
    parts = words(name)
    return bool(parts) and parts[-1] in _NUMBERING


def _subject(name: str) -> str:
    rest = [word for word in words(name) if word not in _ID | _NUMBERING | {"name"}]
    return rest[-1] if rest else ""


def says_actor(name: str) -> bool:
    """`patient`, `user_id` and `subject#`, but not `customer_type` or `cost_per_user`."""
    keyed = says_id(name) or says_numbering(name)
    return _subject(name) in _ACTORS and (keyed or len(set(words(name)) - {"name"}) == 1)


def says_bare_id(name: str) -> bool:
    """`id` or `id_code`, which do not say of what."""
    return says_id(name) and not _subject(name)


def says_thing(name: str) -> bool:
    """`loan_id`, or `id` alone."""
    return says_id(name) and _subject(name) in (*_THINGS, "")


def says_category(name: str) -> bool:
    return _subject(name) in _CATEGORIES


def says_unordered(name: str) -> bool:
    """`city` and `payment_type`, but not `num_city` or `price_per_store`."""
    return _subject(name) in _UNORDERED and _AMOUNTS.isdisjoint(words(name))


def says_rank(name: str) -> bool:
    return not _RANKS.isdisjoint(words(name))


def says_written(name: str) -> bool:
    """Of a date: `updated_at` or `as_of`, which say when a row was recorded."""
    return _says_any(name, _WRITTEN)


def says_prediction_time(name: str) -> bool:
    return _says_any(name, _PREDICTED)


def says_start_or_end(name: str) -> bool:
    """Of a date: `opened_on` or `last_login`, which bound a subject's history."""
    return _says_any(name, _START_OR_END)


def _says_any(name: str, wanted: frozenset[str]) -> bool:
    parts = words(name)
    return not wanted.isdisjoint((*parts, *map("".join, pairwise(parts))))


def says_time(name: str) -> bool:
    return not says_id(name) and not _TIMES.isdisjoint(words(name))
