import json
import shutil
import sqlite3

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from srl import SrlError, read_frames
from srl.inspection import describe
from srl_data.sources.bags import Bag
from support import recordings as make


def numbers(source, topic=None):
    return [int(rgb[0, 0, 0]) + 256 * int(rgb[0, 0, 1]) for _, rgb in read_frames(source, topic)]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob('*') if path.is_file()}


def test_every_public_bag_gives_its_true_counts_and_colours(samples):
    expected = json.loads((samples / 'expected.json').read_text())
    for name, topics in expected.items():
        if 'video' in topics:
            continue
        found = describe(samples / name)['topics']
        counts = {topic: (facts['type'], facts['count']) for topic, facts in topics.items()}
        assert {topic: (f['type'], f['count']) for topic, f in found.items()} == counts, name
        with Bag(samples / name) as bag:
            strings = bag.of_kind('String', 'Log')
            assert len(list(bag.messages(strings))) == sum(counts[topic][1] for topic in strings)
            assert not bag.losses
        for topic, facts in topics.items():
            if facts['first_frame_mean_rgb']:
                _, rgb = next(read_frames(samples / name, topic))
                assert rgb.shape == (facts['height'], facts['width'], 3)
                np.testing.assert_allclose(
                    rgb.mean((0, 1)), facts['first_frame_mean_rgb'], atol=0.5
                )


@pytest.mark.parametrize(('bag', 'suffix'), [('raw', ''), ('compressed', '/compressed')])
def test_public_bags_keep_red_and_blue_apart(samples, bag, suffix):
    path = samples / f'bags/ros1/{bag}.bag'
    _, rgb = next(read_frames(path, f'/spot/camera/hand_color/image{suffix}'))
    np.testing.assert_allclose(rgb[[277, 310], [495, 260]], [[200, 56, 64], [20, 85, 183]], atol=20)


def test_the_public_video_gives_its_frames_and_their_own_stamps(samples):
    path = samples / 'video/redapple_480p.mov'
    track = np.loadtxt(samples / 'video/redapple_track.csv', delimiter=',', skiprows=1)
    np.testing.assert_allclose(
        [stamp_s for stamp_s, _ in read_frames(path)], track[:, 1], atol=1e-3
    )
    np.testing.assert_allclose(
        next(read_frames(path))[1].mean((0, 1)), [200, 189.1, 182.4], atol=1.5
    )
    assert describe(path)['frames'] == 1299


@pytest.mark.parametrize('kind', ['mcap', 'sqlite3', 'ros1', 'ros1_mcap'])
def test_every_container_reads_as_a_folder_or_a_file_whatever_its_name(tmp_path, kind):
    store = make.ROS1 if 'ros1' in kind else make.ROS2
    messages = [('/camera', make.image(5 + n, make.shade(n), store=store)) for n in range(4)]
    path = make.write_bag(tmp_path / 'plain', messages, kind).rename(tmp_path / 'x #1?.bag')
    assert [stamp_s for stamp_s, _ in read_frames(path)] == [5, 6, 7, 8]
    if path.is_dir():
        (path / 'metadata.yaml').unlink()
        assert numbers(next(path.iterdir())) == numbers(path)
    assert numbers(path, 'camera') == [0, 1, 2, 3]
    assert describe(path)['topics']['/camera']['type'] == 'sensor_msgs/msg/Image'


def test_split_files_read_in_the_order_of_their_numbers(tmp_path):
    (tmp_path / 'split').mkdir()
    for n in range(12):
        part = make.write_bag(
            tmp_path / f'part{n}', [('/camera', make.image(1 + n, make.shade(n)))]
        )
        shutil.move(part / f'part{n}.mcap', tmp_path / 'split' / f'split_{n}.mcap')
    assert numbers(tmp_path / 'split') == list(range(12))


def test_wrong_metadata_hides_no_message_and_a_missing_file_is_reported(tmp_path):
    path = make.write_bag(tmp_path / 'bag', make.camera(0.2), 'sqlite3')
    text = (path / 'metadata.yaml').read_text().replace('msg/Image', 'msg/Other')
    (path / 'metadata.yaml').write_text(text.replace('- bag.db3', '- bag.db3\n  - bag_1.db3'))
    assert numbers(path) == list(range(6))
    assert 'bag_1.db3 is missing' in describe(path)['losses'][0]


@pytest.fixture(scope='module')
def long_bags(tmp_path_factory):
    folder, messages = tmp_path_factory.mktemp('long'), make.camera(5, size=(100, 100))
    return {
        suffix: make.write_bag(folder / kind, messages, kind) / f'{kind}.{suffix}'
        for kind, suffix in (('mcap', 'mcap'), ('sqlite3', 'db3'))
    }


@given(st.floats(0.3, 0.97))
def test_a_cut_mcap_gives_what_is_there_and_reports_the_loss(tmp_path, long_bags, share):
    path = tmp_path / 'cut.mcap'
    whole = long_bags['mcap'].read_bytes()
    path.write_bytes(whole[: int(len(whole) * share)])
    found, facts = numbers(path), describe(path)
    assert found == list(range(len(found)))
    assert len(found) >= 150 * share - 2
    assert facts['topics']['/camera']['count'] == len(found)
    assert 'cut short' in facts['losses'][0]


def test_a_cut_sqlite_file_gives_what_is_there_and_reports_the_loss(tmp_path, long_bags):
    whole, path = long_bags['db3'].read_bytes(), tmp_path / 'cut.db3'
    path.write_bytes(whole[: len(whole) // 2])
    found = numbers(path)
    assert len(found) > 60
    assert found == list(range(len(found)))
    assert 'cut short' in describe(path)['losses'][0]


def test_an_unclosed_sqlite_bag_is_read_with_its_journal_and_left_unchanged(tmp_path, long_bags):
    (tmp_path / 'live.db3').write_bytes(long_bags['db3'].read_bytes())
    database = sqlite3.connect(tmp_path / 'live.db3')
    database.execute('PRAGMA journal_mode = WAL')
    database.execute(
        'INSERT INTO messages (topic_id, timestamp, data) '
        'SELECT topic_id, timestamp, data FROM messages LIMIT 10'
    )
    database.commit()
    (killed := tmp_path / 'killed').mkdir()
    for name in ('live.db3', 'live.db3-wal'):
        shutil.copy(tmp_path / name, killed)
    database.close()
    before = contents(killed)
    assert len(numbers(killed)) == 160
    assert 'not closed' in describe(killed)['losses'][0]
    assert contents(killed) == before


def test_an_unclear_choice_of_topic_lists_the_usable_ones(tmp_path):
    depth = [('/depth', make.image(1, np.zeros((4, 4), np.uint16), '16UC1'))]
    two = make.camera(0.1, topic='/left') + make.camera(0.1, topic='/right')
    path = make.write_bag(tmp_path / 'two', two + depth)
    for topic, cause in ((None, 'one image topic'), ('/lefty', '/lefty'), ('/depth', '16UC1')):
        with pytest.raises(SrlError, match=f'{cause}.*: /left, /right$'):
            numbers(path, topic)
    assert numbers(make.write_bag(tmp_path / 'one', two[:3] + depth)) == [0, 1, 2]
    with pytest.raises(SrlError, match='no usable image topic among: /touchdown'):
        numbers(make.write_bag(tmp_path / 'none', [('/touchdown', make.point(1, 0, 0))]))


def test_unstamped_frames_take_the_time_of_recording(tmp_path, caplog):
    path = make.write_bag(tmp_path / 'bag', [('/camera', make.image(0, make.shade(0)))] * 3)
    stamps_s = [stamp_s - make.EPOCH_S for stamp_s, _ in read_frames(path)]
    assert stamps_s == pytest.approx([0, 1 / 30, 2 / 30], abs=1e-5)
    assert caplog.text.count('no stamps') == 1


def test_a_video_with_a_varying_rate_keeps_its_stamps(tmp_path):
    stamps_s = [0, 0.02, 0.1, 0.13, 0.3]
    path = make.write_video(tmp_path / 'clip.mp4', list(map(make.shade, range(5))), stamps_s)
    assert [stamp_s for stamp_s, _ in read_frames(path)] == pytest.approx(stamps_s)
    assert numbers(path) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize('name', ['notes.bag', 'notes.mp4', 'notes.mcap', 'notes.db3'])
def test_a_file_of_another_kind_is_refused(tmp_path, name):
    (tmp_path / name).write_text('not a recording at all')
    with pytest.raises(SrlError, match=name):
        numbers(tmp_path / name)


@pytest.mark.parametrize('kind', ['mcap', 'sqlite3'])
def test_a_zeroed_part_of_a_split_bag_is_lost_alone(tmp_path, kind):
    path = make.write_bag(tmp_path / 'bag', make.camera(0.2), kind)
    whole = next(path.glob('bag.*'))
    (path / f'bag_1{whole.suffix}').write_bytes(bytes(8192))
    assert numbers(path) == list(range(6))
    assert 'bag_1' in describe(path)['losses'][0]
    whole.write_bytes(bytes(8192))
    with pytest.raises(SrlError, match='not an MCAP'):
        numbers(path)


def test_an_unclosed_part_of_a_split_ros1_bag_is_lost_alone(tmp_path):
    messages = [('/camera', make.image(5 + n, make.shade(n), store=make.ROS1)) for n in range(4)]
    whole = make.write_bag(tmp_path / 'run_0.bag', messages, 'ros1').read_bytes()
    (tmp_path / 'run_1.bag.active').write_bytes(whole[: len(whole) // 2])
    assert numbers(tmp_path) == [0, 1, 2, 3]
    assert 'rosbag reindex' in describe(tmp_path)['losses'][0]


@pytest.mark.parametrize('kind', ['mcap', 'cut mcap', 'sqlite3', 'ros1'])
def test_inspect_shows_how_long_after_their_stamps_topics_were_logged(tmp_path, kind):
    store = make.ROS1 if kind == 'ros1' else make.ROS2
    topics = ['/early', '/unstamped'] * 40 + ['/late']
    lags_s = {'/early': 0.7, '/late': -0.25}
    stamps_s = [
        make.EPOCH_S + n / 30 - lags_s[topic] if topic in lags_s else 0
        for n, topic in enumerate(topics)
    ]
    frames = [make.image(stamp_s, make.shade(0), store=store) for stamp_s in stamps_s]
    path = make.write_bag(
        tmp_path / 'bag', list(zip(topics, frames, strict=True)), kind.split()[-1]
    )
    if kind == 'cut mcap':
        (path / 'bag.mcap').write_bytes((path / 'bag.mcap').read_bytes()[:-20])
    found = {
        name: facts.get('log_less_stamp_s') for name, facts in describe(path)['topics'].items()
    }
    assert found == lags_s | {'/unstamped': None}
