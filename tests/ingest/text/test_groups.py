import re

import pyarrow as pa
import pytest

from runlake_ingest.text.groups import groups_in


@pytest.mark.parametrize("count", [0, 20, 6_000])
@pytest.mark.parametrize(
    "pattern",
    [
        r"(?P<step>\d+)/(?P<total>\d+)",
        r"é (?P<loss>\d\.\d+)|top(?P<rank>\d)",
        r"top(?P<low>[0-4])",
        r"(?P<nothing>never)|$",
    ],
)
def test_each_line_gives_its_own_groups(pattern, count):
    lines = [f"█ {n}/6000 top{n % 10}" if n % 3 else f"é {n / 7:.3f}" for n in range(count)]
    rows, groups = groups_in(pa.array(["left out", *lines])[1:], pattern)
    found = {row: match for row, line in enumerate(lines) if (match := re.search(pattern, line))}
    assert rows.tolist() == list(found)
    texts = zip(*(group.to_pylist() for group in groups), strict=True)
    assert list(texts) == [match.groups("") for match in found.values()]
