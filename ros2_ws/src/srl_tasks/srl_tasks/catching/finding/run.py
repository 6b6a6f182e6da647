"""Labels a recording: finds its throws, and writes their touchdowns, flights and sheet."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from srl_common import images
from srl_common.errors import SrlError
from srl_common.files import atomic_write, refuse_existing
from srl_data.sources.base import Recording
from srl_data.sources.recordings import is_pictures, open_recording
from srl_tasks.catching.finding.blobs import Blobs, find_blobs
from srl_tasks.catching.finding.calibrating import Calibration, calibrate
from srl_tasks.catching.finding.flights_file import FittedThrow, FlightsFile, flights_path
from srl_tasks.catching.finding.floor import Floor
from srl_tasks.catching.finding.judging import NO_THROWS, Finding, judge
from srl_tasks.catching.finding.lens import read_lens
from srl_tasks.catching.finding.marker import Stills, dictionary_named, find_marker
from srl_tasks.catching.finding.physics import Setup
from srl_tasks.catching.finding.releases import Releases
from srl_tasks.catching.finding.settings import LabelSettings
from srl_tasks.catching.finding.sheet import Sheet


def label(source: Path, out: Path, settings: LabelSettings, overwrite: bool) -> dict[str, Any]:
    """Without a throw, it writes only the sheet, and raises."""
    if out.suffix.lower() != '.csv':
        raise SrlError(f'cannot write {out}: name a .csv file')
    sheet_path = out.with_suffix('.sheet.png')
    refuse_existing(out, overwrite, [source])
    if out.parent.resolve() == source.resolve() and is_pictures(source):
        raise SrlError(f'the sheet would join the pictures in {source}: write {out.name} elsewhere')
    with open_recording(source, settings.topic, settings.rate_hz) as recording:
        blobs, floor, cameras = _watch(recording, settings)
        found = calibrate(blobs, floor, cameras, settings.plane_height_m)
        findings = judge(found, settings.plane_height_m, settings.max_error_m)
        sheet, releases = Sheet(found, findings), Releases(found, findings)
        _look_again(recording, sheet, releases)
    findings = releases.findings
    sheet.write(sheet_path, findings)
    throws = [finding for finding in findings if not finding.reason]
    if not throws:
        reasons = Counter(finding.reason for finding in findings)
        seen = '; '.join(f'{count} times, {reason}' for reason, count in reasons.items())
        raise SrlError(
            f'{source} shows no throw (of what moves: {seen or "nothing is small and in an arc"}): '
            f'see {sheet_path}. The camera must be still, and see the ball fly and land'
        )
    flights = FlightsFile(
        setup=found.setup,
        landing_height_m=max(settings.plane_height_m, found.setup.radius_m),
        y_sign=-1 if floor.is_mirrored else 1,
        step_s=found.blobs.step_s,
        throws=tuple(_fitted(found.blobs, throw) for throw in throws),
    )
    flights.write(flights_path(out))
    _write_labels(out, throws, flights.y_sign)
    files = {'labels': str(out), 'sheet': str(sheet_path), 'flights': str(flights_path(out))}
    return _account(found, findings) | {'losses': recording.losses} | files


def _watch(recording: Recording, settings: LabelSettings) -> tuple[Blobs, Floor, list[Setup]]:
    """What can be refused without reading all the frames is refused first."""
    height, width = next(recording.frames())[1].shape[:2]
    size_px, stills = (width, height), Stills()
    lens = read_lens(recording, settings.camera_info, size_px)
    frames = tqdm(recording.frames(), 'Watching', unit=' frames', disable=None, delay=1)
    if settings.floor_point:
        floor = Floor.of_points(np.array(settings.floor_point), size_px)
        cameras = floor.cameras(lens, size_px)
        return find_blobs(frames), floor, cameras
    if settings.dictionary:
        dictionary_named(settings.dictionary)
    blobs = find_blobs(stills.taken_from(frames))
    marker = find_marker(stills.pictures, settings.dictionary, settings.marker_id)
    floor = Floor.of_marker(marker, settings.marker_size_m, size_px)
    return blobs, floor, floor.cameras(lens, size_px)


def _look_again(recording: Recording, *viewers: Sheet | Releases) -> None:
    """Decodes only the frames that they want."""
    for stamp_s, image in recording.undecoded_frames():
        if any(stamp_s in viewer.wanted for viewer in viewers):
            with suppress(images.BrokenFrame):
                rgb = images.decode(image, recording.bits)
                for viewer in viewers:
                    viewer.see(stamp_s, rgb)


def _fitted(blobs: Blobs, finding: Finding) -> FittedThrow:
    assert finding.flight
    members = finding.members
    sightings = blobs.recorded_s[blobs.frame[members]], blobs.time_s[members], blobs.pixel[members]
    return FittedThrow(
        release_s=finding.release_s,
        touchdown_s=finding.touchdown_s,
        landing_m=(finding.landing_m[0], finding.landing_m[1]),
        epoch_s=finding.flight.epoch_s,
        state=tuple(finding.flight.state.tolist()),
        sightings=np.column_stack(sightings).round(5).tolist(),
    )


def _write_labels(path: Path, throws: list[Finding], y_sign: int) -> None:
    lines = ['throw,time_s,x_m,y_m,release_s,error_m']
    for row, throw in enumerate(throws, 1):
        x, y, _ = throw.landing_m
        numbers = throw.touchdown_s, x, y_sign * y, throw.release_s, throw.error_m
        lines.append(','.join([str(row), *(f'{number:.4f}' for number in numbers)]))
    with atomic_write(path) as file:
        file.write('\n'.join([*lines, '']).encode())


def _account(found: Calibration, findings: list[Finding]) -> dict[str, Any]:
    blobs, setup, floor = found.blobs, found.setup, found.floor
    throws = [finding for finding in findings if not finding.reason]
    left_out: dict[str, list[float]] = {}
    for finding in findings:
        if finding.reason not in ('', *NO_THROWS):
            since_s = float(finding.release_s - blobs.stamps_s[0])
            left_out.setdefault(finding.reason, []).append(round(since_s, 2))
    side_m = float(np.linalg.norm(floor.places[0] - floor.places[1]))
    x, y, z = setup.position_m
    return {
        'throws': len(throws),
        'left_out_at_s': left_out,
        'other_motions': dict(Counter(f.reason for f in findings if f.reason in NO_THROWS)),
        'flight_s': round(float(np.median([t.touchdown_s - t.release_s for t in throws])), 2),
        'error_m': round(float(np.mean([throw.error_m for throw in throws])), 3),
        'ball_diameter_m': round(2 * setup.radius_m, 3),
        'field': floor.name,
        'marker_size_m': round(side_m, 3) if floor.is_marker else None,
        'bounces_on_the_floor': int(found.bounces),
        'camera': {
            'position_m': [round(each, 3) for each in (x, -y if floor.is_mirrored else y, z)],
            'focal_px': round(setup.lens.focal_px[0], 1),
            'lens': 'as calibrated' if setup.lens.is_calibrated else 'fitted to the throws',
            'noise_px': round(setup.noise_px, 2),
            'jitter_s': round(setup.jitter_s, 4),
        },
    }
