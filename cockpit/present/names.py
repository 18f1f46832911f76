"""Shortens names by cutting out what they share, so that siblings still differ."""

import re
from collections import defaultdict
from collections.abc import Iterable
from os.path import commonprefix  # by character, which is what names need

from cockpit.present.layout import short


def shortened(names: Iterable[str], width: int) -> dict[str, str]:
    """Gives each name a label of its own. Names that cannot be told apart within `width` stay whole."""
    labels = {name: name for name in names}
    groups = [[name for name in labels if len(name) > width]]
    while groups:
        group = groups.pop()
        labels.update(_cut(group, width))
        groups += [alike for alike in _clashes(group, labels) if len(alike) < len(group)]
    for alike in _clashes(list(labels), labels):
        labels.update({name: name for name in alike})
    return labels


def _clashes(names: list[str], labels: dict[str, str]) -> list[list[str]]:
    by_label: dict[str, list[str]] = defaultdict(list)
    for name in names:
        by_label[labels[name]].append(name)
    return [alike for alike in by_label.values() if len(alike) > 1]


def _cut(names: list[str], width: int) -> dict[str, str]:
    stems = _without_shared_end(names)
    shared = len(re.sub(r"[^-.]*$", "", commonprefix(stems))) if len(names) > 1 else 0  # noqa: RUF071
    labels = {}
    for name, stem in zip(names, stems, strict=True):
        own = stem[shared:]
        if len(stem) <= width:
            labels[name] = stem
        elif len(own) < width:
            labels[name] = f"{stem[: width - len(own) - 1]}…{own}"
        else:
            labels[name] = short(own, width)
    return labels


def _without_shared_end(names: list[str]) -> list[str]:
    """Removes the domain from each name, or else the words in which all the names end."""
    hosts = [f"{name.partition('.')[0]}…" if re.search(r"\..*\.[a-z]+$", name) else name for name in names]
    if hosts != names and len(set(hosts)) == len(names):
        return hosts
    ending = re.sub(r"^[^-.]*", "", commonprefix([name[::-1] for name in names])[::-1])  # noqa: RUF071
    if len(names) < 2 or not ending:
        return names
    return [f"{name.removesuffix(ending)}…" for name in names]
