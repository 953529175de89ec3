"""The files that an ingest has found, each with the source that it was found in."""

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import NamedTuple, Self

import msgspec

from runlake.load.listed_paths import ListedPaths
from runlake.load.request import SourceRequest, stored_path
from runlake_ingest.files.access import File
from runlake_ingest.files.discover import Listing


class Found(msgspec.Struct, gc=False):
    file: File
    source: SourceRequest
    root: str
    # The user named this very file, so that it is an error if it gives nothing.
    named: bool
    # If it is an archive, it is opened.
    unpack: bool
    # That may change its meaning, so it is read again from its start.
    neighbour_changed: bool = False

    @property
    def picked(self) -> bool:
        """It was named, or matched by a glob such as `*.yaml` that is no search of a whole tree."""
        takes_all = "**" in self.source.url or self.source.url.endswith("*")
        return self.named or (self.unpack and not takes_all)


class _Origin(NamedTuple):
    source: SourceRequest
    root: str
    named: bool
    # The paths that the user named or matched.
    matched: Collection[str]


class FoundFiles:
    """In the order listed. Most have not changed, so a `Found` is made only on demand."""

    def __init__(self, files: list[File], origins: list[_Origin], distinct: list[_Origin]) -> None:
        self._files = files
        # One for each file.
        self._origins = origins
        self._distinct = distinct

    @classmethod
    def in_listing(cls, source: SourceRequest, listing: Listing) -> Self:
        files, matched = listing.files, listing.matched
        if listing.named:
            matched = frozenset(map(stored_path, matched))
            files = list(map(_as_stored, files))
        origin = _Origin(source, stored_path(listing.root), listing.named, matched)
        return cls(files, [origin] * len(files), [origin] if files else [])

    @classmethod
    def served(cls, source: SourceRequest, root: str, files: list[File]) -> Self:
        origin = _Origin(source, root, False, ())
        return cls(files, [origin] * len(files), [origin])

    @classmethod
    def joined(cls, several: list[Self]) -> Self:
        """A path may then come more than once."""
        if len(several) == 1:
            return several[0]
        return cls(
            [*chain.from_iterable(each._files for each in several)],
            [*chain.from_iterable(each._origins for each in several)],
            [*chain.from_iterable(each._distinct for each in several)],
        )

    def __len__(self) -> int:
        return len(self._files)

    def __getitem__(self, place: int) -> Found:
        file, (source, root, named, matched) = self._files[place], self._origins[place]
        return Found(file, source, root, named, file.path in matched)

    def __iter__(self) -> Iterator[Found]:
        return map(self.__getitem__, range(len(self)))

    @cached_property
    def listed(self) -> ListedPaths:
        return ListedPaths(list(map(attrgetter("path"), self._files)))

    def stamps(self) -> list[str]:
        return list(map(attrgetter("stamp"), self._files))

    def sources(self) -> list[SourceRequest]:
        return [origin.source for origin in self._distinct]

    def matched(self) -> set[str]:
        """At least the paths of those with `unpack`."""
        return set[str]().union(*(origin.matched for origin in self._distinct))

    def at(self, paths: Collection[str]) -> list[Found]:
        """Those with these paths, in the order listed."""
        return [self[place] for place in self.listed.among(paths)]

    def each_once(self) -> Self:
        """A file goes with the source that names it, or else with the first that holds it."""
        if len(self._distinct) <= 1:
            return self
        places: dict[str, int] = {}
        for place, (file, origin) in enumerate(zip(self._files, self._origins, strict=True)):
            if origin.named or file.path not in places:
                places[file.path] = place
        return self._only(places.values())

    def without(self, paths: Collection[str]) -> Self:
        return self._only([n for n, file in enumerate(self._files) if file.path not in paths])

    def _only(self, places: Collection[int]) -> Self:
        files, origins = [self._files[p] for p in places], [self._origins[p] for p in places]
        distinct = {id(origin): origin for origin in origins}
        return type(self)(files, origins, [*distinct.values()])


def _as_stored(file: File) -> File:
    if (path := stored_path(file.path)) == file.path:
        return file
    return file._replace(path=path, address=file.address or file.path)
