"""Turns a GeoJSON file into a light map: a main panel, and insets for far-off regions."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
lazy from scipy.ndimage import label

from eigenspec.plugin import Array, InputError, choices, listed

# A panel's outlines are snapped to a grid of this many cells across, which drops unseen detail.
GRID, INSET_GRID = 1000, 300
# Shapes whose boxes meet on a grid this coarse belong in one panel.
COARSE_GRID = 64
MOST_INSETS = 4
# Degrees of longitude past which one tangent plane would distort too much.
HEMISPHERE = 150


@dataclass(frozen=True)
class _Shape:
    properties: dict[str, str]
    # Outer rings run anticlockwise and holes clockwise, as filling needs.
    rings: list[Array]


def _label(value: Any) -> str:
    """Codes match with or without leading zeros, and names in any case."""
    text = str(value).strip().casefold().removesuffix(".0")
    return text.lstrip("0") if text.isdigit() else text


def _area(ring: Array) -> float:
    x, y = (ring - ring[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def _rings(geometry: Any) -> list[Array]:
    kind = geometry and geometry["type"]
    if kind == "GeometryCollection":
        return [ring for part in geometry["geometries"] for ring in _rings(part)]
    if kind not in ("Polygon", "MultiPolygon"):
        return []
    rings = []
    for polygon in [geometry["coordinates"]] if kind == "Polygon" else geometry["coordinates"]:
        for at, points in enumerate(polygon):
            ring = np.asarray_chkfinite(points, float)[:, :2]
            rings.append(ring if (_area(ring) > 0) == (at == 0) else ring[::-1])
    return rings


@lru_cache(maxsize=1)
def _shapes(content: bytes) -> list[_Shape]:
    shapes = []
    for feature in json.loads(content)["features"]:
        properties = ({"id": feature["id"]} if "id" in feature else {}) | (
            feature.get("properties") or {}
        )
        if rings := _rings(feature["geometry"]):
            shapes.append(_Shape({key: _label(item) for key, item in properties.items()}, rings))
    return shapes


def _read(path: Path) -> list[_Shape]:
    try:
        return _shapes(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.", "map") from None
    except ValueError, LookupError, TypeError, AttributeError, RecursionError:
        raise InputError(
            f"{path.name} is not a GeoJSON FeatureCollection. Export the regions in that format.",
            "map",
        ) from None


def _key(path: Path, shapes: list[_Shape], key: str | None, regions: Sequence[str]) -> str:
    values: dict[str, set[str]] = {}
    for shape in shapes:
        for name, value in shape.properties.items():
            values.setdefault(name, set()).add(value)
    if key is not None and key not in values:
        raise InputError(f"{path.name} has no property {key!r}. {choices(key, values)}", "map_key")
    labels = set(map(_label, regions))
    matches = {name: values[name] & labels for name in ([key] if key else values)}
    best = [name for name in matches if len(matches[name]) == max(map(len, matches.values()))]
    if not best or not matches[best[0]]:
        raise InputError(
            f"no polygon in {path.name} has a{f' {key!r}' if key else ''} property that matches a "
            f"region such as {listed(map(repr, regions[:3]))}. Its properties are: "
            f"{listed(values) or 'none'}. Check `regions` and `map_key`.",
            "map",
        )
    # Two numberings can both match, and still put the regions in different places.
    if len({tuple(shape.properties.get(name) for shape in shapes) for name in best}) > 1:
        raise InputError(
            f"the properties {listed(map(repr, best))} of {path.name} match the regions equally "
            "well, but disagree. Name the right one as `map_key`.",
            "map",
        )
    return best[0]


def outlines(
    path: Path, key: str | None, regions: Sequence[str]
) -> tuple[list[dict[str, Any]], list[str]]:
    """The map's panels, the main one first, and the regions that have no shape."""
    shapes = _read(path)
    key = _key(path, shapes, key, regions)
    position = {_label(name): at for at, name in enumerate(regions)}
    region = np.array([position.get(shape.properties.get(key, "?"), -1) for shape in shapes])
    rings = [shape.rings for shape in shapes]
    everything = np.concatenate([ring for shape in rings for ring in shape])
    degrees = bool((np.abs(everything).max(axis=0) <= [360.5, 90.5]).all())
    if degrees:
        rings = _unwrapped(rings, everything[:, 0])
    groups = [group for group in _neighbourhoods(rings) if (region[group] >= 0).any()]
    if len(groups) > 1 + MOST_INSETS or 2 * len(groups[0]) <= sum(map(len, groups)):
        groups = [np.concatenate(groups)]
    panels = [
        _panel([rings[at] for at in group], region[group], degrees, INSET_GRID if inset else GRID)
        for inset, group in enumerate(groups)
    ]
    drawn = set(region.tolist())
    return panels, [name for at, name in enumerate(regions) if at not in drawn]


def _unwrapped(shapes: list[list[Array]], longitudes: Array) -> list[list[Array]]:
    """Cut the globe at the widest empty stretch, so that nothing is split at 180°."""
    used = np.unique(np.floor(longitudes % 360))
    gaps = np.diff(used, append=used[0] + 360)
    if gaps.max() < 360 - HEMISPHERE:
        return shapes
    cut = used[gaps.argmax()] + gaps.max() / 2
    return [[np.column_stack([(r[:, 0] - cut) % 360, r[:, 1]]) for r in rings] for rings in shapes]


def _neighbourhoods(shapes: list[list[Array]]) -> list[Array]:
    """Groups of shapes that lie near one another, the most numerous first."""
    points = [np.concatenate(rings) for rings in shapes]
    boxes = np.array([(part.min(axis=0), part.max(axis=0)) for part in points])
    boxes -= boxes.min(axis=(0, 1))
    cells = (boxes * (COARSE_GRID / (boxes.max() or 1))).astype(int)
    covered = np.zeros((COARSE_GRID + 1,) * 2, bool)
    for (left, bottom), (right, top) in cells:
        covered[left : right + 1, bottom : top + 1] = True
    group = label(covered, np.ones((3, 3)))[0][cells[:, 0, 0], cells[:, 0, 1]]
    return sorted((np.flatnonzero(group == at) for at in np.unique(group)), key=len, reverse=True)


def _equal_area(points: Array) -> Array:
    """Lambert's azimuthal projection about the points' middle."""
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    east, north = np.radians(points - [middle[0], 0]).T
    centre = np.radians(middle[1])
    outward = np.cos(north) * np.cos(east)
    stretch = np.sqrt(2 / (1 + np.sin(centre) * np.sin(north) + np.cos(centre) * outward))
    up = np.cos(centre) * np.sin(north) - np.sin(centre) * outward
    return stretch[:, None] * np.column_stack([np.cos(north) * np.sin(east), up])


def _panel(shapes: list[list[Array]], region: Array, degrees: bool, grid: int) -> dict[str, Any]:
    """Snapped points, where each ring starts, and the region of each ring, or −1."""
    rings = [ring for shape in shapes for ring in shape]
    points = np.concatenate(rings)
    if degrees and np.ptp(points[:, 0]) < HEMISPHERE:
        points = _equal_area(points)
    points = points - points.min(axis=0)
    points = np.round(points * (grid / (points.max() or 1))).astype(np.int16)
    starts = np.cumsum([0, *map(len, rings[:-1])])
    moved = np.append(True, np.diff(points, axis=0).any(axis=1))
    moved[starts] = True
    return {
        "points": points[moved],
        "starts": np.cumsum(moved)[starts] - 1,
        "regions": np.repeat(region, list(map(len, shapes))),
    }
