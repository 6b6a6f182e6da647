import pytest

from srl_common.errors import SrlError
from srl_common.files import atomic_write, job_folder, refuse_existing


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / 'result').write_text('old')
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / 'result') as file:
        file.write(b'new')
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [('result', 'old')]


def run_job(folder, recipe, overwrite=False, error=None):
    """Returns what the job found of its earlier work."""
    with job_folder(folder, recipe, overwrite, ['ours', 'part-*']) as place:
        found = sorted(path.name for path in place.glob('part-*'))
        (place / f'part-{recipe}').touch()
        (place / 'ours').write_text(str(recipe))
        if error:
            raise error
    return found


def test_the_same_job_resumes_and_another_is_refused(tmp_path):
    assert [run_job(tmp_path, 1) for _ in range(2)] == [[], ['part-1']]
    with pytest.raises(SrlError, match='--overwrite'):
        run_job(tmp_path, 2)
    assert (tmp_path / 'ours').read_text() == '1'


def test_overwriting_spares_what_is_not_ours(tmp_path):
    run_job(tmp_path, 1)
    (tmp_path / 'thesis.tex').touch()
    run_job(tmp_path, 2, overwrite=True)
    names = sorted(path.name for path in tmp_path.iterdir())
    assert names == ['ours', 'part-2', 'recipe.json', 'thesis.tex']


@pytest.mark.parametrize(('error', 'resumed'), [(SrlError, []), (KeyboardInterrupt, ['part-2'])])
def test_old_results_stay_until_the_new_ones_are_whole(tmp_path, error, resumed):
    run_job(tmp_path, 1)
    with pytest.raises(error):
        run_job(tmp_path, 2, overwrite=True, error=error)
    assert (tmp_path / 'ours').read_text() == '1'
    assert run_job(tmp_path, 1) == ['part-1']
    assert run_job(tmp_path, 2, overwrite=True) == resumed


@pytest.mark.parametrize('damage', [b'', b'{"se', b'\xff\x00\xfe'])
def test_a_damaged_recipe_is_named_and_can_be_overwritten(tmp_path, damage):
    run_job(tmp_path, 1)
    (tmp_path / 'recipe.json').write_bytes(damage)
    with pytest.raises(SrlError, match=r'recipe\.json is damaged'):
        run_job(tmp_path, 1)
    run_job(tmp_path, 2, overwrite=True)
    assert (tmp_path / 'ours').read_text() == '2'


def test_no_name_of_an_input_can_be_written_to(tmp_path):
    (bag := tmp_path / 'bag').mkdir()
    for name in ('0.mcap', 'out.csv'):
        (bag / name).touch()
    (tmp_path / 'link').symlink_to(bag / '0.mcap')
    for source in (bag, bag / '0.mcap'):
        for out in (bag / '0.mcap', bag / '..' / 'bag' / '0.mcap', tmp_path / 'link'):
            with pytest.raises(SrlError, match='is an input'):
                refuse_existing(out, True, [source])
    refuse_existing(bag / 'out.csv', True, [bag])
