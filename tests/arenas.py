"""Generated arenas, with the true pose of each subject: x, y and heading, by frame and subject."""

import numpy as np
from scipy import ndimage


def wandering(seed, frames=150, size=(120, 160), speed=1.5, margin=22):
    """One subject that walks head first, and turns away from the walls."""
    rng, limits = np.random.default_rng(seed), np.array(size[::-1])
    place, heading, turn, poses = rng.uniform(margin, limits - margin), rng.uniform(-3, 3), 0, []
    for _ in range(frames):
        poses.append([*place, heading])
        turn = 0.8 * turn + rng.normal(0, 0.03)
        if (np.abs(place + 8 * _unit(heading) - limits / 2) > limits / 2 - margin).any():
            turn = 0.25 * np.sign(np.sin(np.arctan2(*(limits / 2 - place)[::-1]) - heading))
        heading += turn
        place = place + speed * _unit(heading)
    return np.array(poses)[:, None]


def straight(start, end, frames):
    heading = np.arctan2(end[1] - start[1], end[0] - start[0])
    return np.column_stack([np.linspace(start, end, frames), np.full(frames, heading)])[:, None]


def _unit(angle):
    return np.array([np.cos(angle), np.sin(angle)])


def filmed(
    poses, size=(120, 160), floor=60, levels=200, lengths=20, tail=0, texture=10, noise=2, seed=0, head=True, width=0.4
):
    """Oval subjects on a mottled floor. A pose of NaN is not drawn. The head is a stronger spot at the front."""
    rng = np.random.default_rng(seed)
    ground = ndimage.gaussian_filter(rng.normal(size=size), 2)
    frames = np.repeat([floor + texture * ground / ground.std()], len(poses), axis=0)
    y, x = np.indices(size)
    levels, lengths = (np.broadcast_to(each, poses.shape[1]) for each in (levels, lengths))
    for frame, subjects in zip(frames, poses, strict=True):
        for (cx, cy, heading), level, length in zip(subjects, levels, lengths, strict=True):
            if np.isnan(cx):
                continue
            reach = length * (0.6 + tail) + 2
            near = np.s_[max(int(cy - reach), 0) : int(cy + reach) + 1, max(int(cx - reach), 0) : int(cx + reach) + 1]
            local = ((x[near] - cx) + 1j * (y[near] - cy)) * np.exp(-1j * heading) / length
            cover = np.clip((1 - np.hypot(local.real / 0.5, local.imag / (width / 2))) * width / 2 * length + 0.5, 0, 1)
            if tail:
                behind = (local.real < 0) & (local.real > -0.5 - tail)
                cover = np.maximum(cover, behind * np.clip((0.035 - np.abs(local.imag)) * length + 0.5, 0, 1))
            shade = level - 0.2 * (level - floor) * (head & (local.real < 0.2))
            frame[near] += cover * (shade - frame[near])
    return np.clip(np.rint(frames + rng.normal(0, noise, frames.shape)), 0, 255).astype(np.uint8)


def with_worm(frames, poses, length=70, thickness=4, level=45):
    """The frames with a thin subject drawn in, whose bends run from its head to its tail."""
    frames, along = frames.astype(float), np.linspace(-0.5, 0.5, 2 * length)
    for time, (frame, (x, y, heading)) in enumerate(zip(frames, poses[:, 0], strict=True)):
        line = length * (along + 0.13j * np.sin(3 * np.pi * along + 0.4 * time))
        line, beside = x + 1j * y + (line - line.mean()) * np.exp(1j * heading), np.ones(frame.shape, bool)
        beside[np.rint(line.imag).astype(int), np.rint(line.real).astype(int)] = False
        frame += np.clip(thickness / 2 + 0.5 - ndimage.distance_transform_edt(beside), 0, 1) * (level - frame)
    return frames.astype(np.uint8)


def errors(store, name, poses):
    """Each subject's distances from, and angles to, the one track that is nearest to it over the whole clip."""
    tracks = np.stack([store.track(f"{name}:{n}")[["x", "y", "heading"]] for n in range(poses.shape[1])], axis=1)
    distances = np.linalg.norm(tracks[:, None, :, :2] - poses[:, :, None, :2], axis=3)
    nearest = np.nan_to_num(distances, nan=50).mean(axis=0).argmin(axis=1)
    angles = np.abs(np.angle(np.exp(1j * (tracks[:, nearest, 2] - poses[..., 2]))))
    return distances[:, np.arange(len(nearest)), nearest], np.degrees(angles)
