"""Large read-only sections, which cross to a node once: its cache, and the parcels that wait for them."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import replace

from demac_host.guests import Bytes

from ..messages import Blob, Lend, Parcel, Want
from .events import Key


class SectionCache:
    """Holds the most recently used sections, by digest, up to `budget` bytes. A node's jobs share it."""

    def __init__(self, budget: int) -> None:
        self._budget, self._size = budget, 0
        self._held: OrderedDict[str, Bytes] = OrderedDict()

    def get(self, digest: str) -> Bytes | None:
        if digest in self._held:
            self._held.move_to_end(digest)
        return self._held.get(digest)

    def put(self, digest: str, data: Bytes) -> None:
        if self.get(digest) is None and len(data) <= self._budget:
            self._held[digest] = data
            self._size += len(data)
        while self._size > self._budget:
            self._size -= len(self._held.popitem(last=False)[1])

    def strip(self, parcel: Parcel) -> Parcel:
        """A parcel as it travels. What it leaves behind is kept, since it may well come back."""
        for blob in parcel.blobs:
            if blob.digest and blob.data is not None:
                self.put(blob.digest, blob.data)
        if not any(blob.digest for blob in parcel.blobs):
            return parcel
        return replace(parcel, blobs=tuple(Blob(b.digest, None) if b.digest else b for b in parcel.blobs))


class Arrivals:
    """Borrowed parcels until they are whole. Each missing section is asked of one lender."""

    def __init__(self, cache: SectionCache) -> None:
        self._cache = cache
        self._waiting: dict[Key, tuple[Lend, dict[str, Bytes | None]]] = {}
        self._asked: dict[str, Key] = {}

    def __iter__(self) -> Iterator[Key]:
        return iter(list(self._waiting))

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, key: Key, lend: Lend) -> None:
        digests = [blob.digest for blob in lend.parcel.blobs if blob.data is None]
        self._waiting[key] = lend, {digest: self._cache.get(digest) for digest in digests}

    def supply(self, digest: str, data: Bytes) -> None:
        self._cache.put(digest, data)
        self._asked.pop(digest, None)
        for _, sections in self._waiting.values():
            if digest in sections:
                sections[digest] = data

    def discard(self, key: Key) -> None:
        self._waiting.pop(key, None)
        self._asked = {digest: source for digest, source in self._asked.items() if source != key}

    def wants(self) -> Iterator[tuple[int, Want]]:
        """The requests that have yet to be made, with their lenders."""
        for key, (lend, sections) in self._waiting.items():
            if missing := tuple(d for d, data in sections.items() if data is None and d not in self._asked):
                self._asked.update(dict.fromkeys(missing, key))
                yield key[0], Want(lend.loan, missing)

    def whole(self) -> Iterator[tuple[Key, Lend]]:
        """Takes out the parcels that lack nothing."""
        for key, (lend, sections) in list(self._waiting.items()):
            if all(data is not None for data in sections.values()):
                del self._waiting[key]
                if sections:
                    blobs = (
                        Blob(b.digest, sections[b.digest]) if b.data is None else b for b in lend.parcel.blobs
                    )
                    lend = replace(lend, parcel=replace(lend.parcel, blobs=tuple(blobs)))
                yield key, lend
