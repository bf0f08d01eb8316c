"""A flight as a still PNG or an animated GIF."""

import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from swarm.common.errors import InputError
from swarm.common.outputs import replacing
from swarm.report.page import GRAY, VERMILION, drone_color
from swarm.report.scene import FlightScene
from swarm.world.records import Array

WIDTH, MAX_HEIGHT, CAPTION = 800, 560, 32  # pixels
FRAMES = 100
FRAME_MS, LAST_FRAME_MS = 80, 1500
DETAILED = 300  # drones; more are drawn as dots
NAMED = 20  # drones
_ZOOM = 2  # drawn this many times as large, then shrunk, for smooth edges


def check_picture(path: Path | None) -> None:
    """Refuse a file name that ends in neither .png nor .gif."""
    if path and path.suffix.lower() not in (".png", ".gif"):
        raise InputError(f"{path}: a picture's name must end in .png or .gif")


def draw_picture(scene: FlightScene, caption: str, path: Path) -> None:
    """Save the whole flight as a GIF, or its tracks and its closest approach as a PNG."""
    canvas, (start, end), gaps = _Canvas(scene, caption), scene.tracks.span, scene.tracks.gaps
    with replacing(path) as scratch:
        if path.suffix.lower() == ".png":
            tight = np.isfinite(gaps["gap"]).any()
            time = gaps["time"][gaps["gap"].argmin()] if tight else end
            canvas.frame(time, end).save(scratch, "PNG")
            return
        times = np.linspace(start, end, min(FRAMES, 1 + round((end - start) * 10)))
        palette = canvas.frame((start + end) / 2, end).quantize(96, Image.Quantize.FASTOCTREE)
        first, *rest = (
            canvas.frame(time, time).quantize(palette=palette, dither=Image.Dither.NONE)
            for time in times
        )
        durations = [FRAME_MS] * len(rest) + [LAST_FRAME_MS]
        first.save(scratch, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)


class _Canvas:
    """Draws frames over a background of what never moves."""

    def __init__(self, scene: FlightScene, caption: str) -> None:
        self.scene = scene
        low, high = scene.extent()
        scale = min(np.array([WIDTH, MAX_HEIGHT]) / (high - low))
        height = max(round((high - low)[1] * scale), 160)
        self.scale, self.center = scale * _ZOOM, (low + high) / 2
        self.middle = np.array([WIDTH, height]) * _ZOOM / 2
        self.font = ImageFont.load_default(13 * _ZOOM)
        self.background = Image.new("RGB", (WIDTH * _ZOOM, (height + CAPTION) * _ZOOM), "white")
        self.caption = caption
        draw = ImageDraw.Draw(self.background)
        for x, y, radius in scene.discs:
            draw.ellipse(self._box(x, y, radius * self.scale), "#bbbbbb")
        for polygon in scene.polygons:
            draw.polygon(self._pixels(polygon), "#bbbbbb")
        if scene.fence is not None:
            draw.polygon(self._pixels(scene.fence), None, GRAY, _ZOOM)
        for drone, (x, y) in enumerate(scene.goals if len(scene.names) <= DETAILED else ()):
            if math.isfinite(x):
                draw.rectangle(self._box(x, y, 4 * _ZOOM), None, drone_color(drone), _ZOOM)

    def frame(self, time: float, until: float) -> Image.Image:
        """The drones at `time`, over their tracks up to `until`."""
        scene, image = self.scene, self.background.copy()
        draw = ImageDraw.Draw(image, "RGBA")
        for drone in range(len(scene.names)) if len(scene.names) <= DETAILED else ():
            times, poses = scene.tracks.of(drone)
            points = np.column_stack([poses["x"], poses["y"]])[times <= until]
            for piece in np.split(points, np.flatnonzero(np.isnan(points[:, 0]))):
                if len(line := self._pixels(piece[np.isfinite(piece[:, 0])])) > 2:
                    draw.line(line, drone_color(drone) + "99", _ZOOM + 1)
        flagged = {i for r in scene.events if r.bad and abs(r.time - time) < 0.5 for i in r.drones}
        for drone in range(len(scene.names)):
            self._drone(draw, drone, time, drone in flagged)
        self._caption(draw, time)
        return image.reduce(_ZOOM)

    def _drone(self, draw: ImageDraw.ImageDraw, drone: int, time: float, flagged: bool) -> None:
        scene, color = self.scene, drone_color(drone)
        times, poses = scene.tracks.of(drone)
        if not len(times):
            return
        x, y = (float(np.interp(time, times, poses[axis])) for axis in "xy")
        if math.isnan(x):
            return
        size = max(scene.radii[drone] * self.scale, 1.5 * _ZOOM)
        if len(scene.names) <= DETAILED:
            course = poses["course"][times.searchsorted(time).clip(max=len(times) - 1)]
            cos, sin = scene.radii[drone] * np.array([np.cos(course), np.sin(course)])
            region = scene.hexagon @ [[cos, sin], [-sin, cos]] + [x, y]
            draw.polygon(self._pixels(region), color + "40", color)
        draw.ellipse(self._box(x, y, size), color)
        if flagged:
            draw.ellipse(self._box(x, y, size + 5 * _ZOOM), None, VERMILION, 2 * _ZOOM)
        if len(scene.names) <= NAMED:
            left, top = self._pixels([x, y])
            name = " ".join(scene.names[drone].split())[:24]
            draw.text((left, top - size - 4 * _ZOOM), name, "#222222", self.font, "md")

    def _caption(self, draw: ImageDraw.ImageDraw, time: float) -> None:
        width, top = 2 * self.middle
        level, edge = top + CAPTION * _ZOOM / 2, 10 * _ZOOM
        draw.rectangle((0, top, width, top + CAPTION * _ZOOM), "#f3f5f7")
        draw.text((edge, level), self.caption, "#222222", self.font, "lm")
        draw.text((width - edge, level), f"t = {time:.1f} s", "#222222", self.font, "rm")
        meters = 10.0 ** math.floor(math.log10(width / 6 / self.scale))
        end = width - 10 * edge
        start = end - meters * self.scale
        draw.line((start, level, end, level), "#222222", 2 * _ZOOM)
        draw.text((start - edge / 2, level), f"{meters:g} m", "#222222", self.font, "rm")

    def _pixels(self, points: Array | list) -> list[float]:
        return list(((points - self.center) * [self.scale, -self.scale] + self.middle).ravel())

    def _box(self, x: float, y: float, half: float) -> tuple[float, float, float, float]:
        left, top = self._pixels([x, y])
        return left - half, top - half, left + half, top + half
