"""List an ingest's sources: the files in folders and buckets, and the runs on servers."""

import re
from typing import NamedTuple

from runlake.errors import RunlakeError
from runlake.load.found import FoundFiles
from runlake.load.request import STDIN, Request, SourceRequest, stored_path
from runlake.load.servers.remote import RemoteRun
from runlake.load.tally import Tally
from runlake_ingest.files.discover import Listing, discover
from runlake_ingest.files.filesystems import is_server, public_url


class Served(NamedTuple):
    source: SourceRequest
    root: str
    runs: list[RemoteRun]


class Listed(NamedTuple):
    found: FoundFiles
    served: list[Served]
    # The run pattern of each folder that was given one.
    patterns: dict[str, str]


def list_sources(request: Request, tally: Tally) -> Listed:
    """A source that cannot be listed is reported, and is an error only if all are."""
    found: list[FoundFiles] = []
    served, patterns = [], {}
    errors = []
    for source in request.sources:
        try:
            if is_server(source.url):
                from runlake.load.servers import pull

                served.append(Served(source, *pull.list_runs(source.url)))
            elif source.url != STDIN:
                listing = discover(source.url, source.exclude, source.options.storage)
                found.append(FoundFiles.in_listing(source, listing))
                for folder, why in listing.unlisted.items():
                    tally.fail(folder, why)
                tally.pass_over(listing.passed_over)
                if source.runs:
                    patterns[_top_of_pattern(source.runs, listing, tally)] = source.runs
        except RunlakeError as error:
            errors.append(error)
            shown = public_url(source.url)
            tally.fail(shown, str(error).removeprefix(f"{source.url}: ").removeprefix(f"{shown}: "))
    if len(errors) == len(request.sources):
        raise RunlakeError("; ".join(map(str, errors))) from errors[0]
    return Listed(FoundFiles.joined(found).each_once(), served, patterns)


def _top_of_pattern(pattern: str, listing: Listing, tally: Tally) -> str:
    """The folder from which a run pattern counts. An archive is one."""
    if listing.named and re.search(r"(?i)\.(?:zip|tgz|tar(?:\.\w+)?)$", listing.files[0].path):
        return stored_path(listing.files[0].path)
    from runlake_ingest.runs.grouping.patterns import compiled

    if not any(compiled(pattern).find(listing.root, file.path) for file in listing.files):
        tally.warn(listing.root, f"nothing in it matches the run pattern {pattern!r}")
    return listing.root
