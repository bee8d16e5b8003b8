"""The patches of a frame that stand out from the background, and the bodies in them."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from slowsight.core.jit import jit
from slowsight.readers.recording import Pixels

# A body is a row of these fields, in the pixels of the reduced frame. LEVEL is the brightness of its core, which is
# the part that stands out more than its mean, and FLOOR is the background's brightness under the core. CUT is the
# number of its pixels that are on the picture's border.
X, Y, LENGTH, AXIS, WIDTH, AREA, LEVEL, FLOOR, CUT = range(9)
FIELDS = 9
# A pixel of a body is a row of these fields.
POINT_X, POINT_Y, POINT_WEIGHT, POINT_LEVEL, POINT_FLOOR = range(5)
_POINT_FIELDS = 5

# The states of a pixel while blobs are found. A pixel that has been visited is set back to empty.
_EMPTY, _STANDS_OUT, _NEAR_BODY, _IN_BODY = range(4)
# The variance of the positions within one pixel.
_PIXEL_VARIANCE = 1 / 12
# An ellipse's axis is this many standard deviations of its pixels' positions.
_DEVIATIONS_PER_AXIS = 4
# Sums start at this value, so that a body with no weight divides by something.
_TINY = 1e-9


class BlobRule(NamedTuple):
    """How bodies are measured."""

    # A pixel's weight is its contrast in thresholds, times the slope, less the offset, and at most 1. It rises from
    # near 0 at the threshold, so that a body's outline can move by less than a pixel.
    weight_slope: int = 2
    weight_offset: float = 1.9
    # Pixels. A body continues across a line this wide against which it cannot be seen, such as a bar of a lid.
    widest_blind_line: int = 3
    # A share of a body's thickness. Thinner parts, such as a tail, legs or a cable, are not the body.
    thinnest_part: float = 0.5
    # Rounds of expectation–maximisation when a blob is split.
    split_rounds: int = 6
    # A limit on the negative log density of a pixel, so that a pixel far from every body still has a share.
    most_surprisal: float = 200.0
    # A factor on a body's ellipse. In a blob that holds other things too, the pixels beyond it are those things.
    window: float = 1.25


BLOBS = BlobRule()


class Thresholds(NamedTuple):
    """For each pixel, how much darker or brighter than the background it must be, and if a subject may not show."""

    darker: Pixels
    brighter: Pixels
    is_blind: Pixels

    @classmethod
    def of_one_sign(cls, sign: int, threshold: float, is_searched: Pixels) -> "Thresholds":
        """Return one threshold for all the searched pixels: for brighter ones if ``sign`` is 1, or darker ones."""
        limits = np.where(is_searched, threshold, np.inf).astype(np.float32)
        never = np.full_like(limits, np.inf)
        is_blind = np.zeros(limits.shape, bool)
        return cls(never, limits, is_blind) if sign > 0 else cls(limits, never, is_blind)


class Blobs(NamedTuple):
    """Each blob of a frame as one body, the pixels of all the bodies, and where each body's pixels start and stop."""

    bodies: Pixels
    points: Pixels
    starts: Pixels

    def points_of(self, number: int) -> Pixels:
        return self.points[self.starts[number] : self.starts[number + 1]]


def find(
    contrast: Pixels,
    background: Pixels,
    thresholds: Thresholds,
    trim: int,
    least_area: float,
    rows: Pixels | None = None,
) -> Blobs:
    """Return a frame's blobs, less their parts that are thinner than 2·trim + 1 pixels.

    A short thin part, such as a waist, holds a blob together. With a mask of ``rows``, only those rows are searched.
    """
    if rows is None:
        rows = np.ones(len(contrast), bool)
    return Blobs(*_find(contrast, background, *thresholds, trim, float(least_area), rows))


def trim_for(thickness: float) -> int:
    """Return the trim that suits a body of this thickness."""
    return max(0, int((BLOBS.thinnest_part * thickness - 1) / 2))


def thickness_of(points: Pixels) -> float:
    """Return the diameter of the largest disc that fits in a blob."""
    rows, columns = pixels_of(points)
    mask = np.zeros((np.ptp(rows) + 3, np.ptp(columns) + 3), bool)
    mask[rows - rows.min() + 1, columns - columns.min() + 1] = True
    return float(2 * ndimage.distance_transform_edt(mask).max() - 0.5)


def pixels_of(points: Pixels) -> tuple[Pixels, Pixels]:
    """Return the rows and columns of a blob's pixels, which index a picture."""
    return points[:, POINT_Y].astype(np.int64), points[:, POINT_X].astype(np.int64)


@jit
def column_summary(table: Pixels, column: int) -> tuple[float, float, float]:
    """Return a column's least value, its greatest and its sum. Numba takes seconds to compile NumPy's reductions."""
    least = np.inf
    greatest = -np.inf
    total = 0.0
    for row in range(len(table)):
        value = np.float64(table[row, column])
        least = min(least, value)
        greatest = max(greatest, value)
        total += value
    return least, greatest, total


@jit
def _bounds(points: Pixels, margin: int) -> tuple[int, int, int, int]:
    """Return the top, left, height and width of the box around a blob's pixels, with a margin."""
    top, bottom, _ = column_summary(points, POINT_Y)
    left, right, _ = column_summary(points, POINT_X)
    extra = 2 * margin + 1
    return int(top) - margin, int(left) - margin, int(bottom - top) + extra, int(right - left) + extra


@jit
def _find(
    contrast: Pixels,
    background: Pixels,
    darker: Pixels,
    brighter: Pixels,
    is_blind: Pixels,
    trim: int,
    least_area: float,
    rows: Pixels,
) -> tuple[Pixels, Pixels, Pixels]:
    margin = max(2 * trim, BLOBS.widest_blind_line) + 1  # With empty pixels all round, no neighbour is out of bounds.
    state, row_counts = _thresholded(contrast, darker, brighter, margin, rows)
    standing_out = _pixels_standing_out(state, row_counts, margin)
    _fill_blind_lines(state, standing_out, is_blind, margin)
    pixels, starts = _pieces(state, standing_out, trim, least_area)

    points = np.empty((starts[-1], _POINT_FIELDS), np.float32)
    for n in range(len(points)):
        y = pixels[n, 0] - margin
        x = pixels[n, 1] - margin
        value = contrast[y, x]
        strength = value / brighter[y, x] if value > 0 else -value / darker[y, x]
        points[n, POINT_X] = x
        points[n, POINT_Y] = y
        points[n, POINT_WEIGHT] = min(BLOBS.weight_slope * strength - BLOBS.weight_offset, 1.0) if strength > 1 else 1.0
        points[n, POINT_LEVEL] = background[y, x] + value
        points[n, POINT_FLOOR] = background[y, x]

    height, width = contrast.shape
    bodies = np.zeros((len(starts) - 1, FIELDS))
    for n in range(len(bodies)):
        body_points = points[starts[n] : starts[n + 1]]
        _soften_trim(body_points, trim)
        _fit_ellipse(body_points, np.ones(len(body_points)), bodies[n])
        for point in body_points:
            bodies[n, CUT] += not (0 < point[POINT_X] < width - 1 and 0 < point[POINT_Y] < height - 1)
    return bodies, points, starts


@jit
def trimmed(points: Pixels, trim: int) -> tuple[Pixels, Pixels]:
    """Return the body and pixels of the stoutest piece that a trim leaves of a blob, or of all if it leaves none."""
    top, left, height, width = _bounds(points, 2 * trim + 1)
    state = np.zeros((height, width), np.uint8)
    numbers = np.empty((height, width), np.int64)
    standing_out = []
    for n in range(len(points)):
        y = int(points[n, POINT_Y]) - top
        x = int(points[n, POINT_X]) - left
        state[y, x] = _STANDS_OUT
        numbers[y, x] = n
        standing_out.append((y, x))
    pixels, starts = _pieces(state, standing_out, trim, 1.0)

    body = np.zeros(FIELDS)
    _fit_ellipse(points, np.ones(len(points)), body)
    kept = points
    greatest_girth = 0.0
    for number in range(len(starts) - 1):
        piece = np.empty((starts[number + 1] - starts[number], _POINT_FIELDS), np.float32)
        for n in range(len(piece)):
            point = numbers[pixels[starts[number] + n, 0], pixels[starts[number] + n, 1]]
            for field in range(_POINT_FIELDS):
                piece[n, field] = points[point, field]
        piece_body = np.zeros(FIELDS)
        _soften_trim(piece, trim)
        _fit_ellipse(piece, np.ones(len(piece)), piece_body)
        girth = piece_body[AREA] / piece_body[LENGTH]
        if girth > greatest_girth:
            body, kept, greatest_girth = piece_body, piece, girth
    return body, kept


@jit
def _thresholded(
    contrast: Pixels, darker: Pixels, brighter: Pixels, margin: int, rows: Pixels
) -> tuple[Pixels, Pixels]:
    """Return the state of every pixel, within a margin, and how many pixels stand out in each row."""
    height, width = contrast.shape
    state = np.zeros((height + 2 * margin, width + 2 * margin), np.uint8)
    row_counts = np.zeros(height, np.int64)
    for y in range(height):
        if not rows[y]:
            continue
        contrast_row = contrast[y]
        darker_row = darker[y]
        brighter_row = brighter[y]
        state_row = state[y + margin, margin:]
        count = 0
        for x in range(width):
            # True is _STANDS_OUT. A loop with no branch vectorises.
            stands_out = (contrast_row[x] > brighter_row[x]) | (-contrast_row[x] > darker_row[x])
            state_row[x] = stands_out
            count += stands_out
        row_counts[y] = count
    return state, row_counts


@jit
def _pixels_standing_out(state: Pixels, row_counts: Pixels, margin: int) -> list[tuple[int, int]]:
    """Return the y and x of the pixels that stand out. Each row is read only until its count is reached."""
    pixels = []
    for y in range(margin, len(row_counts) + margin):
        x = margin
        remaining = row_counts[y - margin]
        while remaining:
            if state[y, np.uint64(x)]:  # An unsigned index needs no check for being negative.
                pixels.append((y, x))
                remaining -= 1
            x += 1
    return pixels


@jit
def _fill_blind_lines(state: Pixels, pixels: list[tuple[int, int]], is_blind: Pixels, margin: int) -> None:
    """Let a short run of blind pixels stand out if it lies between two pixels that do, across or down."""
    height, width = is_blind.shape
    for n in range(len(pixels)):
        y, x = pixels[n]
        for down in range(2):
            across = 1 - down
            for step in range(1, BLOBS.widest_blind_line + 2):
                i = y + step * down
                j = x + step * across
                if state[i, j] != _EMPTY:
                    for between in range(1, step):
                        state[y + between * down, x + between * across] = _STANDS_OUT
                        pixels.append((y + between * down, x + between * across))
                    break
                if i - margin >= height or j - margin >= width or not is_blind[i - margin, j - margin]:
                    break


@jit
def _mark_bodies(state: Pixels, pixels: list[tuple[int, int]], trim: int) -> None:
    """Mark every square of 2·trim + 1 pixels that stands out whole, as an opening does, and what stands out near it.

    Squares are taken across and then down, so the work for a pixel grows with the trim, and not with its square.
    """
    is_filled_across = np.zeros(state.shape, np.uint8)
    for y, x in pixels:
        is_filled = True
        for j in range(x - trim, x + trim + 1):
            is_filled &= state[y, j] != _EMPTY
        is_filled_across[y, x] = is_filled

    near = 2 * trim + 1 if trim else 0
    marks_across = np.zeros(state.shape, np.uint8)
    for y, x in pixels:
        is_filled = True
        for i in range(y - trim, y + trim + 1):
            is_filled &= is_filled_across[i, x] != 0
        if is_filled:
            for j in range(x - near, x + near + 1):
                marks_across[y, j] = max(marks_across[y, j], _IN_BODY if abs(j - x) <= trim else _NEAR_BODY)

    for y, x in pixels:
        for i in range(y - near, y + near + 1):
            mark = min(marks_across[i, x], _IN_BODY if abs(i - y) <= trim else _NEAR_BODY)
            state[y, x] = max(state[y, x], mark)


@jit
def _pieces(state: Pixels, pixels: list[tuple[int, int]], trim: int, least_area: float) -> tuple[Pixels, Pixels]:
    """Trim and flood-fill. Return the y and x of the pixels of the bodies that are large enough, and their starts."""
    _mark_bodies(state, pixels, trim)
    stack = np.empty((len(pixels), 3), np.int64)  # Each entry is y, x and the pixel's state.
    kept = np.empty((len(pixels), 2), np.int64)
    starts = [0]
    for seed_y, seed_x in pixels:
        if state[seed_y, seed_x] != _IN_BODY:
            continue
        stack[0, 0], stack[0, 1], stack[0, 2] = seed_y, seed_x, _IN_BODY
        state[seed_y, seed_x] = _EMPTY
        depth = 1
        end = starts[-1]
        while depth:
            depth -= 1
            y = stack[depth, 0]
            x = stack[depth, 1]
            if stack[depth, 2] == _IN_BODY:
                kept[end, 0], kept[end, 1] = y, x
                end += 1
            for i in range(y - 1, y + 2):
                for j in range(x - 1, x + 2):
                    if state[i, j] >= _NEAR_BODY:
                        stack[depth, 0], stack[depth, 1], stack[depth, 2] = i, j, state[i, j]
                        state[i, j] = _EMPTY
                        depth += 1
        if end - starts[-1] >= max(least_area, 1):  # Otherwise the next blob overwrites these pixels.
            starts.append(end)
    return kept, np.array(starts)


@jit
def _soften_trim(points: Pixels, trim: int) -> None:
    """Lower each pixel's weight to the least in the best square that holds it, as a grey opening does.

    A square then fades in as its last pixel begins to stand out. If it came in whole, the body would jitter.
    """
    if not trim:
        return
    top, left, height, width = _bounds(points, 1)
    weights = np.zeros((height, width), np.float32)
    for point in points:
        weights[int(point[POINT_Y]) - top, int(point[POINT_X]) - left] = point[POINT_WEIGHT]
    # Four turns take the least across and down, and then the greatest, as the least of the negatives.
    for turn in range(4):
        weights = _least_across(weights, trim, -1.0 if turn == 2 else 1.0)
    for point in points:
        point[POINT_WEIGHT] = -weights[int(point[POINT_Y]) - top, int(point[POINT_X]) - left]


@jit
def _least_across(values: Pixels, reach: int, sign: float) -> Pixels:
    """Return the least of ``sign`` times the values within reach along each row, with rows and columns swapped."""
    height, width = values.shape
    swapped = np.empty((width, height), np.float32)
    for y in range(height):
        for x in range(width):
            least = np.inf
            for j in range(max(x - reach, 0), min(x + reach + 1, width)):
                least = min(least, sign * values[y, j])
            swapped[x, y] = least
    return swapped


@jit
def _fit_ellipse(points: Pixels, shares: Pixels, body: Pixels) -> None:
    """Fill in ``body`` with the ellipse that has the same moments as these shares of the pixels."""
    total_weight = area = total_contrast = _TINY
    sum_x = sum_y = sum_xx = sum_xy = sum_yy = 0.0
    for n in range(len(points)):
        weight = shares[n] * points[n, POINT_WEIGHT]
        x = points[n, POINT_X]
        y = points[n, POINT_Y]
        total_weight += weight
        area += shares[n]
        total_contrast += shares[n] * abs(points[n, POINT_LEVEL] - points[n, POINT_FLOOR])
        sum_x += weight * x
        sum_y += weight * y
        sum_xx += weight * x * x
        sum_xy += weight * x * y
        sum_yy += weight * y * y
    mean_x = sum_x / total_weight
    mean_y = sum_y / total_weight
    variance_x = sum_xx / total_weight - mean_x * mean_x + _PIXEL_VARIANCE
    covariance = sum_xy / total_weight - mean_x * mean_y
    variance_y = sum_yy / total_weight - mean_y * mean_y + _PIXEL_VARIANCE

    # The variances along and across the axis are the eigenvalues of the covariance matrix.
    mean_variance = (variance_x + variance_y) / 2
    half_difference = math.hypot((variance_x - variance_y) / 2, covariance)
    body[X] = mean_x
    body[Y] = mean_y
    body[AREA] = area
    body[LEVEL], body[FLOOR] = _core(points, shares, total_contrast / area)
    body[LENGTH] = _DEVIATIONS_PER_AXIS * math.sqrt(mean_variance + half_difference)
    body[WIDTH] = _DEVIATIONS_PER_AXIS * math.sqrt(max(mean_variance - half_difference, _PIXEL_VARIANCE))
    body[AXIS] = math.atan2(2 * covariance, variance_x - variance_y) / 2


@jit
def _core(points: Pixels, shares: Pixels, mean_contrast: float) -> tuple[float, float]:
    """Return the mean level and floor of the pixels that stand out at least as much as the mean, less its rounding."""
    area = _TINY
    level = floor = 0.0
    for n in range(len(points)):
        if abs(points[n, POINT_LEVEL] - points[n, POINT_FLOOR]) > mean_contrast - 1:
            area += shares[n]
            level += shares[n] * points[n, POINT_LEVEL]
            floor += shares[n] * points[n, POINT_FLOOR]
    return level / area, floor / area


@jit
def split(points: Pixels, guess: Pixels, likeness: Pixels, is_cluttered: bool) -> tuple[Pixels, float]:
    """Share a blob's pixels among bodies of known length and width. Return the bodies and their mean log density.

    It is expectation–maximisation for a mixture of Gaussians, which may move and turn but keep their shapes. A body
    takes each pixel as far as its row of ``likeness`` says. In a cluttered blob it takes only those in its window.
    There, a pixel inside several outlines counts in full for each, or they would push each other into the clutter.
    """
    bodies = guess.copy()
    densities = np.empty((len(guess), len(points)))
    shares = np.empty(len(points))
    edge = _DEVIATIONS_PER_AXIS**2 / 8
    most_surprisal = edge * BLOBS.window**2 if is_cluttered else BLOBS.most_surprisal
    least_density = math.exp(-most_surprisal)
    edge_density = math.exp(-edge)
    for _ in range(BLOBS.split_rounds):
        totals = np.zeros(len(points))
        for k in range(len(bodies)):
            cos = math.cos(bodies[k, AXIS])
            sin = math.sin(bodies[k, AXIS])
            for n in range(len(points)):
                dx = points[n, POINT_X] - bodies[k, X]
                dy = points[n, POINT_Y] - bodies[k, Y]
                along = (dx * cos + dy * sin) / guess[k, LENGTH]
                across = (dy * cos - dx * sin) / guess[k, WIDTH]
                surprisal = 4 * edge * (along**2 + across**2)
                densities[k, n] = math.exp(-surprisal) if surprisal < most_surprisal else least_density
                totals[n] += densities[k, n]
        for k in range(len(bodies)):
            own_area = 0.0
            for n in range(len(points)):
                is_outside = is_cluttered and densities[k, n] <= least_density
                shares[n] = 0.0 if is_outside else likeness[k, n] * densities[k, n] / totals[n]
                own_area += shares[n]
                if is_cluttered and densities[k, n] > edge_density:
                    shares[n] = likeness[k, n]
            if own_area > 1:
                _fit_ellipse(points, shares, bodies[k])
                bodies[k, AREA] = own_area
            elif is_cluttered:  # In any other blob, a body with less than one pixel stays where it is.
                bodies[k, AREA] = 0
    log_density = 0.0
    for total in totals:
        log_density += math.log(total)
    return bodies, log_density / len(points)
